// Aligns two sequences of steps in about linear time. It walks both, taking equal steps that are due in both, so runs
// that differ only in the order of parallel steps always match. Where it is stuck, it skips to the nearest common step.
import { Queues, Schedule, type Span } from "../../model/schedule.ts";

/** Equal numbers stand for equal content. */
export interface Alignable extends Span {
  label: string;
  /** What was asked. */
  asked: number;
  /** That, its answer, and all that happened inside it. */
  whole: number;
  taken: boolean;
}

type Pair<Step> = [a: Step | undefined, b: Step | undefined];

const isTaken = ({ taken }: Alignable): boolean => taken;

class Side<Step extends Alignable> extends Schedule<Step> {
  readonly due = new Queues<number, Step>(isTaken);
  /** Due, and not yet looked for by what they asked. */
  unsought: Step[] = [];
  readonly places = new Queues<number, number>((place) => this.steps[place]!.taken);

  constructor(steps: readonly Step[]) {
    super(steps);
    for (const [place, { asked }] of steps.entries()) this.places.add(asked, place);
  }

  take(step: Step): void {
    step.taken = true;
    this.finish(step);
  }

  /** Gives up the steps that stand before that place. */
  skipTo(place: number): Step[] {
    const target = this.steps[place];
    const skipped: Step[] = [];
    for (let step = this.first; step && !(target && this.isDue(target)); step = this.first) {
      skipped.push(step);
      this.take(step);
    }
    return skipped.sort((a, b) => a.seq - b.seq);
  }
}

/** Tells each step once: with its counterpart, or alone. */
export function align<Step extends Alignable>(as: Step[], bs: Step[], tell: (...pair: Pair<Step>) => void): void {
  const [a, b] = [new Side(as), new Side(bs)];
  const anchors = anchorsOf(as, bs);
  const match = (from: Side<Step>, step: Step, other: Step): void => {
    const [left, right] = from === a ? [step, other] : [other, step];
    a.take(left);
    b.take(right);
    tell(left, right);
  };

  function matchEqual(from: Side<Step>, to: Side<Step>): boolean {
    const step = from.release();
    if (!step || step.taken) return Boolean(step);
    const other = to.due.first(step.whole);
    if (other) {
      match(from, step, other);
    } else {
      from.due.add(step.whole, step);
      from.unsought.push(step);
    }
    return true;
  }

  function matchAsked(from: Side<Step>, to: Side<Step>): boolean {
    let matched = false;
    for (const step of from.unsought.splice(0)) {
      const place = step.taken ? undefined : to.places.first(step.asked);
      if (place === undefined || place >= to.released) continue;
      match(from, step, to.steps[place]!);
      matched = true;
    }
    return matched;
  }

  while (a.first || b.first) {
    if (matchEqual(a, b) || matchEqual(b, a) || matchAsked(a, b) || matchAsked(b, a)) continue;
    while (anchors.length > 0 && (as[anchors.at(-1)![0]]!.taken || bs[anchors.at(-1)![1]]!.taken)) anchors.pop();
    const [placeA, placeB] = nearestCommon(a, b, anchors.at(-1) ?? [as.length, bs.length]);
    pairByLabel(a.skipTo(placeA), b.skipTo(placeB), tell);
  }
}

/** The search costs no more than the distance that is then skipped. */
function nearestCommon<Step extends Alignable>(a: Side<Step>, b: Side<Step>, limit: Places): Places {
  const distance = ([i, j]: Places): number => Math.max(0, i + 1 - a.released) + Math.max(0, j + 1 - b.released);
  let best = limit;
  const consider = (i: number | undefined, j: number | undefined): void => {
    if (i === undefined || j === undefined || i > limit[0] || j > limit[1]) return;
    if (distance([i, j]) < distance(best)) best = [i, j];
  };
  for (let ahead = 0; ahead < distance(best); ahead++) {
    const [i, j] = [a.released + ahead, b.released + ahead];
    if (a.steps[i]) consider(i, b.places.first(a.steps[i].asked));
    if (b.steps[j]) consider(a.places.first(b.steps[j].asked), j);
  }
  return best;
}

type Places = [a: number, b: number];

/** As in patience diff: the longest rising series of steps that occur once on each side, last first. */
function anchorsOf(as: Alignable[], bs: Alignable[]): Places[] {
  const once = (steps: Alignable[]): Map<number, number> => {
    const places = new Map<number, number>();
    for (const [place, { asked }] of steps.entries()) places.set(asked, places.has(asked) ? -1 : place);
    return places;
  };
  type Link = { places: Places; before: Link | undefined };
  const inB = once(bs);
  const tails: Link[] = [];
  for (const [asked, i] of once(as)) {
    const j = inB.get(asked) ?? -1;
    if (i < 0 || j < 0) continue;
    let [low, high] = [0, tails.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (tails[middle]!.places[1] < j) low = middle + 1;
      else high = middle;
    }
    tails[low] = { places: [i, j], before: tails[low - 1] };
  }
  const anchors: Places[] = [];
  for (let link = tails.at(-1); link; link = link.before) anchors.push(link.places);
  return anchors;
}

/** In one gap, calls of the same tool are taken for the same call with another input. */
function pairByLabel<Step extends Alignable>(as: Step[], bs: Step[], tell: (...pair: Pair<Step>) => void): void {
  const unpaired = new Set(bs);
  const byLabel = new Queues<string, Step>((step) => !unpaired.has(step));
  for (const step of bs) byLabel.add(step.label, step);
  for (const step of as) {
    const other = byLabel.first(step.label);
    if (other) unpaired.delete(other);
    tell(step, other);
  }
  for (const step of unpaired) tell(undefined, step);
}
