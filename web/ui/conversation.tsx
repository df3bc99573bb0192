// The steps of a run, with search, filters and the keyboard.
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { counted } from "../../src/lib/counted.ts";
import { joined } from "../../src/model/text.ts";
import type { ProofHandle } from "../client.ts";
import type { Filter, Overview } from "../protocol.ts";
import { KIND_NAMES, SETBACK_NAMES } from "./chart.tsx";
import { useCursor } from "./cursor.ts";
import { isTyping, useListener } from "./hooks.ts";
import { Printout } from "./printout.tsx";
import { useSearch } from "./search.ts";
import { StepList } from "./step-list.tsx";
import { grouped, Text } from "./text.tsx";
import { Notice } from "./verdict.tsx";

const FILTERS = { ...KIND_NAMES, ...SETBACK_NAMES, image: "Images", hidden: "Masked or withheld" };

const eventIn = (url: string): number => Number(/#event-(\d+)$/.exec(url)?.[1] ?? 0);

export function Conversation({ client, name, counts }: ProofHandle & Pick<Overview, "counts">): VNode {
  const [filter, setFilter] = useState<Filter>({ text: "" });
  const search = useRef<HTMLInputElement>(null);
  const found = useSearch(client, name, filter);
  const { cursor, goTo, move, keepPlace } = useCursor(found);
  const seqs = found?.seqs ?? [];
  const fresh = found?.filter === filter;
  /** The filter whose first match the reader has asked for. */
  const [awaited, setAwaited] = useState<Filter>();

  async function follow(url: string): Promise<void> {
    const seq = await client.ask("stepOf", name, eventIn(url));
    if (seq === undefined) return;
    if (found && !seqs.includes(seq)) setFilter({ text: "" });
    goTo(seq);
  }

  function narrow(change: Partial<Filter>): void {
    const next = { ...filter, ...change };
    keepPlace(next);
    setFilter(next);
  }

  useEffect(() => {
    if (awaited !== filter || !fresh || seqs.length === 0) return;
    setAwaited(undefined);
    goTo(seqs[0]);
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
    else if (event.key === "End" && seqs.length > 0) goTo(seqs.at(-1));
    else if (event.key === "j" && (!fresh || seqs.length === 0)) setAwaited(filter);
    else if (event.key === "j" || (inList && event.key === "ArrowDown")) move(1);
    else if (event.key === "k" || (inList && event.key === "ArrowUp")) move(-1);
    else return;
    event.preventDefault();
  });

  const narrowing = joined(", ", filter.only && FILTERS[filter.only], filter.text && `“${filter.text}”`);
  return (
    <section class={narrowing ? "card conversation narrowed" : "card conversation"} aria-labelledby="steps">
      <div class="toolbar">
        <div class="heading">
          <h2 id="steps">Steps</h2>
          <p class="quiet" role="status">
            {!fresh || found.rest ? "Searching…" : counted(seqs.length, narrowing ? "matching step" : "step")}
          </p>
          {fresh && found.rest && (
            <p class="so-far quiet">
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
            onKeyDown={({ key }) => key === "Enter" && setAwaited(filter)}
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
      {found && <Printout {...{ client, name, seqs }} growing={found.rest !== undefined} />}
    </section>
  );
}
