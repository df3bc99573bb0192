// What `report` and `view` share: the verifier page with a proof inside.
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { type BlockKind, blockOf, type LocalSettings, proofBytes } from "../format/embedded.ts";
import { readSmallFile } from "../lib/files/read.ts";
import { Spool } from "../lib/files/spool.ts";
import { writeAtomically } from "../lib/files/write.ts";
import type { Input } from "../lib/json/input.ts";
import type { FoundProof } from "../store/find-proof.ts";
import { print, printJson } from "./terminal.ts";
import { acceptOrRefuse, type VerifyFlags, verifyFile } from "./verifying.ts";

const pack = (part: BlockKind, data: Uint8Array | string): string =>
  blockOf(part, gzipSync(data, { level: 4 }).toString("base64"));

/** Verifies a proof and writes its report, in one reading. Prints the report's path. */
export async function writeReport(
  { file, runId }: FoundProof,
  flags: VerifyFlags & { json?: true },
  path: string,
  local?: LocalSettings,
): Promise<void> {
  const spool = new Spool();
  async function* embedding(input: Input): AsyncGenerator<Uint8Array> {
    for await (const chunk of proofBytes(input)) {
      spool.write(pack("proof", chunk));
      yield chunk;
    }
  }
  try {
    spool.write(await readSmallFile(fileURLToPath(new URL("verifier.html", import.meta.url)), 2 ** 20));
    spool.write(`\n${pack("name", file.endsWith(".json") ? basename(file) : "runproof.json")}`);
    if (local) spool.write(pack("local", JSON.stringify(local)));
    const { verdict } = acceptOrRefuse(file, await verifyFile(file, { runId, ...flags }, undefined, embedding));
    await writeAtomically(path, spool.read());
    if (flags.json) printJson({ path, verdict });
    else print(path);
  } finally {
    spool.close();
  }
}
