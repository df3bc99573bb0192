// What a statement says of one commit. No text of any line is in it, and no print of a line that may hold a secret.
import {
  type LineCounts,
  NO_PRINT,
  type StatedCommit,
  type StatedLines,
  type StatedTouch,
} from "../../format/statement.ts";
import { textOf } from "../../git/process.ts";
import type { Masker } from "../../seal/masking/masker.ts";
import { layoutsOfFile } from "../../seal/masking/secret-files.ts";
import type { CreditedCommit, CreditedFile, CreditedLine } from "../attribution/attribute.ts";
import type { Origin } from "../attribution/evidence.ts";
import { keyOf, printOf } from "../attribution/lines.ts";

export function countsOf({ files }: Pick<CreditedCommit, "files">, sign: "+" | "-"): LineCounts {
  const counts = { agent: 0, possible: 0, unrecorded: 0 };
  for (const { lines } of files) for (const line of lines) if (line.sign === sign) counts[line.class]++;
  return counts;
}

/**
 * A hook also runs for a push that is only tried, or is rejected for holding a secret, and a weak password is guessed
 * from a hash in a moment. So until the commit `isOnRemote`, nothing else that depends on such a line is given either.
 */
export function stateCommit(credited: CreditedCommit, masker: Masker, isOnRemote: boolean): StatedCommit {
  const agent = new Map<string, StatedLines>();
  const possible = new Map<string, StatedTouch>();
  let hasSecret = false;
  for (const file of credited.files) {
    const { path, blob } = file.diff;
    const secrets = secretLinesIn(file, masker);
    hasSecret ||= secrets.size > 0;
    for (const { origin, block } of blocksOf(file.lines, secrets)) {
      const { runId: run_id } = origin.run;
      const { files } = entryOf(agent, `${run_id} ${origin.model}`, { run_id, model: origin.model, files: [] });
      if (files.at(-1)?.path !== path) files.push({ path, blocks: [] });
      files.at(-1)!.blocks.push(block);
    }
    const { origin } = [file.rest, ...file.lines].find((credit) => credit?.class === "possible") ?? {};
    if (!origin) continue;
    const touch = { run_id: origin.run.runId, event: origin.event, files: [] };
    const content = secrets.size === 0 ? blob?.slice(0, 12) : undefined;
    entryOf(possible, `${touch.run_id} ${touch.event}`, touch).files.push({ path, content });
  }
  return {
    id: credited.commit.id,
    change: hasSecret && !isOnRemote ? undefined : credited.fingerprint,
    added: countsOf(credited, "+"),
    removed: countsOf(credited, "-"),
    agent: [...agent.values()],
    possible: [...possible.values()],
  };
}

const entryOf = <T>(entries: Map<string, T>, key: string, fresh: T): T =>
  entries.get(key) ?? entries.set(key, fresh).get(key)!;

/** Each stretch of lines that one call added, or removed. */
function blocksOf(lines: CreditedLine[], secrets: Set<string>): { origin: Origin; block: string }[] {
  const blocks: { origin: Origin; block: string }[] = [];
  let next = "";
  for (const line of lines) {
    if (line.class !== "agent") continue;
    const { origin, sign, hunk, index, text } = line;
    const place = (at: number): string => `${origin.run.runId} ${origin.event} ${sign} ${hunk} ${at}`;
    if (place(index) !== next) blocks.push({ origin, block: `${origin.event}${sign}` });
    blocks.at(-1)!.block += secrets.has(text) ? NO_PRINT : printOf(keyOf(text));
    next = place(index + 1);
  }
  return blocks;
}

/** The lines of a file's diff that masking changes, as they stand in that file, or that it changed in the proof. */
function secretLinesIn({ diff, lines }: CreditedFile, masker: Masker): Set<string> {
  const secrets = new Set(lines.filter(({ origin }) => origin?.masked).map(({ text }) => text));
  const layouts = layoutsOfFile(diff.path);
  for (const other of ["+", "-"]) {
    const side = diff.hunks.flatMap((hunk) =>
      hunk.lines.filter((line) => line[0] !== other).map((line) => textOf(line.slice(1))),
    );
    const { text, count } = masker.maskTextAndLearn(side.join("\n"), layouts.length > 0 ? { layouts } : undefined);
    const kept = new Set(count > 0 ? text.split("\n") : []);
    if (count > 0) for (const line of side) if (!kept.has(line)) secrets.add(line);
  }
  return secrets;
}
