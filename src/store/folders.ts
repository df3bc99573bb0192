import { mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import envPaths from "env-paths";

/** Where this machine keeps its key, trust store, proofs and journals. */
export function homePaths(): Record<"key" | "trust" | "proofs" | "journals" | "state", string> {
  const chosen = process.env.RUNPROOF_HOME;
  const { config, data } = chosen
    ? { config: resolve(chosen), data: resolve(chosen) }
    : envPaths("runproof", { suffix: "" });
  return {
    key: join(config, "signing-key.pem"),
    trust: join(config, "trusted-keys"),
    proofs: join(data, "proofs"),
    journals: join(data, "journals"),
    state: join(data, "state"),
  };
}

export function makePrivateFolder(folder: string): string {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return folder;
}
