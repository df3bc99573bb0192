// What `report` and `view` share: the verifier page with a proof inside.
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { type BlockKind, blockOf, type LocalSettings } from "../format/embedded.ts";
import { readSmallFile } from "../lib/files/read.ts";
import { Spool } from "../lib/files/spool.ts";
import { writeAtomically } from "../lib/files/write.ts";
import { findProof } from "../store/find-proof.ts";
import type { ProofResult } from "../verify/result.ts";
import { acceptOrRefuse, type VerifyFlags, verifyFile } from "./verifying.ts";

const pack = (part: BlockKind, data: Uint8Array | string): string =>
  blockOf(part, gzipSync(data, { level: 4 }).toString("base64"));

/** Verifies a proof and writes its report, in one reading. */
export async function writeReport(
  named: string | undefined,
  flags: VerifyFlags,
  out: string,
  local?: LocalSettings,
): Promise<ProofResult> {
  const { file, runId } = await findProof(named);
  const spool = new Spool();
  try {
    spool.write(await readSmallFile(fileURLToPath(new URL("verifier.html", import.meta.url)), 2 ** 20));
    spool.write(`\n${pack("name", file.endsWith(".json") ? basename(file) : "runproof.json")}`);
    if (local) spool.write(pack("local", JSON.stringify(local)));
    const result = await verifyFile(file, { runId, ...flags }, undefined, (chunk) => spool.write(pack("proof", chunk)));
    acceptOrRefuse(file, result);
    await writeAtomically(out, spool.read());
    return result;
  } finally {
    spool.close();
  }
}
