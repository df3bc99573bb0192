import { readFileSync } from "node:fs";
import { join } from "node:path";
import { startRun } from "runproof";
import { onTestFinished, vi } from "vitest";
import { scratch } from "./cli.js";

/** The signer of the proof vectors, whose seed is 32 bytes of 0x01. */
export const VECTOR_SEED = "01".repeat(32);
export const VECTOR_SIGNER = "ed25519:8a88e3dd7409f195fd52db2d3cba5d72ca6709bf1d94121bf3748801b40f6f5c";

/** Gives this process a RunProof home of its own until the test ends. Pass the result as a command's `env`. */
export function ownHome() {
  const env = { RUNPROOF_HOME: scratch() };
  vi.stubEnv("RUNPROOF_HOME", env.RUNPROOF_HOME);
  onTestFinished(() => vi.unstubAllEnvs());
  return env;
}

export const readProof = (path) => JSON.parse(readFileSync(path, "utf8"));

/** Seals what `act` does with a run, in the current `ownHome()`: `{ path, text, proof, … }`. */
export async function proofOf(act, options) {
  const run = await startRun({ agentId: "tester", out: join(scratch(), "runproof.json"), ...options });
  const sealed = await run.end(await act(run));
  return { ...sealed, text: readFileSync(sealed.path, "utf8"), proof: readProof(sealed.path) };
}

/** `runproof verify`'s flags, as a vector's row gives them, as the library's options. */
export function optionsOf(flags) {
  const signer = /--signer (\S+)/.exec(flags)?.[1];
  return {
    signers: flags.includes("--any-signer") ? "any" : signer && [signer],
    allowRunning: flags.includes("--allow-running"),
    allowWithheld: flags.includes("--allow-withheld"),
  };
}
