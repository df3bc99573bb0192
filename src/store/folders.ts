import { mkdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import envPaths from "env-paths";

const usualFolders = (): Record<"config" | "data", string> => envPaths("runproof", { suffix: "" });

/** Where this machine keeps its key, trust store, proofs and journals, and the stand-ins of shields. */
export function homePaths(): Record<"key" | "trust" | "proofs" | "journals" | "state" | "inside", string> {
  const chosen = process.env.RUNPROOF_HOME;
  const { config, data } = chosen ? { config: resolve(chosen), data: resolve(chosen) } : usualFolders();
  return {
    key: join(config, "signing-key.pem"),
    trust: join(config, "trusted-keys"),
    proofs: join(data, "proofs"),
    journals: join(data, "journals"),
    state: join(data, "state"),
    inside: join(data, "inside"),
  };
}

/** The usual folders may hold a trusted key even while `RUNPROOF_HOME` names another. */
export function privateFolders(): string[] {
  const [{ key, proofs }, { config, data }] = [homePaths(), usualFolders()];
  return [...new Set([dirname(key), dirname(proofs), config, data])];
}

export function makePrivateFolder(folder: string): string {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return folder;
}
