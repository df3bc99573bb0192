// Compares what a statement says of a commit's lines with what the proofs give.
import { type LineCounts, NO_PRINT, readBlocks, type StatedCommit } from "../../../format/statement.ts";
import { counted } from "../../../lib/counted.ts";
import { isSameSample } from "../sample.ts";

export type Call = { path: string; run_id: string; model?: string; event: number };

type StatedLine = Call & { sign: "+" | "-"; print: string };

/** What may differ between an honest signer's machine and this one. */
export interface Leeway {
  /** The line comes from a write of the whole file, and what the file held before that is not known here. */
  mayBeOlder(line: Call, isCallStated: boolean): boolean;
  /** The proofs have such a call. */
  isCall(line: Call): boolean;
}

/** `allowed` is how many lines the leeway excused. */
export type LineComparison = { difference?: string; allowed: number };

const SIDES = [
  ["+", "added"],
  ["-", "removed"],
] as const;

const linesOf = ({ agent }: StatedCommit): StatedLine[] =>
  agent.flatMap(({ run_id, model, files }) =>
    files.flatMap(({ path, blocks }) =>
      readBlocks(blocks).flatMap(({ event, sign, prints }) =>
        prints.map((print) => ({ path, run_id, model, event, sign, print })),
      ),
    ),
  );

const totalOf = ({ agent, possible, unrecorded }: LineCounts): number => agent + possible + unrecorded;

/** What needs no proof to be seen. */
export function compareChange(stated: StatedCommit, found: StatedCommit): string | undefined {
  if (stated.change !== undefined && stated.change !== found.change) return "its fingerprint is not that of its change";
  const lines = linesOf(stated);
  for (const [sign, side] of SIDES) {
    const [said, real] = [totalOf(stated[side]), totalOf(found[side])];
    if (said !== real) return `it claims ${counted(said, "line")} ${side}, and the commit has ${real}`;
    if (stated[side].agent !== lines.filter((line) => line.sign === sign).length)
      return `its count of agent lines ${side} is not that of its prints`;
  }
  return undefined;
}

export function compareLines(stated: StatedCommit, found: StatedCommit, leeway: Leeway): LineComparison {
  const callOf = ({ path, run_id, model, event }: StatedLine): string => JSON.stringify([path, run_id, model, event]);
  const differs = (difference: string): LineComparison => ({ difference, allowed: 0 });
  const said = linesOf(stated);
  const calls = new Set(said.map(callOf));
  const [unfounded, unstated] = unpaired(said, linesOf(found), callOf);
  // A write that is credited with more may take lines that the signer credited to another call.
  const [invented] = unpaired(unfounded, unstated, ({ path }) => path)[0].concat(
    unfounded.filter((line) => !leeway.isCall(line)),
  );
  if (invented) {
    const model = invented.model === undefined ? "" : `, by ${invented.model}`;
    return differs(`it credits lines of ${invented.path} to ${nameOf(invented)}${model}, and the proofs do not`);
  }
  const omitted = unstated.find((line) => !leeway.mayBeOlder(line, calls.has(callOf(line))));
  if (omitted) return differs(`it leaves out lines of ${omitted.path} that ${nameOf(omitted)} wrote`);

  const rewritten = new Set(unstated.map(({ path }) => path));
  const [touches, foundTouches] = [touchesOf(stated), touchesOf(found)];
  for (const [key, touch] of foundTouches)
    if (!touches.has(key)) return differs(`it leaves out that ${nameOf(touch)} may have changed ${touch.path}`);
  for (const [key, touch] of touches) {
    const { content = touch.content, sample } = foundTouches.get(key) ?? {};
    const isFounded = rewritten.has(touch.path) || (foundTouches.has(key) && isSameSample(touch.sample, sample));
    if (isFounded && (touch.content ?? content) === content) continue;
    return differs(`it says that ${nameOf(touch)} may have changed ${touch.path}, and the proofs do not`);
  }
  // An excused line was `possible` for the signer only in a file that a command may have changed.
  const touched = new Set([...touches.values()].map(({ path }) => path));
  for (const [sign, side] of SIDES) {
    const room = unstated.filter((line) => line.sign === sign && touched.has(line.path)).length;
    const [said, real] = [stated[side].possible, found[side].possible];
    if (said < real || said > real + room)
      return differs(`it counts ${said} lines ${side} as possible, and the proofs give ${real}`);
  }
  return { allowed: unstated.length };
}

const nameOf = ({ run_id, event }: { run_id: string; event: number }): string => `event ${event} of ${run_id}`;

const touchesOf = ({ possible }: StatedCommit) =>
  new Map(
    possible.flatMap(({ run_id, event, files }) =>
      files.map((file) => [JSON.stringify([run_id, event, file.path]), { run_id, event, ...file }]),
    ),
  );

/**
 * What is left of each list once equal lines of one group are paired off. A line with no print pairs with any, since
 * what masking touches depends on a machine's environment.
 */
function unpaired(
  ones: StatedLine[],
  others: StatedLine[],
  groupOf: (line: StatedLine) => string,
): [StatedLine[], StatedLine[]] {
  const keyOf = (line: StatedLine, print: string): string => `${line.sign}${print}${groupOf(line)}`;
  const exact = (line: StatedLine): string | false => line.print !== NO_PRINT && keyOf(line, line.print);
  const hidden = (line: StatedLine): string | false => line.print === NO_PRINT && keyOf(line, "");
  const shown = (line: StatedLine): string | false => line.print !== NO_PRINT && keyOf(line, "");
  for (const [ofOne, ofOther] of [
    [exact, exact],
    [hidden, shown],
    [shown, hidden],
    [hidden, hidden],
  ] as const) {
    const waiting = new Map<string | false, StatedLine[]>();
    for (const line of others) if (!waiting.get(ofOther(line))?.push(line)) waiting.set(ofOther(line), [line]);
    ones = ones.filter((line) => !(ofOne(line) && waiting.get(ofOne(line))?.pop()));
    others = [...waiting.values()].flat();
  }
  return [ones, others];
}
