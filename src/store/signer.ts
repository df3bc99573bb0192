// Who signs: a program's own signer, or else this machine's key.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { bytesOfKey, fingerprintOf } from "../format/keys.ts";
import type { Signer } from "../format/signer.ts";
import { RunProofError, reasonOf, UsageError } from "../lib/errors.ts";
import { encode } from "../lib/json/bytes.ts";
import { verifyingKeyOf } from "../lib/platform/ed25519.ts";
import { homePaths } from "./folders.ts";
import { deriveSecret } from "./keys.ts";
import { createOnce, signingKey } from "./own-key.ts";

const SIGN_TIMEOUT_MS = 30_000;
/** No proof, report or checkpoint has this text, so its signature is never published. */
const SEED_MESSAGE = encode("runproof secret seed/1");

export class SignerError extends RunProofError {}

/** A signer with secrets of its own, which are the same at every start. Journals need them. */
export interface RunSigner extends Signer {
  derive(purpose: string): string | Promise<string>;
}

const checked = new WeakMap<Signer, RunSigner>();

export async function signerFor(supplied: Signer | undefined): Promise<RunSigner> {
  if (supplied === undefined) return signingKey();
  if (!checked.has(supplied)) checked.set(supplied, checkedSigner(supplied));
  return checked.get(supplied)!;
}

/** A program's signer, held to a time limit and to its public key. */
function checkedSigner(signer: Signer): RunSigner {
  const publicKey = signer?.publicKey;
  const verify = /^ed25519:[0-9a-f]{64}$/.test(publicKey) && verifyingKeyOf(bytesOfKey(publicKey));
  if (!verify) throw new UsageError('a signer\'s publicKey is "ed25519:" and an Ed25519 key in lowercase hex');
  let repeatableSeed: Uint8Array | undefined;

  const sign = async (message: Uint8Array): Promise<Buffer> => {
    let timer: NodeJS.Timeout | undefined;
    const tooLate = new Promise<never>((_, reject) => {
      timer = setTimeout(reject, SIGN_TIMEOUT_MS, `it did not answer within ${SIGN_TIMEOUT_MS / 1000} s`);
    });
    try {
      const signature = Buffer.from(await Promise.race([signer.sign(Uint8Array.from(message)), tooLate]));
      if (await verify(message, signature)) return signature;
      throw new Error("what it returned is not that key's signature of the message");
    } catch (error) {
      throw new SignerError(`the signer ${publicKey} failed: ${reasonOf(error)}`, { cause: error });
    } finally {
      clearTimeout(timer);
    }
  };

  /** A signature serves as the seed. A signer that randomises cannot repeat one, so its first is kept like a key. */
  const findSeed = async (): Promise<Uint8Array> => {
    const path = join(dirname(homePaths().key), `signer-${fingerprintOf(publicKey)}.seed`);
    if (!existsSync(path)) {
      const [seed, again] = await Promise.all([sign(SEED_MESSAGE), sign(SEED_MESSAGE)]);
      if (seed.equals(again)) {
        repeatableSeed = seed;
        return seed;
      }
      await createOnce(path, seed);
    }
    const kept = readFileSync(path);
    if (await verify(SEED_MESSAGE, kept)) return kept;
    throw new SignerError(`${path} was not made by the signer ${publicKey}. Restore it, or remove it`);
  };

  return { publicKey, sign, derive: async (purpose) => deriveSecret(repeatableSeed ?? (await findSeed()), purpose) };
}
