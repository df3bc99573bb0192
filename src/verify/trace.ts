import type { Header } from "../format/document.ts";
import type { LogDigest } from "../format/events.ts";
import { logDigestOf } from "../format/log-digest.ts";
import type { Json } from "../lib/json/json.ts";
import { JsonError } from "../lib/json/scan.ts";
import { examine } from "./examine.ts";
import { Links } from "./links.ts";
import type { Checks, EventListener, ProofEvent } from "./result.ts";

/** Checks the events of a proof in our own dialect, one at a time. */
export class Trace {
  count = 0;
  withheld = 0;
  masked = 0;
  /** Undefined unless the run ended and says which logs it read. */
  sources: LogDigest[] | undefined;
  readonly links: Links;
  readonly #checks: Checks;
  readonly #listener: EventListener | undefined;
  #ended: { status: string | undefined } | undefined;

  constructor(checks: Checks, listener?: EventListener) {
    this.#checks = checks;
    this.#listener = listener;
    this.links = new Links(checks);
  }

  add(json: Json, offset: number): void {
    this.count++;
    let event: ProofEvent | undefined;
    try {
      event = this.#check(json, offset);
    } catch (error) {
      if (!(error instanceof JsonError)) throw error;
      this.#fail(error.message);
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

  #check(json: Json, offset: number): ProofEvent {
    const { link, type, timestamp, content, withheld } = examine(json);
    this.links.add(this.count, link);
    this.#checkPlace(type, json, content);
    if (withheld) this.withheld++;
    this.masked += json.get("masked").number() ?? 0;
    return { seq: this.count, type, timestamp, json, content, withheld, offset };
  }

  #checkPlace(type: string, json: Json, content: Json): void {
    if ((type === "run_started") !== (this.count === 1)) {
      this.#fail("must be run_started for the first event, and only for that", "type");
    }
    if (this.#ended) this.#fail("it comes after run_ended");
    this.#ended = type === "run_ended" ? { status: json.get("status").string() } : undefined;
    if (this.#ended && content.has("sources")) {
      this.sources = content
        .get("sources")
        .items()
        .flatMap((source) => logDigestOf(source) ?? []);
    }
  }

  #fail(problem: string, member?: string): void {
    this.#checks.fail("schema", problem, member, this.count);
  }
}
