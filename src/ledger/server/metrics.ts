// Prometheus's text format, version 0.0.4.

const BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, Infinity];

export class Metrics {
  readonly #requests = new Map<string, number>();
  readonly #within = BUCKETS.map(() => 0);
  #seconds = 0;

  answered(route: string, status: number, seconds: number): void {
    const labels = `{route="${route}",status="${status}"}`;
    this.#requests.set(labels, (this.#requests.get(labels) ?? 0) + 1);
    if (route !== "add" || status !== 200) return;
    this.#seconds += seconds;
    for (const [at, bound] of BUCKETS.entries()) if (seconds <= bound) this.#within[at]!++;
  }

  format(state: Record<"entries" | "signers" | "waiting" | "transactions", number>): string {
    return [
      family("entries", "gauge", "Entries in the ledger, when this server last looked.", [["", state.entries]]),
      family("signers", "gauge", "Enrolled signers.", [["", state.signers]]),
      family("waiting", "gauge", "Reports waiting for a transaction.", [["", state.waiting]]),
      family("transactions_total", "counter", "Transactions committed.", [["", state.transactions]]),
      family("requests_total", "counter", "Requests answered.", [...this.#requests]),
      family("add_seconds", "histogram", "Time taken to acknowledge a report.", [
        ...BUCKETS.map(
          (bound, at): Sample => [`_bucket{le="${bound < Infinity ? bound : "+Inf"}"}`, this.#within[at]!],
        ),
        ["_sum", this.#seconds],
        ["_count", this.#within.at(-1)!],
      ]),
    ].join("");
  }
}

type Sample = [suffix: string, value: number];

function family(short: string, type: string, help: string, samples: Sample[]): string {
  const name = `runproof_ledger_${short}`;
  const lines = samples.map(([suffix, value]) => `${name}${suffix} ${value}\n`);
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${lines.join("")}`;
}
