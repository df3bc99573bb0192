// A list of any length. It is cut into blocks, and only those near the window hold their steps.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { ProofHandle } from "../client.ts";
import { useAnswer } from "./hooks.ts";
import { reveal } from "./place.ts";
import { type StepCursor, StepView } from "./step.tsx";
import { Notice } from "./verdict.tsx";

/** A list this short is all on the page, for the browser's own search. */
const ALL_AT_ONCE = 500;
const BLOCK = 25;
/** Blocks are grouped in turn, so that a million steps need only a thousand empty elements. */
const GROUP = 40 * BLOCK;
const GUESSED_STEP_HEIGHT = 150;
/** Browsers limit an element's height, so the steps of a very long list are guessed to be lower. */
const GUESSED_LIST_HEIGHT = 8_000_000;

interface StepListProps extends ProofHandle {
  seqs: number[];
  sought: string;
  cursor: StepCursor | undefined;
  /** The search is not over. */
  growing: boolean;
}

const startsOf = (from: number, to: number, size: number): number[] =>
  Array.from({ length: Math.ceil((to - from) / size) }, (_, index) => from + index * size);

/** The browser takes what lies under the toolbar to be in view. */
function revealFocus({ target }: Event): void {
  if ((target as Element).matches(":focus-visible:not(.step)")) reveal(target as Element);
}

export function StepList({ seqs, cursor, growing, ...rest }: StepListProps): VNode {
  const at = cursor ? seqs.indexOf(cursor.seq) : -1;
  const stepHeight = Math.min(GUESSED_STEP_HEIGHT, GUESSED_LIST_HEIGHT / seqs.length);
  // The last steps are always there, so that whoever scrolls to the end finds the real one.
  const keptFrom = growing ? Infinity : seqs.length <= ALL_AT_ONCE ? 0 : seqs.length - BLOCK;

  const stretches = (from: number, to: number, size: number): VNode[] =>
    startsOf(from, to, size).map((start) => {
      const end = Math.min(start + size, to);
      const holdsCursor = at >= start && at < end;
      const height = (end - start) * stepHeight;
      return (
        <Stretch key={start} height={height} kept={holdsCursor || end > keptFrom}>
          {(gap) =>
            size === GROUP ? (
              stretches(start, end, BLOCK)
            ) : (
              <Block {...rest} gap={gap} seqs={seqs.slice(start, end)} cursor={holdsCursor ? cursor : undefined} />
            )
          }
        </Stretch>
      );
    });

  return (
    <div class="screen-only" onFocusIn={revealFocus}>
      {stretches(0, seqs.length, GROUP)}
      {growing && <p class="more quiet">Searching the rest of the run…</p>}
    </div>
  );
}

interface StretchProps {
  /** A guess, until it has been measured. */
  height: number;
  kept: boolean;
  /** `gap` is an empty element of its height. */
  children(gap: VNode): ComponentChildren;
}

/** Holds its children while it is near the window or has the focus, and otherwise only their room. */
function Stretch({ height, kept, children }: StretchProps): VNode {
  const element = useRef<HTMLDivElement>(null);
  const measured = useRef<number>(undefined);
  const [near, setNear] = useState(false);
  const [focused, setFocused] = useState(false);
  useEffect(() => {
    const observer = new IntersectionObserver((changes) => setNear(changes.at(-1)!.isIntersecting), {
      rootMargin: "200% 0px",
    });
    observer.observe(element.current!);
    return () => observer.disconnect();
  }, []);

  const wanted = kept || near || focused;
  if (!wanted && element.current?.querySelector(".step")) measured.current = element.current.offsetHeight;
  const gap = <div class="unread" style={{ height: `${measured.current ?? height}px` }} />;
  return (
    <div ref={element} onFocusIn={() => setFocused(true)} onFocusOut={() => setFocused(false)}>
      {wanted ? children(gap) : gap}
    </div>
  );
}

function Block({ client, name, seqs, sought, cursor, gap }: Omit<StepListProps, "growing"> & { gap: VNode }): VNode {
  const [steps, error] = useAnswer(() => client.ask("steps", name, seqs, sought), [seqs.length]);
  if (error) return <Notice error={error} />;
  if (!steps) return gap;
  return (
    <>
      {steps.map((step) => (
        <StepView
          key={step.seq}
          brief={step}
          sought={sought}
          cursor={cursor?.seq === step.seq ? cursor : undefined}
          readWhole={async () => (await client.ask("steps", name, [step.seq], sought, true))[0]!}
          readRaw={() => client.ask("raw", name, step.seq)}
        />
      ))}
    </>
  );
}
