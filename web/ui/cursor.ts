// Which step the reader is at, through moves and changes of the filter.
import { useMemo, useRef, useState } from "preact/hooks";
import type { Filter } from "../protocol.ts";
import { isInView, type Place, placeOf, stepInView } from "./place.ts";
import type { SearchState } from "./search.ts";
import type { StepCursor } from "./step.tsx";
import { linkTo } from "./text.tsx";

interface ReadersCursor {
  cursor: StepCursor | undefined;
  goTo(seq: number | undefined): void;
  /** Goes on from the step in view. */
  move(by: 1 | -1): void;
  /** Call it before the filter changes. */
  keepPlace(next: Filter): void;
}

/** What a new list opens at: the step at the reader's place, or the first match of a text that is being typed. */
type KeptPlace = { place: Place; filter: Filter; atStart: boolean };

export function useCursor(found: SearchState | undefined): ReadersCursor {
  const [chosen, choose] = useState<StepCursor>();
  const [kept, keep] = useState<KeptPlace>();
  /** Every step in the order of reading, in which the nearest to a place is looked for. */
  const order = useRef<number[]>([]);
  if (found && !found.filter.text && !found.filter.only) order.current = found.seqs;
  const seqs = found?.seqs ?? [];

  const standIn = useMemo(() => {
    if (!kept || kept.filter !== found?.filter) return undefined;
    if (kept.atStart) return seqs[0];
    const later = new Set(order.current.slice(order.current.indexOf(kept.place.seq)));
    return seqs.find((seq) => later.has(seq)) ?? (found.rest ? undefined : seqs.at(-1));
  }, [kept, found]);
  const restored = useMemo(
    () => (standIn === undefined ? undefined : { seq: standIn, top: kept!.atStart ? 0 : kept!.place.top }),
    [standIn, kept],
  );

  function goTo(seq: number | undefined): void {
    if (seq === undefined) return;
    keep(undefined);
    choose({ seq });
    history.replaceState(null, "", linkTo(seq));
  }

  function move(by: 1 | -1): void {
    const step = stepInView();
    // Keys can come faster than the steps that they lead to are read.
    const isAwaited = chosen && !document.querySelector(`.conversation .step[data-seq="${chosen.seq}"]`);
    if (chosen && (isAwaited || !step)) goTo(seqs[seqs.indexOf(chosen.seq) + by]);
    else if (!step) goTo(seqs[0]);
    else goTo(seqs[seqs.indexOf(placeOf(step).seq) + (step.matches(":focus-within, [aria-current=true]") ? by : 0)]);
  }

  function keepPlace(filter: Filter): void {
    const step = stepInView();
    const now = step && placeOf(step);
    // Until the reader moves on, the place is the one from before, to which a wider filter leads back.
    const stayed = kept && (!now || kept.filter !== found?.filter || isAt(standIn));
    const isAmongSteps = chosen || document.querySelector(".toolbar")!.getBoundingClientRect().top <= 0;
    const place = stayed ? kept.place : isAmongSteps ? now : undefined;
    keep(place && { place, filter, atStart: filter.text !== "" && filter.text !== found?.filter.text });
    choose(undefined);
  }

  return { cursor: chosen ?? restored, goTo, move, keepPlace };
}

function isAt(seq: number | undefined): boolean {
  const step = document.querySelector(`.conversation .step[data-seq="${seq}"]`);
  return !step || isInView(step);
}
