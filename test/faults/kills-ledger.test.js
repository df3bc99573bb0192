import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import canonicalize from "canonicalize";
import { expect, test } from "vitest";
import { scratch } from "../support/cli.js";
import { seeded } from "../support/edits.js";
import { checkpointOf, covers, entriesOf, team } from "../support/reports.js";
import { PATIENCE_MS } from "./killing.js";
import { scale, seed } from "./scale.js";

const WRITERS = 4;

test(
  "a killed ledger keeps each report that it acknowledged, once, and each checkpoint that it showed",
  async () => {
    const [count, random, started] = [scale(2, 100), seeded(seed), performance.now()];
    const { serve, report } = team(join(scratch(), "ledger.sqlite"));
    const acknowledged = [];
    const unanswered = [];
    let sent = 0;
    let ledger = await serve();

    /** As a client does, it first sends again what got no answer. */
    async function write(onAnswer) {
      for (;;) {
        const next = unanswered.pop() ?? report("start", `run-${sent++}`);
        const answer = await ledger.add(next).catch(() => undefined);
        if (!answer) return unanswered.push(next);
        expect(answer.status).toBe(200);
        acknowledged.push([answer.index, canonicalize(answer.entry)]);
        onAnswer();
      }
    }

    for (let round = 0; round < count; round++) {
      let writing;
      await new Promise((answered, failed) => {
        writing = Promise.all(Array.from({ length: WRITERS }, () => write(answered)));
        writing.then(() => failed(new Error("the ledger answered nothing")), failed);
      });
      await sleep(random() * 30);
      const shown = await checkpointOf(ledger);
      await sleep(random() * 10);
      await ledger.stop("SIGKILL");
      await writing;

      ledger = await serve();
      const entries = await entriesOf(ledger);
      expect(acknowledged.filter(([index, entry]) => entries[index] !== entry)).toEqual([]);
      expect(new Set(entries.map((entry) => JSON.parse(entry).report.run_id)).size).toBe(entries.length);
      expect([covers(shown, entries), covers(await checkpointOf(ledger), entries)]).toEqual([true, true]);
    }
    const seconds = Math.round((performance.now() - started) / 1000);
    console.log(`ledger: ${count} kills in ${seconds} s (seed ${seed}), ${acknowledged.length} reports acknowledged`);
  },
  PATIENCE_MS,
);
