// What a bundle for an auditor holds. `verify` asks this of every folder, so it imports nothing else of the audit.
import { existsSync } from "node:fs";
import { join, relative } from "node:path";

export const MANIFEST = "bundle-manifest.sigstore.json";
export const INDEX = "index.html";
export const PROOFS = "bundled-proofs";
export const EVIDENCE = "bundled-evidence";
export const EXPLANATIONS = "bundled-explanations";
export const FOLDERS = [PROOFS, EVIDENCE, EXPLANATIONS];

/** Any part tells it, or taking out the manifest would leave a folder of proofs that passes. */
export const isBundle = (folder: string): boolean =>
  folder !== "" && [MANIFEST, ...FOLDERS].some((name) => existsSync(join(folder, name)));

/** The bundle, somewhere under a folder, that a file of the folder's listing is part of. */
export function bundleAround(file: string, folder: string): string | undefined {
  const parts = file.split(/(?<=[/\\])/);
  const at = parts.findIndex((part) => part === MANIFEST || FOLDERS.includes(part.slice(0, -1)));
  const bundle = parts.slice(0, at).join("");
  return at > 0 && !relative(folder, bundle).startsWith("..") ? bundle : undefined;
}
