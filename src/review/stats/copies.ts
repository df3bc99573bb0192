// Counts once the history that several proofs hold: a fork's, a resumed session's, or that of a log sealed twice.
import type { Item, Spent } from "./items.ts";
import { addSpent, noCounts } from "./sums.ts";

/** Which of these lists have a mark that another has too. A `Map` of millions of numbers would take a second. */
export function sharing(lists: Float64Array[]): Set<number> {
  const count = lists.reduce((sum, marks) => sum + marks.length, 0);
  const last = 2 ** Math.ceil(Math.log2(1.5 * count + 1)) - 1;
  const [slots, holders, found] = [new Float64Array(last + 1), new Uint32Array(last + 1), new Set<number>()];
  lists.forEach((marks, list) => {
    for (let at = 0; at < marks.length; at++) {
      const mark = marks[at]!;
      let slot = mark & last;
      while (slots[slot] !== 0 && slots[slot] !== mark) slot = (slot + 1) & last;
      if (slots[slot] === mark) found.add(list).add(holders[slot]!);
      else {
        slots[slot] = mark;
        holders[slot] = list;
      }
    }
  });
  return found;
}

/** Give it each proof's items in turn, those of a proof that ends sooner first. */
export class Copies {
  readonly #counted = new Set<number>();
  readonly #earliest = new Map<number, number>();
  /** The tokens that were counted at a message, and the rests that were counted after an item. */
  readonly #spentAt = new Map<number, Spent>();
  readonly #restsAfter = new Map<number, Item[]>();

  /** Some forks date their copies anew, so an item belongs to the earliest of those that are announced here. */
  expect(items: Item[]): void {
    for (const { mark, time } of items)
      if (mark && time < (this.#earliest.get(mark) ?? Infinity)) this.#earliest.set(mark, time);
  }

  /**
   * The items that are not copies. Two proofs may spread the same tokens differently, as when one ends in the middle of
   * a turn, so what was counted elsewhere is kept as a balance for each model, and only tokens beyond it are this proof's.
   */
  ownOf(items: Item[]): Item[] {
    const own: Item[] = [];
    const balances = new Map<string, Spent>();
    const balanceOf = (model: string): Spent =>
      balances.get(model) ?? balances.set(model, noCounts().spent).get(model)!;
    const rests: [after: number, rest: Item][] = [];
    let [last, copiesTokens] = [0, true];
    for (const item of items) {
      const { kind, mark = 0, time, model, spent } = item;
      const counted = this.#spentAt.get(mark);
      // Where a log marks what a fork copied, the fork's proof has the replies without their tokens.
      if (counted) copiesTokens = spent !== undefined;
      if (counted && spent) addSpent(balanceOf(model), counted);
      const beyond = spent && takeFrom(balanceOf(model), spent);
      const isFirst = kind !== "rest" && !this.#counted.has(mark) && time <= (this.#earliest.get(mark) ?? time);
      if (isFirst || beyond) own.push({ ...item, spent: beyond });
      if (beyond && kind === "rest" && last) rests.push([last, own.at(-1)!]);
      if (!mark) continue;
      last = mark;
      if (isFirst) this.#counted.add(mark);
      if (beyond && counted) addSpent(counted, beyond);
      else if (beyond) this.#spentAt.set(mark, [...beyond]);
      if (copiesTokens)
        for (const rest of this.#restsAfter.get(mark) ?? []) addSpent(balanceOf(rest.model), rest.spent!);
    }
    for (const [after, rest] of rests) this.#restsAfter.set(after, [...(this.#restsAfter.get(after) ?? []), rest]);
    return own;
  }
}

/** What is left of `spent` once the balance has covered all it can, if any tokens are. */
function takeFrom(balance: Spent, spent: Spent): Spent | undefined {
  const left = spent.map((amount, at) => {
    const covered = Math.min(amount, balance[at]!);
    balance[at]! -= covered;
    return amount - covered;
  });
  return left.slice(0, 4).some(Boolean) ? left : undefined;
}
