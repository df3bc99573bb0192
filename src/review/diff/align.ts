// Aligns two sequences of steps in about linear time. A step is due once all the steps that it follows are taken. Equal
// steps that are due on both sides are matched, so runs that differ only in the order of parallel steps always match.
// When nothing matches, both sides skip to the nearest step that they have in common.
import { type Interval, Queues, Schedule } from "../../model/schedule.ts";

/** A step whose content is given as numbers: equal numbers stand for equal content. */
export interface Alignable extends Interval {
  label: string;
  /** What was asked. */
  asked: number;
  /** What was asked, its answer, and all that happened inside it. */
  whole: number;
  taken: boolean;
}

type StepPair<Item> = [a: Item | undefined, b: Item | undefined];

const isTaken = ({ taken }: Alignable): boolean => taken;

class Side<Item extends Alignable> extends Schedule<Item> {
  readonly due = new Queues<number, Item>(isTaken);
  /** Due steps with no equal on the other side. They may still match one that asked the same and got another answer. */
  unsought: Item[] = [];
  readonly places = new Queues<number, number>((place) => this.steps[place]!.taken);

  constructor(steps: readonly Item[]) {
    super(steps);
    for (const [place, { asked }] of steps.entries()) this.places.add(asked, place);
  }

  take(step: Item): void {
    step.taken = true;
    this.finish(step);
  }

  /** Takes, unmatched, every step that keeps the one at this place from being due. */
  skipTo(place: number): Item[] {
    const target = this.steps[place];
    const skipped: Item[] = [];
    for (let step = this.first; step && !(target && this.isDue(target)); step = this.first) {
      skipped.push(step);
      this.take(step);
    }
    return skipped.sort((a, b) => a.seq - b.seq);
  }
}

/** Tells each step once: with its counterpart, or alone. */
export function align<Item extends Alignable>(as: Item[], bs: Item[], tell: (...pair: StepPair<Item>) => void): void {
  const [a, b] = [new Side(as), new Side(bs)];
  const anchors = anchorsOf(as, bs);
  const match = (from: Side<Item>, step: Item, other: Item): void => {
    const [left, right] = from === a ? [step, other] : [other, step];
    a.take(left);
    b.take(right);
    tell(left, right);
  };

  function matchEqual(from: Side<Item>, to: Side<Item>): boolean {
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

  function matchAsked(from: Side<Item>, to: Side<Item>): boolean {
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

/** The nearest step that both sides have, up to `limit`. The search goes no further than the best found so far. */
function nearestCommon<Item extends Alignable>(a: Side<Item>, b: Side<Item>, limit: PlacePair): PlacePair {
  const distance = ([i, j]: PlacePair): number => Math.max(0, i + 1 - a.released) + Math.max(0, j + 1 - b.released);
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

type PlacePair = [a: number, b: number];

/** As in patience diff: the longest rising series of steps that occur once on each side, last first. */
function anchorsOf(as: Alignable[], bs: Alignable[]): PlacePair[] {
  const once = (steps: Alignable[]): Map<number, number> => {
    const places = new Map<number, number>();
    for (const [place, { asked }] of steps.entries()) places.set(asked, places.has(asked) ? -1 : place);
    return places;
  };
  type Link = { places: PlacePair; before: Link | undefined };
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
  const anchors: PlacePair[] = [];
  for (let link = tails.at(-1); link; link = link.before) anchors.push(link.places);
  return anchors;
}

/** Among the steps that both sides skipped, two calls of one tool are shown as one call whose input changed. */
function pairByLabel<Item extends Alignable>(as: Item[], bs: Item[], tell: (...pair: StepPair<Item>) => void): void {
  const unpaired = new Set(bs);
  const byLabel = new Queues<string, Item>((step) => !unpaired.has(step));
  for (const step of bs) byLabel.add(step.label, step);
  for (const step of as) {
    const other = byLabel.first(step.label);
    if (other) unpaired.delete(other);
    tell(step, other);
  }
  for (const step of unpaired) tell(undefined, step);
}
