// The trust store, or a team's trust file. Changes keep its comments and order.
import { existsSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import { RunProofError, UsageError } from "../lib/errors.ts";
import { lock } from "../lib/files/lock.ts";
import { readText } from "../lib/files/read.ts";
import { writeAtomically } from "../lib/files/write.ts";
import { formatTrustLine, parseTrust, parseTrustLine, type TrustEntry } from "../verify/trust.ts";
import { homePaths, makePrivateFolder } from "./folders.ts";
import { refuseInStandIn } from "./inside.ts";

const HEADING = "# Keys whose proofs are trusted: `ed25519:KEY name`, or `revoked ed25519:KEY name`.";

/** A file that is named must be there; the store need not be yet. */
export async function readTrust(file?: string): Promise<TrustEntry[]> {
  const path = file ?? homePaths().trust;
  return file === undefined && !existsSync(path) ? [] : parseTrust(await readText(path), path);
}

/** Adds a key, or replaces its entry. A revocation is never undone by accident. */
export const addTrust = (entry: TrustEntry, file?: string): Promise<void> =>
  editTrust(file, (lines) => {
    const earlier = lines.map(parseTrustLine).filter((known) => known?.key === entry.key);
    if (entry.role !== "revoked" && earlier.some((known) => known?.role === "revoked")) {
      throw new UsageError("that key is revoked. To trust it again, first `runproof trust remove` it");
    }
    return [...without(lines, entry.key), formatTrustLine({ ...entry, name: entry.name || (earlier[0]?.name ?? "") })];
  });

export const removeTrust = (key: string, file?: string): Promise<void> =>
  editTrust(file, (lines) => without(lines, key));

const without = (lines: string[], key: string): string[] => lines.filter((line) => parseTrustLine(line)?.key !== key);

async function editTrust(file: string | undefined, edit: (lines: string[]) => string[]): Promise<void> {
  if (file === undefined) refuseInStandIn("the trust store");
  const named = file ?? homePaths().trust;
  const path = existsSync(named) ? realpathSync(named) : named;
  makePrivateFolder(dirname(path));
  const held = await lock(path);
  if (!held) throw new RunProofError(`another process is changing ${path}; try again`);
  try {
    const text = existsSync(path) ? await readText(path) : HEADING;
    parseTrust(text, path);
    await writeAtomically(path, `${edit(text.trimEnd().split(/\r\n?|\n/)).join("\n")}\n`, 0o644);
  } finally {
    held.release();
  }
}
