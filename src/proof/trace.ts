import { sha256 } from "#platform";
import type { Source } from "../events/event.ts";
import { sourceOf } from "../events/source.ts";
import { isTime } from "../events/time.ts";
import { ByteWriter } from "../json/bytes.ts";
import { canonicalView, namesOf, sortNames, writeScannedMembers } from "../json/canonical.ts";
import { ABSENT, indexOfSpelling, Json } from "../json/json.ts";
import { ENTRY, JsonError } from "../json/scan.ts";
import { findMismatch } from "../json/shape.ts";
import type { Header } from "./document.ts";
import { isHash } from "./hashes.ts";
import { Links } from "./links.ts";
import type { Checks, EventListener, ProofEvent } from "./result.ts";
import { EVENT, EVENT_TYPE } from "./schema.ts";

/** The members that `payload_hash` leaves out. */
const FRAME = ["seq", "type", "timestamp", "prev_hash", "payload_hash", "entry_hash", "content"] as const;

/** Checks the events of a proof in our own dialect, one at a time. */
export class Trace {
  count = 0;
  withheld = 0;
  masked = 0;
  /** Undefined unless the run ended and says which logs it read. */
  sources: Source[] | undefined;
  readonly links: Links;
  readonly #checks: Checks;
  readonly #listener: EventListener | undefined;
  readonly #payload = new ByteWriter();
  #ended: { status: string | undefined } | undefined;

  constructor(checks: Checks, listener?: EventListener) {
    this.#checks = checks;
    this.#listener = listener;
    this.links = new Links(checks);
  }

  add(json: Json): void {
    this.count++;
    let event: ProofEvent | undefined;
    try {
      event = this.#check(json);
    } catch (error) {
      if (!(error instanceof JsonError)) throw error;
      this.#fail("schema", error.message);
    }
    if (event && !this.#checks.failed) this.#listener?.(event);
  }

  /** Holds the trace's two ends against the header. */
  checkEnds({ status, ended_at }: Header): void {
    const fail = (member: string, problem: string): void => this.#checks.fail("schema", problem, member);
    if (this.count === 0) fail("trace", "has no events");
    else if ((status === "running") !== (ended_at === null))
      fail("header.ended_at", "must be null exactly while running");
    else if (status !== "running" && !this.#ended) fail("trace", `has no run_ended, though the run is ${status}`);
    else if (this.#ended && (status === "running" || this.#ended.status !== status)) {
      fail("header.status", "is not the status of run_ended");
    }
  }

  #check(json: Json): ProofEvent | undefined {
    if (json.kind !== "object") throw new JsonError("not a JSON object");
    const [seq, typeJson, time, prevHash, payloadHash, entryHash, content] = this.#split(json);
    const type = typeJson.string() ?? "";
    const timestamp = time.string() ?? "";
    const link = { seq, type, timestamp, prevHash, payloadHash, entryHash };
    const payloadProblem = "does not match the members in the clear";
    let sound = this.links.add(this.count, link, sha256(this.#payload.view()), payloadProblem);

    const contentHash = json.get("content_hash");
    const withheld = content === ABSENT && contentHash !== ABSENT;
    if (content !== ABSENT && !isHash(contentHash, sha256(canonicalView(content)))) {
      this.#fail("chain", "does not match content_hash", "content");
      sound = false;
    }
    // Hashes that hold have the right form, so the whole definition is needed only for the other events.
    const fits = sound && !withheld && prevHash !== ABSENT && EVENT_TYPE.test(type) && isTime(timestamp);
    const mismatch = fits ? undefined : findMismatch(json, EVENT);
    if (mismatch) this.#fail("schema", mismatch.problem, mismatch.member);

    this.#checkPlace(type, json, content);
    if (withheld) this.withheld++;
    this.masked += json.get("masked").number() ?? 0;
    return { seq: this.count, type, timestamp, json, content, withheld };
  }

  /** Returns the members of the frame, and leaves the canonical form of the others in `#payload`. */
  #split({ text, entry }: Json): [Json, Json, Json, Json, Json, Json, Json] {
    const frame: [Json, Json, Json, Json, Json, Json, Json] = [ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT];
    const others: number[] = [];
    for (const name of namesOf(text, entry)) {
      const slot = indexOfSpelling(text, name, FRAME);
      if (slot < 0) others.push(name);
      else if (frame[slot] === ABSENT) frame[slot] = new Json(text, name + ENTRY);
      else throw new JsonError(`the member ${FRAME[slot]} is repeated`);
    }
    this.#payload.length = 0;
    writeScannedMembers(this.#payload, text, sortNames(text, others));
    return frame;
  }

  #checkPlace(type: string, json: Json, content: Json): void {
    if ((type === "run_started") !== (this.count === 1)) {
      this.#fail("schema", "must be run_started for the first event, and only for that", "type");
    }
    if (this.#ended) this.#fail("schema", "it comes after run_ended");
    this.#ended = type === "run_ended" ? { status: json.get("status").string() } : undefined;
    if (this.#ended && content.has("sources")) {
      this.sources = content
        .get("sources")
        .items()
        .flatMap((source) => sourceOf(source) ?? []);
    }
  }

  #fail(check: "schema" | "chain", problem: string, member?: string): void {
    this.#checks.fail(check, problem, member, this.count);
  }
}
