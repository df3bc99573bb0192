// Verifying on this machine: the trust store is the default.

import { type NoteKey, parseNoteKey } from "../format/tlog/note.ts";
import { ReadAhead } from "../lib/files/read-ahead.ts";
import type { Input } from "../lib/json/input.ts";
import type { EventListener } from "../verify/event.ts";
import type { ProofResult } from "../verify/result.ts";
import { type TrustEntry, trustedAs } from "../verify/trust.ts";
import { type VerifyOptions, verifyProof } from "../verify/verify.ts";
import { onlyProofIn } from "./listing.ts";
import { keyFromEnvironment } from "./own-key.ts";
import { isFolder, storeOf } from "./store.ts";
import { readTrust } from "./trust-file.ts";

export interface VerifyRunProofOptions extends Omit<VerifyOptions, "trust"> {
  /** A trust file's path, or its entries, in place of this machine's store. */
  trust?: string | readonly TrustEntry[];
}

/** The named trust file; or the store, and the key that signs here if the environment supplies it. */
export async function loadTrust(trust?: VerifyRunProofOptions["trust"]): Promise<readonly TrustEntry[]> {
  if (trust !== undefined) return typeof trust === "string" ? readTrust(trust) : trust;
  const supplied = process.env.RUNPROOF_SIGNING_KEY?.trim() ? keyFromEnvironment() : undefined;
  const own: TrustEntry[] = supplied ? [{ role: "signer", key: supplied.publicKey, name: "RUNPROOF_SIGNING_KEY" }] : [];
  return [...(await readTrust()), ...own];
}

/** The ledger keys of a trust file, by default this machine's store. */
export const trustedLedgerKeys = async (file?: string): Promise<NoteKey[]> =>
  trustedAs("ledger", await loadTrust(file)).map(({ key }) => parseNoteKey(key)!);

/** Verifies a proof given as bytes, text, a stream or a parsed object. A bad proof never throws. */
export async function verifyRunProof(
  proof: Input | object,
  options: VerifyRunProofOptions = {},
  onEvent?: EventListener,
): Promise<ProofResult> {
  return verifyProof(proof, { ...options, trust: await loadTrust(options.trust) }, onEvent);
}

/** The same for a file, of which a second core examines a share if it is large. `through` sees its chunks pass. */
export async function verifyProofFile(
  path: string,
  options: VerifyRunProofOptions,
  onEvent?: EventListener,
  through = (chunks: AsyncIterable<Uint8Array>): Input => chunks,
): Promise<ProofResult> {
  const ahead = new ReadAhead("verify-worker.js");
  const chunks = storeOf({ file: path }).read(path, { ahead });
  return verifyProof(through(chunks), { ...options, trust: await loadTrust(options.trust) }, onEvent, ahead);
}

/** Where a function takes a proof or its path: the content of a proof, or of a report, starts with a bracket. */
export const isPath = (proof: unknown): proof is string => typeof proof === "string" && !/^\s*[{<]/.test(proof);

/** A folder stands for its only proof. */
export const verifyPathOrProof: typeof verifyRunProof = async (proof, options = {}, onEvent) =>
  isPath(proof)
    ? verifyProofFile(isFolder(proof) ? await onlyProofIn(proof) : proof, options, onEvent)
    : verifyRunProof(proof, options, onEvent);
