// Check 1: the file has the published shape, and its trace begins and ends as its header says.
import type { Header, ProofDocument } from "../format/document.ts";
import { EVENT, HASHED_EVENT, PROOF, SCHEMA_VERSION } from "../format/schema.ts";
import { plain } from "../lib/json/canonical.ts";
import type { Json } from "../lib/json/json.ts";
import { findMemberMismatch } from "../lib/json/shape.ts";
import type { Checks } from "./checks.ts";
import type { ProofEvent, UncheckedEvent } from "./event.ts";

/** Call it after `checkHashes`, which has no content to recompute a withheld event's hash from. */
export function checkShape(checks: Checks, { claims, seq, withheld }: UncheckedEvent): void {
  const mismatch = findMemberMismatch(claims, checks.failed || withheld ? EVENT : HASHED_EVENT);
  if (mismatch) checks.fail("schema", { ...mismatch, event: seq });
}

export class SchemaCheck {
  readonly #checks: Checks;
  #last: ProofEvent | undefined;

  constructor(checks: Checks) {
    this.#checks = checks;
  }

  add(event: ProofEvent): void {
    const { seq, type } = event;
    if ((type === "run_started") !== (seq === 1)) {
      this.#fail("type", "must be run_started for the first event, and only for that", seq);
    }
    if (this.#last?.type === "run_ended") this.#fail("", "it comes after run_ended", seq);
    this.#last = event;
  }

  /** Gives the members other than the trace, if they have the shape that the other checks rely on. */
  end(members: Record<string, Json>): ProofDocument | undefined {
    if (!members.schema_version?.is(SCHEMA_VERSION)) {
      const problem = `is not ${SCHEMA_VERSION}, so this is no proof that this release can read`;
      return void this.#checks.failInstead("schema", { member: "schema_version", problem });
    }
    const mismatch = findMemberMismatch(members, PROOF);
    if (mismatch) return void this.#checks.fail("schema", mismatch);
    const { schema_version, trace, ...others } = members;
    const document = plain(others) as unknown as ProofDocument;
    this.#checkEnding(document.header);
    return document;
  }

  #checkEnding({ status, ended_at }: Header): void {
    const running = status === "running";
    const ending = this.#last?.type === "run_ended" ? this.#last.json : undefined;
    if (!this.#last) this.#fail("trace", "has no events");
    else if (running !== (ended_at === null)) this.#fail("header.ended_at", "must be null exactly while running");
    else if (!running && !ending) this.#fail("trace", `has no run_ended, though the run is ${status}`);
    else if (ending && (running || !ending.get("status").is(status))) {
      this.#fail("header.status", "is not the status of run_ended");
    }
  }

  #fail(member: string, problem: string, event?: number): void {
    this.#checks.fail("schema", { member, problem, event });
  }
}
