// A bundle's files as they are, and the audit that follows from them alone.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { createSha256 } from "#platform";
import type { Manifest } from "../../format/statement.ts";
import { savedLog } from "../../ledger/audit/read.ts";
import { reasonOf, UsageError } from "../../lib/errors.ts";
import { readChunks, readText } from "../../lib/files/read.ts";
import { verifyProofFile } from "../../store/verify.ts";
import { bytesOf } from "../../verify/statement.ts";
import type { VerifyOptions } from "../../verify/verify.ts";
import { type Audited, runAudit } from "../audit.ts";
import { CHECKPOINT_FILE, ENTRIES_FILE, ledgerEvidence } from "../ledger-evidence.ts";
import { statedEvidence } from "../stated-evidence.ts";
import { EVIDENCE, EXPLANATIONS, FOLDERS, PROOFS } from "./layout.ts";

/** The SHA-256 of each file, by its name in the bundle. A link, a pipe or a folder that is not ours has none. */
export async function digestsIn(bundle: string, within = ""): Promise<Map<string, string | undefined>> {
  const digests = new Map<string, string | undefined>();
  for (const entry of entriesOf(join(bundle, within))) {
    const name = within + entry.name;
    if (entry.isDirectory() && FOLDERS.includes(name))
      for (const one of await digestsIn(bundle, `${name}/`)) digests.set(...one);
    else digests.set(name, entry.isFile() ? await digestOf(join(bundle, name)) : undefined);
  }
  return digests;
}

function entriesOf(folder: string) {
  try {
    return readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  } catch (error) {
    throw new UsageError(`cannot read ${folder}: ${reasonOf(error)}`);
  }
}

async function digestOf(path: string): Promise<string> {
  const hasher = createSha256();
  for await (const chunk of readChunks(path)) hasher.update(chunk);
  return hasher.hex();
}

/** Of the manifest it takes only the period and the kind of evidence. Paths are from the top of the bundle. */
export async function auditContents(
  bundle: string,
  names: string[],
  { evidence, since, until }: Manifest,
  options: VerifyOptions,
): Promise<Audited> {
  const under = (folder: string): string[] => names.filter((name) => name.startsWith(`${folder}/`));
  const filesUnder = async (folder: string) => {
    const files = [];
    for (const name of under(folder)) files.push({ name, bytes: await bytesOf(readChunks(join(bundle, name))) });
    return files;
  };
  const [checkpoint, entries] = [CHECKPOINT_FILE, ENTRIES_FILE].map((name) => join(bundle, EVIDENCE, name));
  const [from, to] = [since, until].map((time) => (time === undefined ? undefined : Date.parse(time)));
  return runAudit({
    ...options,
    // No run counts as still running, or the verdict would depend on when it is asked for.
    evidence:
      evidence === "ledger"
        ? ledgerEvidence(savedLog(await readText(checkpoint!), entries!), 0)
        : statedEvidence(await filesUnder(EVIDENCE)),
    period: { since: from, until: to },
    proofs: {
      named: under(PROOFS),
      listed: [],
      listAgain: async () => [],
      verify: (name, onEvent) => verifyProofFile(join(bundle, name), options, onEvent),
    },
    beside: await filesUnder(EXPLANATIONS),
    ofBundles: [],
    complete: true,
  });
}
