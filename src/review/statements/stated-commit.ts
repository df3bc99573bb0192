// What a statement says of one commit. No text of any line is in it, and no print of a line that may hold a secret.
import {
  type Block,
  type LineCounts,
  NO_PRINT,
  type StatedCommit,
  type StatedLines,
  type StatedTouch,
  writeBlocks,
} from "../../format/statement.ts";
import type { Clone } from "../../git/clone.ts";
import type { Masker } from "../../seal/masking/masker.ts";
import type { CreditedCommit, CreditedLine } from "../attribution/attribute.ts";
import { keyOf, printOf } from "../attribution/lines.ts";
import { sampleOf } from "./sample.ts";
import { type FileSecrets, secretsIn } from "./secret-lines.ts";

export function countsOf({ files }: Pick<CreditedCommit, "files">, sign: "+" | "-"): LineCounts {
  const counts = { agent: 0, possible: 0, unrecorded: 0 };
  for (const { lines } of files) for (const line of lines) if (line.sign === sign) counts[line.class]++;
  return counts;
}

/**
 * A hook also runs for a push that is only tried, or is rejected for holding a secret, and a weak password is guessed
 * from a hash in a moment. So until the commit `isOnRemote`, a change that shows such a line has no fingerprint either.
 * The masker learns as it goes: give it a push's commits oldest first. `onSecret` hears of each file that costs the
 * commit its fingerprint.
 */
export async function stateCommit(
  clone: Clone,
  credited: CreditedCommit,
  masker: Masker,
  isOnRemote: boolean,
  onSecret?: (path: string) => void,
): Promise<StatedCommit> {
  const agent = new Map<string, StatedLines>();
  const possible = new Map<string, StatedTouch>();
  const found = await secretsIn(clone, credited.commit.parents[0], credited.files, masker);
  for (const [at, file] of credited.files.entries()) {
    const [{ path, blob }, secrets] = [file.diff, found[at]!];
    if (secrets.inChange && !isOnRemote) onSecret?.(path);
    for (const [writer, { run_id, model, blocks }] of blocksOf(file.lines, secrets.lines))
      entryOf(agent, writer, { run_id, model, files: [] }).files.push({ path, blocks: writeBlocks(blocks) });
    const { origin } = [file.rest, ...file.lines].find((credit) => credit?.class === "possible") ?? {};
    const origins = [...(origin ? [origin, ...(file.alsoPossible ?? [])] : []), ...(file.claimed ?? [])];
    if (origins.length === 0) continue;
    const content = secrets.inFile ? undefined : blob?.slice(0, 12);
    const sample = sampleOf(
      file.lines.filter((line) => line.class === (origin ? "possible" : "unrecorded")),
      new Set(secrets.lines.keys()),
    );
    for (const { run, event } of origins)
      entryOf(possible, `${run.runId} ${event}`, { run_id: run.runId, event, files: [] }).files.push({
        path,
        content,
        sample,
      });
  }
  return {
    id: credited.commit.id,
    change: found.some(({ inChange }) => inChange) && !isOnRemote ? undefined : credited.fingerprint,
    added: countsOf(credited, "+"),
    removed: countsOf(credited, "-"),
    agent: [...agent.values()],
    possible: [...possible.values()],
  };
}

const entryOf = <T>(entries: Map<string, T>, key: string, fresh: T): T =>
  entries.get(key) ?? entries.set(key, fresh).get(key)!;

type Written = Omit<StatedLines, "files"> & { blocks: Block[] };

/** For each run and model, the stretches of lines that one call added, or removed. */
function blocksOf(lines: CreditedLine[], secrets: FileSecrets["lines"]): Map<string, Written> {
  const writers = new Map<string, Written>();
  let next = "";
  for (const line of lines) {
    if (line.class !== "agent") continue;
    const { origin, sign, hunk, index, text } = line;
    const { run, model, event } = origin;
    const writer = `${run.runId} ${model}`;
    const { blocks } = entryOf(writers, writer, { run_id: run.runId, model, blocks: [] });
    const place = (at: number): string => `${writer} ${event} ${sign} ${hunk} ${at}`;
    if (place(index) !== next) blocks.push({ event, sign, prints: [] });
    blocks.at(-1)!.prints.push(secrets.has(text) ? NO_PRINT : printOf(keyOf(text)));
    next = place(index + 1);
  }
  return writers;
}
