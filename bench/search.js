// Indexing a store beside verifying it, and searches with a warm index.
import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { measure, median } from "./measure.js";
import { table } from "./table.js";
import { writeWorkload } from "./workload.js";

const RUNPROOF = fileURLToPath(new URL("../dist/runproof.js", import.meta.url));
const CALLS = 10;

const QUESTIONS = [
  ["kubectl"],
  ["connection refused"],
  ["--read", ".env", "--command", "curl"],
  ["cannot load the order"],
  ["--changed", "src/**", "--since", "2020"],
  ["--failed"],
];

export async function storeOf(folder, count) {
  const { importLog } = await import("../dist/index.js");
  const [log, store] = [join(folder, "log.jsonl"), join(folder, "store/")];
  process.env.RUNPROOF_HOME = join(folder, "signer");
  for (let seed = 1; seed <= count; seed++) {
    writeWorkload(log, CALLS, seed);
    await importLog(log, { out: store });
  }
  delete process.env.RUNPROOF_HOME;
  return store;
}

const megabytesIn = (folder) =>
  (readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0) / 1e6).toFixed(0);

export async function search(folder, { runs, proofs, store: given }) {
  const store = given ?? (await storeOf(folder, proofs));
  const env = { RUNPROOF_HOME: join(folder, "searcher") };
  const cache = join(env.RUNPROOF_HOME, "state/cache");
  const runproof = (...args) => measure({ argv: [process.execPath, RUNPROOF, ...args, "--any-signer"], env }, folder);
  const ask = (question) => runproof("search", "--in", store, ...question);
  const rounds = Array.from({ length: runs }, () => {
    rmSync(cache, { recursive: true, force: true });
    return [runproof("verify", store), ask(QUESTIONS[0])];
  });
  const [verifying, indexing] = [0, 1].map((side) => median(rounds.map((round) => round[side])));
  const cold = Object.entries({ "`verify`": verifying, "The first search": indexing }).map(
    ([name, { wall, cpu, rss }]) => [
      name,
      ...[wall, cpu, wall / verifying.wall].map((figure) => figure.toFixed(2)),
      rss.toFixed(0),
    ],
  );
  const warm = QUESTIONS.map((question) => {
    const { wall, said } = median(Array.from({ length: 2 * runs + 1 }, () => ask(question)));
    const words = question.map((word) => (/[ *]/.test(word) ? `"${word}"` : word)).join(" ");
    return [`\`${words}\``, / in (\d+) of /.exec(said.split("\n\n").at(-1))?.[1] ?? "0", (1000 * wall).toFixed(0)];
  });
  return [
    `${readdirSync(store).length} proofs of ${megabytesIn(store)} MB, whose index has ${megabytesIn(cache)} MB:`,
    table([["", "Wall s", "CPU s", "Times `verify`", "Peak MiB"], ...cold]),
    table([["A warm search", "Runs shown", "ms"], ...warm]),
  ].join("\n\n");
}
