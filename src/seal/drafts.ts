import type { RunEvent } from "../format/events.ts";
import { HASH_PREFIX } from "../format/hashes.ts";
import { ByteWriter } from "../lib/json/bytes.ts";
import { type Members, type Value, writeCanonical } from "../lib/json/canonical.ts";
import { CLOSE_OBJECT, COMMA, OPEN_OBJECT, QUOTE } from "../lib/json/scan.ts";
import type { CallSources } from "./masking/call-sources.ts";
import { FREE_MEMBERS } from "./masking/run-masker.ts";
import type { Source } from "./masking/source.ts";
import { newSalt } from "./random.ts";

/** The members that stay in the clear. Any other may be private, and goes in `content`. */
const CLEAR = [
  "agent_id",
  "by",
  "call_id",
  "call_seq",
  "cause",
  "child_proof_hash",
  "child_run_id",
  "content_hash",
  "exit_code",
  "failed",
  "inner",
  "log_time",
  "model",
  "node",
  "op",
  "parent_call_id",
  "result_logged",
  "role",
  "status",
  "step",
  "tool",
  "usage",
];
const PLACES = new Map(CLEAR.map((name, place) => [name, place]));
const OPENINGS = CLEAR.map((name) => `"${name}":`);
const CONTENT_HASH = PLACES.get("content_hash")!;
const HASH_OPENING = `"${HASH_PREFIX}`;
const DIGEST_BYTES = 64;

const FREE_PLACES = FREE_MEMBERS.map((name) => PLACES.get(name)!);

/** In place of a timestamp, for an event that an earlier proof holds: only its secrets are learnt. */
export const NOT_RECORDED = "";

/** Events in canonical form, not yet masked or hashed. As plain data, they can go to another thread. */
export interface DraftBatch {
  bytes: Uint8Array;
  /** For each event: where its clear members start, the gap for its content's digest, its content, and its end. */
  offsets: ArrayLike<number>;
  /** For each event: its type and its timestamp. */
  labels: string[];
  /** By their places in the batch, the few events whose call says that they hold secrets. */
  sources: Map<number, Source>;
  /** The names and ids in the clear members, one on each line, so that one look can clear them all. */
  names: string;
}

export class Drafts {
  readonly #callSources: CallSources | undefined;
  readonly #names = new Set<string>();
  #sources = new Map<number, Source>();
  readonly #salt: () => string;
  readonly #out = new ByteWriter();
  #offsets: number[] = [];
  #labels: string[] = [];
  readonly #clear: (Value | undefined)[] = CLEAR.map(() => undefined);

  /** Without `callSources`, nothing is gathered for masking. */
  constructor(callSources: CallSources | undefined, salt = newSalt) {
    this.#callSources = callSources;
    this.#salt = salt;
  }

  get bytes(): number {
    return this.#out.length;
  }

  add(event: RunEvent, timestamp: string): void {
    const source = this.#callSources?.of(event);
    if (source) this.#sources.set(this.#labels.length / 2, source);
    let content: Record<string, Value> | undefined;
    for (const name in event) {
      const value = (event as Members)[name];
      if (value === undefined || name === "type") continue;
      const place = PLACES.get(name);
      if (place !== undefined && place !== CONTENT_HASH) {
        this.#clear[place] = value;
      } else {
        content ??= {};
        content[name] = value;
      }
    }
    if (this.#callSources) this.#noteNames();
    const start = this.#out.length;
    const gap = this.#writeClear(content !== undefined);
    const contentStart = this.#out.length;
    if (content) {
      content.salt = this.#salt();
      writeCanonical(this.#out, content);
    }
    this.#offsets.push(start, gap, contentStart, this.#out.length);
    this.#labels.push(event.type, timestamp);
  }

  /** The drafts so far. Their bytes are valid until the next `add`. */
  take(): DraftBatch {
    const names = [...this.#names].join("\n");
    const batch = {
      bytes: this.#out.view(),
      offsets: this.#offsets,
      labels: this.#labels,
      sources: this.#sources,
      names,
    };
    this.#out.length = 0;
    this.#offsets = [];
    this.#labels = [];
    this.#names.clear();
    this.#sources = new Map();
    return batch;
  }

  #noteNames(): void {
    for (const place of FREE_PLACES) {
      const name = this.#clear[place];
      if (typeof name === "string") this.#names.add(name);
    }
  }

  /** Returns where the gap for the content's digest is. */
  #writeClear(hasContent: boolean): number {
    const out = this.#out;
    const start = out.length;
    let gap = 0;
    out.byte(OPEN_OBJECT);
    for (let place = 0; place < CLEAR.length; place++) {
      const value = this.#clear[place];
      if (value === undefined && !(place === CONTENT_HASH && hasContent)) continue;
      if (out.length > start + 1) out.byte(COMMA);
      out.ascii(OPENINGS[place]!);
      if (value === undefined) {
        out.ascii(HASH_OPENING);
        gap = out.length;
        out.reserve(DIGEST_BYTES);
        out.length += DIGEST_BYTES;
        out.byte(QUOTE);
      } else {
        writeCanonical(out, value);
        this.#clear[place] = undefined;
      }
    }
    out.byte(CLOSE_OBJECT);
    return gap;
  }
}
