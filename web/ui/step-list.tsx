// A list of any length. It is cut into blocks, and only those near the window hold their steps.
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { ProofHandle } from "../client.ts";
import { useAnswer } from "./hooks.ts";
import { StepView } from "./step.tsx";
import { grouped } from "./text.tsx";
import { Notice } from "./verdict.tsx";

/** A list this short is all on the page, for printing and for the browser's own search. */
const ALL_AT_ONCE = 500;
const BLOCK = 25;
/** Browsers limit an element's height, so a longer list is shown in parts. */
const PART = 20_000;
const GUESSED_STEP_HEIGHT = 150;

/** A new object each time that the reader asks to go to a step. */
export type StepCursor = { seq: number };

interface StepListProps extends ProofHandle {
  seqs: number[];
  sought: string;
  cursor: StepCursor | undefined;
}

const startsOf = (length: number, size: number): number[] =>
  Array.from({ length: Math.ceil(length / size) }, (_, index) => index * size);

export function StepList({ seqs, cursor, growing, ...rest }: StepListProps & { growing: boolean }): VNode {
  const [chosen, choose] = useState({ start: 0, cursor: undefined as StepCursor | undefined });
  const at = cursor && cursor !== chosen.cursor ? Math.max(seqs.indexOf(cursor.seq), 0) : chosen.start;
  const start = at - (at % PART);
  const part = seqs.slice(start, start + PART);
  const whole = !growing && seqs.length <= ALL_AT_ONCE;
  return (
    <>
      {seqs.length > PART && (
        <label class="parts screen-only">
          Showing steps{" "}
          <select
            value={start}
            onChange={({ currentTarget }) => choose({ start: Number(currentTarget.value), cursor })}
          >
            {startsOf(seqs.length, PART).map((from) => (
              <option key={from} value={from}>
                {grouped(from + 1)} to {grouped(Math.min(from + PART, seqs.length))}
              </option>
            ))}
          </select>
        </label>
      )}
      {!whole && <p class="print-only">Too many to print. Search or filter down to {ALL_AT_ONCE} steps first.</p>}
      <div class={whole ? undefined : "screen-only"}>
        {startsOf(part.length, BLOCK).map((from) => {
          const own = part.slice(from, from + BLOCK);
          const held = cursor && own.includes(cursor.seq) ? cursor : undefined;
          return <Block key={own[0]} {...rest} seqs={own} cursor={held} always={whole} />;
        })}
      </div>
    </>
  );
}

function Block({ client, name, seqs, sought, cursor, always }: StepListProps & { always: boolean }): VNode {
  const element = useRef<HTMLDivElement>(null);
  const height = useRef(seqs.length * GUESSED_STEP_HEIGHT);
  const [near, setNear] = useState(false);
  const [focused, setFocused] = useState(false);
  const wanted = always || near || focused || cursor !== undefined;
  const [steps, error] = useAnswer(
    async () => (wanted ? client.ask("steps", name, seqs, sought) : undefined),
    [wanted, seqs.length],
  );

  useEffect(() => {
    const observer = new IntersectionObserver((changes) => setNear(changes.at(-1)!.isIntersecting), {
      rootMargin: "200% 0px",
    });
    observer.observe(element.current!);
    return () => observer.disconnect();
  }, []);
  useEffect(() => {
    if (steps) height.current = element.current!.offsetHeight;
  }, [steps, near]);

  return (
    <div
      ref={element}
      class={steps ? undefined : "unread"}
      onFocusIn={() => setFocused(true)}
      onFocusOut={() => setFocused(false)}
      style={{ height: steps || error ? "" : `${height.current}px` }}
    >
      {error && <Notice error={error} />}
      {steps?.map((step) => (
        <StepView
          key={step.seq}
          brief={step}
          sought={sought}
          cursor={cursor?.seq === step.seq ? cursor : undefined}
          readWhole={async () => (await client.ask("steps", name, [step.seq], sought, true))[0]!}
        />
      ))}
    </div>
  );
}
