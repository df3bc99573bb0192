// The steps of a run, with search, filters and the keyboard.
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { counted } from "../../src/lib/counted.ts";
import { joined } from "../../src/model/text.ts";
import type { ProofHandle } from "../client.ts";
import type { Filter, Overview } from "../protocol.ts";
import { KIND_NAMES } from "./chart.tsx";
import { isTyping, useListener } from "./hooks.ts";
import { useSearch } from "./search.ts";
import { type StepCursor, StepList } from "./step-list.tsx";
import { grouped, linkTo, Text } from "./text.tsx";
import { Notice } from "./verdict.tsx";

const FILTERS = { ...KIND_NAMES, failed: "Failed", hidden: "Masked or withheld" };

const eventIn = (url: string): number => Number(/#event-(\d+)$/.exec(url)?.[1] ?? 0);

export function Conversation({ client, name, counts }: ProofHandle & Pick<Overview, "counts">): VNode {
  const [filter, setFilter] = useState<Filter>({ text: "" });
  const [cursor, setCursor] = useState<StepCursor>();
  const search = useRef<HTMLInputElement>(null);
  const found = useSearch(client, name, filter);
  const seqs = found?.seqs ?? [];
  const fresh = found?.filter === filter;
  /** The filter whose first match the reader has asked for. */
  const [awaited, setAwaited] = useState<Filter>();

  async function follow(url: string): Promise<void> {
    const seq = await client.ask("stepOf", name, eventIn(url));
    if (seq === undefined) return;
    if (found && !seqs.includes(seq)) setFilter({ text: "" });
    setCursor({ seq });
  }

  function move(by: 1 | -1): void {
    if (!fresh || seqs.length === 0) return void setAwaited(filter);
    // The reader may have reached a step by Tab or with the mouse.
    const from = document.activeElement?.closest<HTMLElement>(".step")?.dataset.seq ?? cursor?.seq;
    const at = seqs.indexOf(Number(from));
    const seq = seqs[at < 0 ? 0 : at + by];
    if (seq === undefined) return;
    setCursor({ seq });
    history.replaceState(null, "", linkTo(seq));
  }

  function narrow(change: Partial<Filter>): void {
    setFilter({ ...filter, ...change });
    setCursor(undefined);
  }

  useEffect(() => {
    if (awaited !== filter || !fresh || seqs.length === 0) return;
    setAwaited(undefined);
    move(1);
  }, [awaited, found]);
  useEffect(() => void follow(location.hash), []);
  useListener("hashchange", () => follow(location.hash));
  // Clicking a link to the current address fires no `hashchange`.
  useListener(
    "click",
    ({ target }) => (target as Element).closest("a")?.href === location.href && follow(location.hash),
  );
  useListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || isTyping(event)) return;
    const inList = (event.target as Element).closest(".step");
    if (event.key === "/") search.current!.focus();
    else if (event.key === "j" || (inList && event.key === "ArrowDown")) move(1);
    else if (event.key === "k" || (inList && event.key === "ArrowUp")) move(-1);
    else return;
    event.preventDefault();
  });

  const narrowing = joined(", ", filter.only && FILTERS[filter.only], filter.text && `“${filter.text}”`);
  return (
    <section class="card conversation" aria-labelledby="steps">
      <div class="toolbar">
        <div class="heading">
          <h2 id="steps">Steps</h2>
          <p class="quiet" role="status">
            {!fresh || found.rest ? "Searching…" : counted(seqs.length, narrowing ? "matching step" : "step")}
          </p>
          {fresh && found.rest && (
            <p class="quiet">
              {grouped(seqs.length)} in the first {Math.floor(found.rest.share * 100)}%
            </p>
          )}
          <p class="keys quiet screen-only">
            <kbd>j</kbd> next <kbd>k</kbd> previous <kbd>/</kbd> search
          </p>
          <input
            ref={search}
            type="search"
            class="screen-only"
            aria-label="Search the run"
            placeholder="Search the run"
            value={filter.text}
            onInput={({ currentTarget }) => narrow({ text: currentTarget.value })}
            onKeyDown={({ key }) => key === "Enter" && move(1)}
          />
        </div>
        <div class="chips screen-only">
          <button type="button" aria-pressed={!filter.only} onClick={() => narrow({ only: undefined })}>
            All
          </button>
          {(Object.keys(FILTERS) as (keyof typeof FILTERS)[]).map(
            (only) =>
              counts[only] && (
                <button key={only} type="button" aria-pressed={filter.only === only} onClick={() => narrow({ only })}>
                  {FILTERS[only]} <span>{grouped(counts[only])}</span>
                </button>
              ),
          )}
        </div>
      </div>
      {narrowing && (
        <p class="print-only">
          Not the whole run. Narrowed to: <Text of={narrowing} />
        </p>
      )}
      {found?.error && <Notice error={found.error} />}
      {found && (
        <StepList
          key={found.filter}
          {...{ client, name, cursor, seqs }}
          sought={found.filter.text}
          growing={found.rest !== undefined}
        />
      )}
    </section>
  );
}
