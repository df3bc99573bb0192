import { sha256 } from "#platform";
import { countUnread, noneUnread, type RunEvent, type UnreadCounts } from "../format/events.ts";
import { EventRoot, entryDigest, HASH_PREFIX, type RootState } from "../format/hashes.ts";
import type { ByteWriter } from "../lib/json/bytes.ts";
import { canonical } from "../lib/json/canonical.ts";
import { MAX_LINE_BYTES, parseStrictly } from "../lib/json/json.ts";
import type { Oversized } from "../lib/json/lines.ts";
import { type DraftBatch, Drafts, NOT_RECORDED } from "./drafts.ts";
import type { CallSources } from "./masking/call-sources.ts";
import type { RunMasker } from "./masking/run-masker.ts";

/** Room for an event's hashes, and for a journal's frame around it. */
const FRAME_BYTES = 1024;

/** All that another thread needs to go on with a chain. */
export type ChainState = { last: string | null; masked: number; unread: UnreadCounts; root: RootState };

/** Turns events into the hash-chained events of a trace. */
export class EventChain {
  /** How many secrets have been masked. */
  masked = 0;
  unread = noneUnread();
  root = new EventRoot();
  readonly #masker: RunMasker | undefined;
  readonly #drafts: Drafts;
  #last: string | null = null;

  constructor(masker: RunMasker | undefined, salt?: () => string, callSources?: CallSources) {
    this.#masker = masker;
    this.#drafts = new Drafts(callSources, salt);
  }

  /** The last `entry_hash`. */
  get head(): string | null {
    return this.#last && HASH_PREFIX + this.#last;
  }

  get state(): ChainState {
    return { last: this.#last, masked: this.masked, unread: this.unread, root: this.root.state };
  }

  set state({ last, masked, unread, root }: ChainState) {
    this.#last = last;
    this.masked = masked;
    this.unread = unread;
    this.root = new EventRoot(root);
  }

  /** Writes the event as one JSON object, with no line feed. `alsoMasked` is added to its count of secrets. */
  write(out: ByteWriter, event: RunEvent, timestamp: string, alsoMasked = 0): void {
    this.#drafts.add(event, timestamp);
    this.link(this.#drafts.take(), () => out, alsoMasked);
  }

  /** Masks and hashes each draft, and writes it where `next` says. */
  link({ bytes, offsets, labels, sources, names }: DraftBatch, next: () => ByteWriter, alsoMasked = 0): void {
    const masker = this.#masker;
    const known = masker?.memory.values.length;
    const isNameSecret = names !== "" && Boolean(masker?.maskString(names).count);
    for (let at = 0; at < offsets.length; at += 4) {
      const [gap, contentStart, end] = [offsets[at + 1]!, offsets[at + 2]!, offsets[at + 3]!];
      const [type, timestamp] = [labels[at / 2]!, labels[at / 2 + 1]!];
      let payload = bytes.subarray(offsets[at], contentStart);
      let content = end > contentStart ? bytes.subarray(contentStart, end) : undefined;
      const masked = content && masker?.maskAndLearn(content, sources.get(at / 4));
      if (timestamp === NOT_RECORDED) continue;
      content = masked?.bytes ?? content;
      const digest = content ? sha256(content) : "";
      for (let i = 0; i < digest.length; i++) bytes[gap + i] = digest.charCodeAt(i);
      const inNames = isNameSecret || masker?.memory.values.length !== known ? masker?.maskNames(payload) : undefined;
      const secrets = (masked?.count ?? 0) + (inNames?.count ?? 0) + alsoMasked;
      if (secrets > 0)
        payload = canonical({ ...parseStrictly(payload).without(), ...inNames?.members, masked: secrets }).bytes;

      const length = payload.length + (content?.length ?? 0);
      if (length > MAX_LINE_BYTES - FRAME_BYTES) {
        this.write(
          next(),
          standInFor(type, payload, { bytes: length, sha256: digest || sha256(payload) }),
          timestamp,
          alsoMasked,
        );
      } else {
        this.masked += secrets;
        if (type === "unreadable") countUnread(this.unread, parseStrictly(payload).get("cause").string());
        this.#append(next(), type, timestamp, payload, content);
      }
    }
  }

  #append(out: ByteWriter, type: string, timestamp: string, payload: Uint8Array, content?: Uint8Array): void {
    const seq = this.root.count + 1;
    const payloadDigest = sha256(payload);
    const entry = entryDigest(seq, type, timestamp, this.head ?? "", payloadDigest);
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
function standInFor(type: string, payload: Uint8Array, oversized: Oversized): RunEvent {
  if (type === "run_started") return { type, input: oversized };
  if (type !== "run_ended") return { type: "unreadable", text: oversized, cause: "too_long" };
  return {
    type,
    status: parseStrictly(payload).get("status").is("completed") ? "completed" : "failed",
    error: oversized,
  };
}
