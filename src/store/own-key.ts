// This machine's signing key.
import { existsSync, linkSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { fingerprintOf } from "../format/keys.ts";
import { codeOf, UsageError } from "../lib/errors.ts";
import { type Lock, lock } from "../lib/files/lock.ts";
import { readText } from "../lib/files/read.ts";
import { syncFolder, temporaryBeside, writeAtomically, writeError } from "../lib/files/write.ts";
import { homePaths, makePrivateFolder } from "./folders.ts";
import { isStandIn, STAND_IN_KEY } from "./inside.ts";
import { PrivateKey } from "./keys.ts";
import { addTrust } from "./trust-file.ts";

const LOCK_TRIES = 30;
const OWN_NAME = "this machine";

/** Parsing a key takes longer than sealing a short run, so the last one is kept for as long as its text is the same. */
let last: { text: string; key: PrivateKey } | undefined;

function keyIn(text: string, source: string): PrivateKey {
  if (last?.text !== text) last = { text, key: PrivateKey.parse(text, source) };
  return last.key;
}

export const readKeyFile = async (path: string): Promise<PrivateKey> => keyIn(await readText(path), path);

export function keyFromEnvironment(): PrivateKey | undefined {
  const text = process.env.RUNPROOF_SIGNING_KEY;
  if (text === undefined) return undefined;
  // CI sets a missing secret to an empty text. A key made in its place would sign proofs that nobody can trust.
  if (text.trim() === "") throw new UsageError("RUNPROOF_SIGNING_KEY is empty: set it to a key, or unset it");
  return keyIn(text, "RUNPROOF_SIGNING_KEY");
}

/** The key that signs here: `RUNPROOF_SIGNING_KEY`, or this machine's own, which is made on first use. */
export async function signingKey(): Promise<PrivateKey> {
  const supplied = keyFromEnvironment();
  if (supplied) return supplied;
  if (isStandIn()) return untrustedKey();
  const path = homePaths().key;
  if (!existsSync(path)) await createKeyFile(path, PrivateKey.generate());
  return readKeyFile(path);
}

async function untrustedKey(): Promise<PrivateKey> {
  const path = join(dirname(homePaths().key), STAND_IN_KEY);
  await createOnce(path, PrivateKey.generate().toPem());
  return readKeyFile(path);
}

/** Signs with another key from now on. Resolves to the old one, whose file is kept and whose proofs stay trusted. */
export async function replaceKey(key: PrivateKey): Promise<PrivateKey | undefined> {
  const path = homePaths().key;
  if (!existsSync(path)) await createKeyFile(path, key);
  const old = await readKeyFile(path);
  if (old.publicKey === key.publicKey) return undefined;
  await writeAtomically(path.replace(/\.pem$/, `.retired-${fingerprintOf(old.publicKey)}.pem`), old.toPem());
  await addTrust({ role: "signer", key: key.publicKey, name: OWN_NAME });
  await writeAtomically(path, key.toPem());
  return old;
}

/** The key is trusted before it is stored, or a failure could leave one whose proofs its own machine doubts. */
const createKeyFile = (path: string, key: PrivateKey): Promise<void> =>
  createOnce(path, key.toPem(), () => addTrust({ role: "signer", key: key.publicKey, name: OWN_NAME }));

/** Writes a secret, unless the file is there. Of several processes that start at once, one does and the others wait. */
export async function createOnce(path: string, secret: string | Uint8Array, first?: () => unknown): Promise<void> {
  const temporary = temporaryBeside(path);
  let held: Lock | undefined;
  try {
    makePrivateFolder(dirname(path));
    for (let tries = 0; !held && !existsSync(path) && tries < LOCK_TRIES; tries++) held = await lock(path);
    if (existsSync(path)) return;
    await writeAtomically(temporary, secret);
    await first?.();
    linkSync(temporary, path);
    await syncFolder(dirname(path));
  } catch (error) {
    if (codeOf(error) !== "EEXIST" || !existsSync(path)) throw writeError(path, error);
  } finally {
    held?.release();
    if (existsSync(temporary)) rmSync(temporary);
  }
}
