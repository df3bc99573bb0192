import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { jsonl, scratch, start } from "../support/cli.js";
import { checkReceipts, idsOf, kills, PATIENCE_MS, recordsOf, saying } from "./killing.js";
import { scale } from "./scale.js";

test(
  "a killed emitter leaves receipts of the log's first calls, closed only if none is missing",
  async () => {
    const ids = idsOf(300);
    const [log, cwd] = [Buffer.from(jsonl(recordsOf(ids))), join(scratch(), "run")];
    await kills("emitter", scale(6, 600), async (kill) => {
      mkdirSync(cwd);
      const emitter = start("din-receipt-emit", [], { cwd });
      emitter.stdin.end(log);
      await saying(emitter, "stderr", "recording");
      const { status } = await kill(emitter);
      const state = await checkReceipts(cwd, ids);
      if (status === 0) expect(state).toBe("closed");
      rmSync(cwd, { recursive: true });
      return state;
    });
  },
  PATIENCE_MS,
);
