// The steps on paper, each one whole. A browser prints what is there at once, so they are read beforehand.
import { render, type VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { counted } from "../../src/lib/counted.ts";
import { reasonOf } from "../../src/lib/errors.ts";
import type { ProofHandle } from "../client.ts";
import type { PageStep } from "../protocol.ts";
import { useListener } from "./hooks.ts";
import { StepView } from "./step.tsx";
import { grouped } from "./text.tsx";

/** Either is some thousands of pages. */
const LIMIT = { steps: 5000, characters: 20_000_000 };
const BATCH = 25;
/** A long list is read only once it has stood this long, so that reading it slows no search. */
const SETTLED_MS = 1500;

interface PrintoutProps extends ProofHandle {
  seqs: number[];
  /** The search is not over. */
  growing: boolean;
}

export function Printout({ client, name, seqs, growing }: PrintoutProps): VNode {
  const sheet = useRef<HTMLDivElement>(null);
  const read = useRef({ steps: [] as PageStep[], why: "" });

  useEffect(() => {
    const own = { steps: [] as PageStep[], why: "The page was still reading them: print again in a moment." };
    read.current = own;
    async function readAhead(): Promise<void> {
      for (let characters = 0; own.steps.length < seqs.length && read.current === own; ) {
        const from = own.steps.length;
        if (from >= LIMIT.steps || characters >= LIMIT.characters) {
          own.why = `A printout holds ${grouped(LIMIT.steps)} steps or ${grouped(LIMIT.characters)} characters.`;
          return;
        }
        const steps = await client.ask("steps", name, seqs.slice(from, from + BATCH), "", true);
        characters += JSON.stringify(steps).length;
        own.steps.push(...steps);
      }
    }
    const start = (): Promise<unknown> => readAhead().catch((error) => Object.assign(own, { why: reasonOf(error) }));
    const timer = growing ? undefined : setTimeout(start, seqs.length > 20 * BATCH ? SETTLED_MS : 0);
    return () => {
      clearTimeout(timer);
      read.current = { steps: [], why: own.why };
    };
  }, [seqs, growing]);

  useListener("beforeprint", () => {
    const { steps, why } = read.current;
    const gap = (growing || steps.length < seqs.length) && (
      <p class="notice warn">
        {growing
          ? "The search was not over, so no step is printed. Print again in a moment."
          : `This printout leaves out the last ${counted(seqs.length - steps.length, "step")} of ${grouped(seqs.length)}, from #${seqs[steps.length]} on. ${why}`}{" "}
        <code>runproof show --full</code> prints them all.
      </p>
    );
    const views = steps.map((step) => <StepView key={step.seq} brief={step} sought="" />);
    render([gap, views, views.length > 0 && gap], sheet.current!);
  });
  useListener("afterprint", () => render(null, sheet.current!));

  return <div ref={sheet} class="printout" />;
}
