// What a bundle for an auditor holds. `verify` asks this of every folder, so it imports nothing else of the audit.
import { existsSync } from "node:fs";
import { join } from "node:path";

export const MANIFEST = "bundle-manifest.sigstore.json";
export const INDEX = "index.html";
export const PROOFS = "bundled-proofs";
export const EVIDENCE = "bundled-evidence";
export const EXPLANATIONS = "bundled-explanations";
export const FOLDERS = [PROOFS, EVIDENCE, EXPLANATIONS];

/** Any part tells it, or taking out the manifest would leave a folder of proofs that passes. */
export const isBundle = (folder: string): boolean =>
  folder !== "" && [MANIFEST, ...FOLDERS].some((name) => existsSync(join(folder, name)));
