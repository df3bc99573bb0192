// `npm run bench`: RunProof beside its peers, as whole processes in one sitting. Prints Markdown.
import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { InvalidArgumentError, program } from "commander";
import { CONTENDERS } from "./contenders.js";
import { edits } from "./edits.js";
import { canMeasure } from "./measure.js";
import { overhead } from "./overhead.js";
import { page } from "./page.js";
import { speed, startUp } from "./speed.js";

const NAMES = Object.keys(CONTENDERS);

function count(text) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Give a whole number from 1.");
  return Number(text);
}

function names(text) {
  const chosen = text.split(",");
  if (!chosen.every((name) => NAMES.includes(name))) throw new InvalidArgumentError(`Choose from ${NAMES.join(", ")}.`);
  return chosen;
}

function present({ name, missing }) {
  const part = missing?.();
  if (part) console.error(`Leaving out ${name}, which needs ${part}.`);
  return !part;
}

const options = program
  .name("npm run bench --")
  .option("--calls <n>", "tool calls in the transcript", count, 100_000)
  .option("--seed <n>", "which transcript", count, 1)
  .option("--runs <n>", "rounds", count, 3)
  .option("--only <names>", `some of ${NAMES.join(",")}`, names)
  .option("--edits", "show which edits each verifier catches, in place of speed")
  .option("--overhead", "show only the time that recording adds to each tool call")
  .option("--page", "show only the time that the web verifier takes, in Chromium")
  .option("--ledger", "show only the ledger's appends and proofs")
  .option("--entries <n>", "the size that the ledger grows to", count, 1_000_000)
  .parse()
  .opts();

const alone = options.overhead || options.page || options.ledger;
const byDefault = !(alone || options.edits || options.only);
const contenders = (alone ? [] : (options.only ?? NAMES))
  .map((name) => ({ name, ...CONTENDERS[name] }))
  .filter((contender) => present(contender) && (contender.fields || !options.edits));
if (!alone && !contenders.length) program.error("No contender is left to run. Name others with --only.");
if (!alone && !canMeasure())
  program.error("The benchmark needs Linux, GNU time, and the right to run `unshare --net`.");

const folder = mkdtempSync(join(tmpdir(), "runproof-bench-"));
try {
  console.log(`Node.js ${process.versions.node}, ${availableParallelism()} cores of ${cpus()[0].model}.`);
  for (const report of alone ? [] : options.edits ? [edits] : [speed, startUp])
    console.log(`\n${report(contenders, folder, options)}`);
  if (options.overhead || byDefault) console.log(`\n${await overhead(folder, options)}`);
  if (options.page) console.log(`\n${await page(folder, options)}`);
  if (options.ledger || byDefault) {
    const { ledger } = await import("./ledger.js");
    console.log(`\n${await ledger(folder, options)}`);
  }
} finally {
  rmSync(folder, { recursive: true });
}
