// `npm run bench`: RunProof beside its peers, as whole processes in one sitting. Prints Markdown.
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, cpus, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { InvalidArgumentError, program } from "commander";
import { backlog, repository } from "./bulk.js";
import { CONTENDERS, theirs } from "./contenders.js";
import { edits } from "./edits.js";
import { masking } from "./masking.js";
import { canMeasure } from "./measure.js";
import { overhead } from "./overhead.js";
import { page } from "./page.js";
import { commands, folderCommands, shapes } from "./scaling.js";
import { search } from "./search.js";
import { shield } from "./shield.js";
import { speed, startUp } from "./speed.js";
import { folderOfProofs, starts } from "./start.js";
import { stats } from "./stats.js";
import { team } from "./team.js";
import { trace, traceSize } from "./trace.js";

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

function checkout(folder) {
  if (!existsSync(join(folder, "dist/runproof.js"))) throw new InvalidArgumentError("Give a checkout that is built.");
  return resolve(folder);
}

function present({ name, missing }) {
  const part = missing?.();
  if (part) console.error(`Leaving out ${name}, which needs ${part}.`);
  return !part;
}

/** Each report is also an option, which shows it alone. */
const REPORTS = {
  peers: ["speed, memory and start-up beside the peers", besidePeers(speed, startUp)],
  start: ["the start-up of each command, with and without cached code", starts],
  small: ["verifying a folder of 3,000 small proofs", folderOfProofs],
  overhead: ["the time that recording adds to each tool call", overhead],
  ledger: ["the ledger's appends and proofs", async (...args) => (await import("./ledger.js")).ledger(...args)],
  otlp: [
    "interleaved traces from many clients into `runproof otlp`",
    async (folder) => (await import("./otlp.js")).otlp(folder),
  ],
  edits: ["which edits each verifier catches", besidePeers(edits)],
  shapes: ["our own speed on other sizes and kinds of run", shapes],
  commands: ["each command that reads a proof, beside verify", commands],
  folder: ["each command that reads a folder of proofs, beside verify", folderCommands],
  page: ["the time that the web verifier takes, in Chromium", page],
  masking: ["how many secrets are masked, and how much else", masking],
  search: ["indexing and searching a store of many proofs", search],
  shield: ["the time that the shield adds to a run", shield],
  repository: ["run in a repository of many files, beside git status", repository],
  backlog: ["import --all of --history, or of many small logs", backlog],
  team: ["the hook, blame, log and the size of a statement", team],
  stats: ["totals over --history and over ten times it, beside ccusage", stats],
  trace: ["the time that run --trace adds to npm test", trace],
  folding: ["the size of a traced build of 50,000 processes", traceSize],
};
const BY_DEFAULT = ["peers", "overhead", "ledger"];

function besidePeers(...reports) {
  return (folder, options) => {
    const others = options.against ? theirs(options.against) : [];
    const contenders = (options.only ?? NAMES)
      .flatMap((name) => [{ name, ...CONTENDERS[name] }, ...others.filter(({ ourName }) => ourName === name)])
      .filter((contender) => present(contender) && (contender.fields || !reports.includes(edits)));
    if (contenders.length === 0) program.error("No contender is left to run. Name others with --only.");
    return reports.map((report) => report(contenders, folder, options)).join("\n\n");
  };
}

program
  .name("npm run bench --")
  .description(`By default it shows ${BY_DEFAULT.map((name) => `--${name}`).join(", ")}.`)
  .option("--calls <n>", "tool calls in the transcript", count, 100_000)
  .option("--seed <n>", "which transcript, and which passwords", count, 1)
  .option("--runs <n>", "rounds", count, 3)
  .option("--only <names>", `some of ${NAMES.join(",")}`, names)
  .option("--against <dir>", "compare with another built checkout", checkout)
  .option("--entries <n>", "the size that the ledger grows to", count, 1_000_000)
  .option("--proofs <n>", "proofs in the store that is searched", count, 10_000)
  .option("--store <dir>", "a folder of proofs to search instead", (dir) => resolve(dir))
  .option("--logs <n>", "old logs on the machine that pushes", count, 5000)
  .option("--files <n>", "files in the large repository", count, 100_000)
  .option("--commits <n>", "the length of the generated history", count, 300)
  .option("--history <dir>", "a history to use instead: a folder that holds `clone` and its agents' `home`", (dir) =>
    resolve(dir),
  )
  .option("--keep <dir>", "where --stats keeps its two histories, to use them again", (dir) => resolve(dir))
  .option("--secrets <file>", "the secrets to mask, as in test/fixtures/secrets.jsonl")
  .option("--code <dir>", "ordinary code, in which little should be masked (default: node_modules)");
for (const [name, [description]] of Object.entries(REPORTS)) program.option(`--${name}`, description);
const options = program.parse().opts();
if (!canMeasure()) program.error("The benchmark needs Linux, GNU time, and the right to run `unshare --net`.");

if (options.stats && !options.history) program.error("--stats needs --history, with logs of Claude Code.");

const named = Object.keys(REPORTS).filter((name) => options[name]);
const folder = mkdtempSync(join(tmpdir(), "runproof-bench-"));
try {
  console.log(`Node.js ${process.versions.node}, ${availableParallelism()} cores of ${cpus()[0].model}.`);
  for (const name of named.length > 0 ? named : options.only ? ["peers"] : BY_DEFAULT) {
    console.log(`\n${await REPORTS[name][1](folder, options)}`);
  }
} finally {
  rmSync(folder, { recursive: true });
}
