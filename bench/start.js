// What is paid for each command and for each file, which small inputs show.
import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { measure, median } from "./measure.js";
import { table } from "./table.js";
import { writeWorkload } from "./workload.js";

const CHECKOUT = fileURLToPath(new URL("..", import.meta.url));
const CALLS = 50;
const ROUNDS_PER_RUN = 5;
const PROOFS = 3000;

const programOf = (checkout, name) => [process.execPath, join(checkout, "dist", `${name}.js`)];
const mean = (numbers) => numbers.reduce((sum, number) => sum + number) / numbers.length;
const ms = (seconds) => Math.round(seconds * 1000);

/** Interleaves the cases. GNU time counts CPU in steps of 10 ms, so that is a mean where wall time is a median. */
function inRounds(rounds, cases) {
  const runs = cases.map(() => []);
  for (let round = 0; round < rounds; round++) for (const [at, run] of cases.entries()) runs[at].push(run());
  return runs.map((all) => ({ wall: median(all).wall, cpu: mean(all.map(({ cpu }) => cpu)) }));
}

/** Runs a checkout's commands in a home of its own, which holds one proof. */
function machineOf(checkout, home, log) {
  const [proof, receipts, out] = ["one.runproof.json", "receipts.jsonl", "out"].map((name) => join(home, name));
  const commands = {
    "--help": ["runproof", "--help"],
    verify: ["runproof", "verify", proof],
    import: ["runproof", "import", log, "--out", out],
    show: ["runproof", "show", proof],
    "din-receipt-emit": ["din-receipt-emit"],
    "din-receipt-verify": ["din-receipt-verify", receipts],
  };
  function run([name, ...args], RECEIPTS_OUT = out) {
    for (const path of [out, `${out}.close`]) rmSync(path, { force: true });
    const RECEIPTS_CLOSE = `${name === "din-receipt-emit" ? RECEIPTS_OUT : receipts}.close`;
    const env = {
      RUNPROOF_HOME: home,
      RECEIPT_HMAC_KEY: "the benchmark's key for receipts",
      RECEIPTS_OUT,
      RECEIPTS_CLOSE,
    };
    return measure({ argv: [...programOf(checkout, name), ...args], stdin: log, env }, home);
  }
  mkdirSync(home);
  run(["runproof", "import", log, "--out", proof]);
  run(["din-receipt-emit"], receipts);
  const cold = (name) => {
    rmSync(join(home, "state/cache"), { recursive: true, force: true });
    return run(commands[name]);
  };
  return { names: Object.keys(commands), cold, warm: (name) => run(commands[name]) };
}

export function starts(folder, { seed, runs, against }) {
  const log = writeWorkload(join(folder, "start.jsonl"), CALLS, seed);
  const ours = machineOf(CHECKOUT, join(folder, "our-start"), log);
  const theirs = against && machineOf(against, join(folder, "their-start"), log);
  const bare = () => measure({ argv: [process.execPath, "-e", "0"] }, folder);
  const rows = ours.names.map((name) => {
    const cases = [
      bare,
      () => ours.cold(name),
      () => ours.warm(name),
      () => ours.warm(name),
      ...(theirs ? [() => theirs.warm(name)] : []),
    ];
    const [node, ...others] = inRounds(runs * ROUNDS_PER_RUN, cases);
    return [name, ms(node.wall), ...others.flatMap(({ wall, cpu }) => [ms(wall - node.wall), ms(cpu - node.cpu)])];
  });
  const columns = ["First", "Second", "Later", ...(theirs ? ["Theirs"] : [])].flatMap((name) => [name, "CPU"]);
  return [
    `Milliseconds over \`node -e 0\`, on ${CALLS} calls, in ${runs * ROUNDS_PER_RUN} rounds. Only the third and later runs have cached code, which the second writes.`,
    table([["start-up", "Node", ...columns], ...rows]),
  ].join("\n\n");
}

/** A program that verifies each file that it is given in turn, by the name that every release of the library has. */
const libraryOf = (checkout) => [
  process.execPath,
  "--input-type=module",
  "--eval",
  `import { readFileSync } from "node:fs";
  import { verifyRunProof } from "${pathToFileURL(join(checkout, "dist/index.js"))}";
  for (const file of process.argv.slice(1))
    if (!(await verifyRunProof(readFileSync(file), { signers: "any", trust: [] })).valid) process.exit(1);`,
];

export async function folderOfProofs(folder, { seed, runs, against }) {
  // An older checkout may not read what a newer one writes.
  const { importLog } = await import(pathToFileURL(join(against ?? CHECKOUT, "dist/index.js")));
  const [log, store] = [join(folder, "one.jsonl"), join(folder, "many/")];
  const env = { RUNPROOF_HOME: join(folder, "reader") };
  process.env.RUNPROOF_HOME = env.RUNPROOF_HOME;
  for (let n = 0; n < PROOFS; n++) await importLog(writeWorkload(log, 1 + (n % CALLS), seed + n), { out: store });
  delete process.env.RUNPROOF_HOME;
  const files = readdirSync(store).map((name) => join(store, name));
  const ways = {
    "runproof verify": (checkout) => [
      ...programOf(checkout, "runproof"),
      "verify",
      ...(checkout === CHECKOUT ? [store] : files),
    ],
    "verifyRunProof, in turn": (checkout) => [...libraryOf(checkout), ...files],
  };
  const rows = Object.entries(ways).map(([name, argvOf]) => {
    const cases = [CHECKOUT, against].filter(Boolean).map((checkout) => () => {
      rmSync(join(env.RUNPROOF_HOME, "state/cache"), { recursive: true, force: true });
      return measure({ argv: argvOf(checkout), env }, folder);
    });
    const [ours, theirs] = inRounds(runs, cases);
    const beside = theirs ? [theirs.wall, theirs.cpu, theirs.wall / ours.wall] : [];
    return [name, ...[ours.wall, ours.cpu, (1000 * ours.wall) / PROOFS, ...beside].map((figure) => figure.toFixed(2))];
  });
  const beside = against ? ["Their wall s", "Their CPU s", "Times as fast"] : [];
  return [
    `${PROOFS.toLocaleString("en")} different proofs of 1 to ${CALLS} calls, with nothing cached. Median of ${runs}.`,
    table([["folder", "Wall s", "CPU s", "Each ms", ...beside], ...rows]),
  ].join("\n\n");
}
