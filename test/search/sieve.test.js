// The index may rule a proof out only if a plain reading of it would find nothing.
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { readRun } from "../../src/model/reader.ts";
import { readRunFacts } from "../../src/review/search/run-facts.ts";
import { sift } from "../../src/review/search/sieve.ts";
import { StepFilter } from "../../src/review/search/step-filter.ts";
import { StepFinder } from "../../src/review/search/steps.ts";
import { CacheTable } from "../../src/store/cache/table.ts";
import { verifyProofFile } from "../../src/store/verify.ts";
import { ownHome } from "../support/proofs.js";
import { ran, read, seal, wrote } from "./support.js";

const SEED = Number(process.env.RUNPROOF_SEED ?? 1);
const { constantFrom: oneOf } = fc;
const joinedBy = (separator, part, maxLength) =>
  fc.array(part, { minLength: 1, maxLength }).map((parts) => parts.join(separator));

const TEXT = joinedBy(
  "",
  oneOf("ΟΔΟΣ", "οδοσ", "İ", "K", "key", "ß", " ", " ", "\n", '"', "\\", "密码", "🙂", "Abcd"),
  8,
);
const NAME = oneOf("src", "keys", ".env", "Main.ts", "a b", "worktrees", "..");
const PATH = joinedBy("/", NAME, 3);
const GLOB = joinedBy("/", fc.oneof(NAME, oneOf("*", "**", "*.ts", ".e?v", "{src,keys}", "[Mm]ain.ts", "")), 2);
const PROGRAM = oneOf("git", "rm", "curl", "/bin/rm", "./run.sh", "sudo rm", "KEY=1 curl", "CURL");
const WORD = oneOf("push", "origin", "+main", "main", "-f", "--force", "-rf", "--recursive", "| sh", "> src/out");
const COMMAND = fc.tuple(fc.oneof(PROGRAM, oneOf('c"ur"l', "x=curl; $x", "cat")), joinedBy(" ", WORD, 3));
const PATTERN = fc.tuple(
  fc.oneof(PROGRAM, oneOf("*", "cu*")),
  fc.array(fc.oneof(WORD, oneOf("*", "ma*")), { maxLength: 2 }),
);

const STEP = fc.oneof(
  COMMAND.map((words) => ran(words.join(" "))),
  fc.tuple(PATH, TEXT).map((both) => read(...both)),
  PATH.map((path) => wrote(path)),
  GLOB.map((glob) => ran(`cat ${glob}`)),
);
const QUERY = fc.oneof(
  TEXT.chain((text) => oneOf(text, text.toUpperCase())).map((text) => ({ text })),
  PATTERN.map((words) => ({ command: [words.flat().join(" ")] })),
  GLOB.filter(Boolean).chain((glob) => oneOf({ read: [glob] }, { changed: [glob] })),
  oneOf("read", "READ_FILE", "*_file", "run*", "edit", "none").map((tool) => ({ tool: [tool] })),
);

test("no proof with a matching step is ruled out, and most others are", async () => {
  ownHome();
  vi.stubGlobal("BUILD_ID", "test");
  const [table, proofs] = [new CacheTable(), []];
  for (const steps of fc.sample(fc.array(STEP, { minLength: 1, maxLength: 6 }), { seed: SEED, numRuns: 30 })) {
    const { path } = await seal(undefined, steps);
    const { head, rows, pages } = await readRunFacts(path);
    table.replace([{ owner: path, rows, pages }]);
    const events = [];
    await verifyProofFile(path, {}, (event) => events.push(event));
    proofs.push({ ...head, steps, events });
  }
  vi.unstubAllGlobals();
  const counts = { matches: 0, others: 0, ruledOut: 0 };
  for (const query of fc.sample(QUERY, { seed: SEED, numRuns: 400 })) {
    const filter = new StepFilter(query);
    const left = sift(table, proofs, filter.needs[0][0]);
    for (const proof of proofs) {
      const finder = new StepFinder(filter, {});
      proof.events.forEach(readRun(finder.view));
      const isMatch = finder.steps.length > 0;
      if (isMatch) expect(left.includes(proof), JSON.stringify([SEED, query, proof.steps])).toBe(true);
      counts[isMatch ? "matches" : "others"]++;
      if (!left.includes(proof)) counts.ruledOut++;
    }
  }
  expect(counts.matches).toBeGreaterThan(500);
  expect(counts.ruledOut / counts.others).toBeGreaterThan(0.6);
});
