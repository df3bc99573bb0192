import { sha256 } from "#platform";
import type { RunEvent } from "../events/event.ts";
import { ByteWriter } from "../json/bytes.ts";
import { type Members, type Value, writeCanonical } from "../json/canonical.ts";
import { MAX_LINE_BYTES } from "../json/lines.ts";
import { EventRoot, entryDigest, HASH_PREFIX, hashOf } from "./hashes.ts";
import type { Masker } from "./masking/masker.ts";

/** The members that stay in the clear. Any other may be private, and goes in `content`. */
const CLEAR = new Set([
  "agent_id",
  "call_id",
  "child_proof_hash",
  "child_run_id",
  "exit_code",
  "inner",
  "log_time",
  "model",
  "node",
  "op",
  "parent_call_id",
  "role",
  "status",
  "step",
  "tool",
  "usage",
]);

/** The clear members that a model or a program names freely. A garbled call can have its arguments in its name. */
const FREE_NAMES = ["tool", "node", "op", "agent_id"];
const CLEAN_NAMES_KEPT = 1000;

/** Room for an event's hashes, and for a journal's frame around it. */
const FRAME_BYTES = 1024;

export interface ChainOptions {
  /** 16 unpredictable bytes in hex, new each time. */
  salt(): string;
  masker?: Masker;
}

/** Turns events into the hash-chained events of a trace. */
export class EventChain {
  /** How many secrets have been masked. */
  masked = 0;
  readonly root = new EventRoot();
  readonly #options: ChainOptions;
  readonly #content = new ByteWriter();
  readonly #payload = new ByteWriter();
  readonly #cleanNames = new Set<string>();
  #last: string | null = null;

  constructor(options: ChainOptions) {
    this.#options = options;
  }

  /** The last `entry_hash`. */
  get head(): string | null {
    return this.#last && HASH_PREFIX + this.#last;
  }

  /** Writes the event as one JSON object, with no line feed. */
  write(out: ByteWriter, event: RunEvent, timestamp: string): void {
    const clear: Record<string, Value | undefined> = {};
    const hidden: Record<string, Value | undefined> = {};
    let anyHidden = false;
    for (const name in event) {
      const value = (event as Members)[name];
      if (value === undefined || name === "type") continue;
      const isClear = CLEAR.has(name);
      (isClear ? clear : hidden)[name] = value;
      anyHidden ||= !isClear;
    }

    let content = anyHidden ? this.#salted(hidden) : undefined;
    const masked = content && this.#options.masker?.mask(content);
    content = masked?.bytes ?? content;
    const secrets = (masked?.count ?? 0) + this.#maskNames(clear);
    clear.masked = secrets || undefined;
    clear.content_hash = content && hashOf(content);
    this.#payload.length = 0;
    writeCanonical(this.#payload, clear);
    const payload = this.#payload.view();

    const bytes = payload.length + (content?.length ?? 0);
    if (bytes > MAX_LINE_BYTES - FRAME_BYTES) {
      this.write(out, standInFor(event, { bytes, sha256: sha256(content ?? payload) }), timestamp);
      return;
    }
    this.masked += secrets;
    this.#link(out, event.type, timestamp, payload, content);
  }

  /** Returns how many secrets there were. */
  #maskNames(clear: Record<string, Value | undefined>): number {
    let secrets = 0;
    for (const member of FREE_NAMES) {
      const name = clear[member];
      if (!this.#options.masker || typeof name !== "string" || this.#cleanNames.has(name)) continue;
      const { text, count } = this.#options.masker.maskString(name);
      clear[member] = text;
      secrets += count;
      if (count === 0 && name.length < 200 && this.#cleanNames.size < CLEAN_NAMES_KEPT) this.#cleanNames.add(name);
    }
    return secrets;
  }

  #salted(members: Record<string, Value | undefined>): Uint8Array {
    members.salt = this.#options.salt();
    this.#content.length = 0;
    writeCanonical(this.#content, members);
    return this.#content.view();
  }

  #link(out: ByteWriter, type: string, timestamp: string, payload: Uint8Array, content: Uint8Array | undefined): void {
    const seq = this.root.count + 1;
    const payloadDigest = sha256(payload);
    const entry = entryDigest(seq, type, timestamp, this.#last, payloadDigest);
    out.text(`{"seq":${seq},"type":"${type}","timestamp":"${timestamp}"${payload.length > 2 ? "," : ""}`);
    out.copy(payload, 1, payload.length - 1);
    if (content) {
      out.ascii(',"content":');
      out.copy(content);
    }
    const previous = this.#last === null ? "null" : `"sha256:${this.#last}"`;
    out.text(`,"prev_hash":${previous},"payload_hash":"sha256:${payloadDigest}","entry_hash":"sha256:${entry}"}`);
    this.root.add(entry);
    this.#last = entry;
  }
}

/** An event past the limit is noted by its length and digest. A run's two ends must keep their types. */
function standInFor(event: RunEvent, oversized: Value): RunEvent {
  if (event.type === "run_started") return { type: event.type, input: oversized };
  if (event.type === "run_ended") return { type: event.type, status: event.status, error: oversized };
  return { type: "unreadable", text: oversized };
}
