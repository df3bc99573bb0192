// What the receiver turned away. It waits in memory for the next transaction that succeeds, since the disk may be full.
import type { Query } from "../../../../ledger/server/database.ts";
import type { ArrivedSpan } from "./pieces.ts";

/** Past so many spans, only the time is kept, which counts against every trace that was under way. */
const MOST_SPANS = 20_000;

export class Refusals {
  readonly #spans = new Map<string, [trace: string, id: string]>();
  #lostAt: number | undefined;

  /** These could not be stored. Their sender may send them again, or give up. */
  noteSpans(traces: Map<string, ArrivedSpan[]>): void {
    for (const [trace, spans] of traces) {
      for (const { id } of spans) {
        if (id && this.#spans.size < MOST_SPANS) this.#spans.set(`${id} ${trace}`, [trace, id]);
        else this.noteLoss();
      }
    }
  }

  noteLoss(): void {
    this.#lostAt = Date.now();
  }

  /** A refused span is stored as the parent of a nameless one, and so is missing until it comes. */
  async store(query: Query): Promise<void> {
    for (const [trace, id] of this.#spans.values()) {
      await query("INSERT OR IGNORE INTO spans VALUES (?1, '', ?2, ?2)", [trace, id]);
      await query("INSERT OR IGNORE INTO traces (id, place, heard_at) VALUES (?, 0, ?)", [trace, Date.now()]);
    }
    if (this.#lostAt) await query("INSERT INTO losses VALUES (?)", [this.#lostAt]);
  }

  clear(): void {
    this.#spans.clear();
    this.#lostAt = undefined;
  }
}
