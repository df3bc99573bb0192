// What the receiver turned away. It waits in memory for the next transaction that succeeds, since the disk may be full.
import type { Query } from "../../../../ledger/server/database.ts";
import type { ArrivedSpan } from "./pieces.ts";

/** Past so many spans, only their traces are kept. Past so many traces, only the time, which counts against them all. */
const MOST = 20_000;

const KNOWN = "INSERT OR IGNORE INTO traces (id, place, heard_at) VALUES (?, 0, ?)";

export class Refusals {
  readonly #spans = new Map<string, [trace: string, id: string]>();
  readonly #traces = new Set<string>();
  #lostAt: number | undefined;

  /** These could not be stored. Their sender may send them again, or give up. */
  noteSpans(traces: Map<string, ArrivedSpan[]>): void {
    for (const [trace, spans] of traces) {
      for (const { id } of spans) {
        if (id && this.#spans.size < MOST) this.#spans.set(`${id} ${trace}`, [trace, id]);
        else this.noteLoss([trace]);
      }
    }
  }

  /** Spans of these traces are lost for good. With none named, they may be of any trace. */
  noteLoss(traces: string[] | undefined): void {
    if (!traces || this.#traces.size >= MOST) this.#lostAt = Date.now();
    else for (const trace of traces) this.#traces.add(trace);
  }

  /** A refused span is stored as the parent of a nameless one, and so is missing until it comes. */
  async store(query: Query): Promise<void> {
    for (const [trace, id] of this.#spans.values()) {
      await query("INSERT OR IGNORE INTO spans VALUES (?1, '', ?2, ?2)", [trace, id]);
      await query(KNOWN, [trace, Date.now()]);
    }
    for (const trace of this.#traces) {
      await query("INSERT OR IGNORE INTO lost_traces VALUES (?)", [trace]);
      await query(KNOWN, [trace, Date.now()]);
    }
    if (this.#lostAt) await query("INSERT INTO losses VALUES (?)", [this.#lostAt]);
  }

  clear(): void {
    this.#spans.clear();
    this.#traces.clear();
    this.#lostAt = undefined;
  }
}
