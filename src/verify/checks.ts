// Where the four checks note what they find.

export const CHECKS = ["schema", "chain", "merkle", "signature"] as const;
export type CheckName = (typeof CHECKS)[number];

/** What a check found wrong, and where. `event` is a place in the trace, from 1. */
interface Failure {
  /** Of the schema, what is wrong with `member`. Of the other checks, a whole clause, for a reader who knows no member. */
  problem: string;
  member?: string;
  event?: number;
}

/** A file can fail a million times, and memory must not grow with it. */
const KEPT_OF_EACH_CHECK = 5;

export class Checks {
  failures: (Failure & { check: CheckName })[] = [];
  /** Null for a check that has not been run to its end. */
  outcomes: Record<CheckName, boolean | null> = { schema: null, chain: null, merkle: null, signature: null };

  get failed(): boolean {
    return this.failures.length > 0;
  }

  fail(check: CheckName, failure: Failure): void {
    this.outcomes[check] = false;
    const kept = this.failures.filter((known) => known.check === check);
    if (kept.length < KEPT_OF_EACH_CHECK) this.failures.push({ ...failure, check });
  }

  /** Fails with the one cause of all that was found so far, and drops those symptoms. */
  failInstead(check: CheckName, failure: Failure): void {
    Object.assign(this, new Checks());
    this.fail(check, failure);
  }

  /** Every check has been run to its end. */
  complete(): void {
    for (const check of CHECKS) this.outcomes[check] ??= true;
  }
}
