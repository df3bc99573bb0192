// The calls of receipts, as the events that `runproof import` makes of them, so that they are read as any run's are.
import { getPublicKey, sign } from "@noble/ed25519";
import { sha256 } from "#platform";
import { recordReceipt } from "../../src/capture/import/receipt-events.ts";
import type { RunEvent } from "../../src/format/events.ts";
import { EventRoot, entryDigest, HASH_PREFIX, hashOf } from "../../src/format/hashes.ts";
import { PROFILE, SCHEMA_VERSION } from "../../src/format/schema.ts";
import { ByteWriter } from "../../src/lib/json/bytes.ts";
import { canonical, type Members, writeCanonical } from "../../src/lib/json/canonical.ts";
import type { Input } from "../../src/lib/json/input.ts";
import { toHex } from "../../src/lib/platform/encodings.ts";
import { CallSeqs } from "../../src/seal/call-seqs.ts";
import { seal } from "../../src/seal/seal.ts";
import { type VerifyReceiptsOptions, verifyReceipts } from "../../src/verify/receipts/verify.ts";

const PART_BYTES = 2 ** 20;

/** The stand-in never leaves the worker, and its signature vouches for nothing: the receipts' verdict does that. */
const NO_SECRET = new Uint8Array(32);

/** A stand-in for a proof, if the receipts hold. It has no end, since receipts do not say how a run ended. */
export async function standInFor(receipts: Input, options: VerifyReceiptsOptions): Promise<Blob | undefined> {
  const trace = new Trace();
  const { errors, close } = await verifyReceipts(receipts, options, (receipt) =>
    recordReceipt(receipt, (event, at) => trace.add(event, at)),
  );
  if (errors.length > 0 || trace.events.count === 0) return undefined;
  const names = { proof_id: "receipts", run_id: "receipts", agent_id: "receipts", project: "", runtime: "receipts" };
  const document = await seal(
    {
      header: { profile: PROFILE, ...names, started_at: trace.time, ended_at: null, status: "running" },
      context: { capture: close?.live === false ? "logged" : "receipted" },
      events: trace.events,
      outputs: null,
      outputsSalt: "0".repeat(32),
    },
    { publicKey: `ed25519:${toHex(getPublicKey(NO_SECRET))}`, sign: async (message) => sign(message, NO_SECRET) },
  );
  const rest = JSON.stringify(document).slice(1);
  return new Blob([`{"schema_version":"${SCHEMA_VERSION}","trace":[`, ...trace.parts(), `],${rest}`]);
}

class Trace {
  readonly events = new EventRoot();
  /** That of the last event that had one. */
  time = new Date(0).toISOString();
  readonly #callSeqs = new CallSeqs();
  readonly #parts: Blob[] = [];
  readonly #out = new ByteWriter();
  #last: string | null = null;

  add(event: RunEvent, at: string | undefined): void {
    this.time = at ?? this.time;
    if (this.events.count === 0) this.#write({ type: "run_started" });
    this.#write(event);
  }

  parts(): Blob[] {
    this.#parts.push(new Blob([this.#out.view() as Uint8Array<ArrayBuffer>]));
    this.#out.length = 0;
    return this.#parts;
  }

  #write(event: RunEvent): void {
    const seq = this.events.count + 1;
    this.#callSeqs.pair(event, seq);
    const { type, input, output, text, ...clear } = event as Members;
    const content = canonical({ input, output, text });
    const payload = { ...clear, content_hash: hashOf(content.bytes) };
    const digest = sha256(canonical(payload).bytes);
    const entry = entryDigest(seq, event.type, this.time, this.#last ?? "", digest);
    const hashes = { prev_hash: this.#last, payload_hash: HASH_PREFIX + digest, entry_hash: HASH_PREFIX + entry };
    if (seq > 1) this.#out.ascii(",");
    writeCanonical(this.#out, { seq, type, timestamp: this.time, ...payload, content, ...hashes });
    this.events.add(entry);
    this.#last = hashes.entry_hash;
    if (this.#out.length > PART_BYTES) this.parts();
  }
}
