// Whatever happens to a store, to the trust in it or to the index, the answers are those of the proofs that are there now.
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { run, scratch, start } from "../support/cli.js";
import { ownHome, readProof } from "../support/proofs.js";
import { variants } from "../support/thorough.js";
import { indexOf, ran, read, seal, wrote } from "./support.js";

const SEED = Number(process.env.RUNPROOF_SEED ?? 1);
const { constantFrom: oneOf } = fc;
const [PROGRAMS, PATHS, WORDS] = [
  ["curl", "make", "rm"],
  [".env", "src/a.ts", "b.md"],
  ["kestrel", "osprey", "merlin"],
];
const [PROGRAM, PATH, WORD] = [PROGRAMS, PATHS, WORDS].map((list) => oneOf(...list));

const STEP = fc.oneof(
  fc
    .tuple(PROGRAM, WORD, oneOf(0, 0, 1))
    .map(([program, output, exit]) => ran(`true && ${program}`, { program, output, exit })),
  fc.tuple(PATH, WORD).map((both) => read(...both)),
  PATH.map((path) => wrote(path)),
);
const RUN = fc.record({
  steps: fc.array(STEP, { minLength: 1, maxLength: 4 }),
  signer: oneOf(0, 1),
  day: oneOf(1, 2, 3),
});

/** The words of a question, and which steps answer it. */
const QUESTION = fc.oneof(
  WORD.map((word) => [[word.toUpperCase()], (step) => step.output === word]),
  fc
    .tuple(PROGRAM, PATH)
    .map(([program, path]) => [
      ["--command", program, "--read", path],
      (step) => step.program === program || step.read === path,
    ]),
  PATH.map((path) => [["--changed", path], (step) => step.changed === path]),
  fc.constant([["--failed", "--until", "2026-03-02"], (step, { day }) => step.exit === 1 && day <= 2]),
);

/** The store as the test knows it: each file's run, and whether the file has been edited. */
class World {
  store = scratch();
  files = new Map();
  revoked = new Set();
  signers = [ownHome(), ownHome()];
  keys = this.signers.map((env) => /ed25519:\w+/.exec(run("runproof", ["key"], { env }).stdout)[0]);
  env = { RUNPROOF_HOME: scratch() };
  made = 0;

  async add({ steps, signer, day }, path = join(this.store, `${this.made}.runproof.json`)) {
    process.env.RUNPROOF_HOME = this.signers[signer].RUNPROOF_HOME;
    const start = new Date(Date.UTC(2026, 2, day, 0, this.made++)).toISOString();
    const sealed = await seal(join(scratch(), "new.json"), steps, { start });
    copyFileSync(sealed.path, path);
    this.files.set(path, { steps, signer, day, runId: readProof(path).header.run_id });
  }

  writeTrust() {
    const lines = this.keys.map((key, signer) => `${this.revoked.has(signer) ? "revoked " : ""}${key}\n`);
    writeFileSync(join(this.env.RUNPROOF_HOME, "trusted-keys"), lines.join(""));
  }

  start = (...args) => start("runproof", [...args, "--in", this.store, "--json"], { env: this.env });

  /** Two commands ask at once. */
  async check([words, isMatch], context) {
    const [search, stats] = await Promise.all([this.start("search", "--all", ...words).done, this.start("stats").done]);
    const fails = ({ edited, signer }) => edited || this.revoked.has(signer);
    const faulty = [...this.files].flatMap(([path, one]) => (fails(one) ? path : [])).sort();
    const sound = [
      ...new Map([...this.files.values()].filter((one) => !fails(one)).map((one) => [one.runId, one])).values(),
    ];
    const [found, totals] = [search, stats].map(({ status, stdout, stderr }) => {
      expect([status, stdout[0]], `${context}\n${stderr}`).toEqual([faulty.length > 0 ? 1 : 0, "{"]);
      const answer = JSON.parse(stdout);
      expect(answer.faults.map(({ file }) => file).sort(), context).toEqual(faulty);
      return answer;
    });
    const matches = sound.flatMap((one) =>
      one.steps.flatMap((step, n) => (isMatch(step, one) ? `${one.runId} ${2 + 2 * n}` : [])),
    );
    const shown = found.runs.flatMap(({ runId, steps }) => steps.map(({ seq }) => `${runId} ${seq}`));
    expect(shown.sort(), context).toEqual(matches.sort());
    const steps = sound.flatMap((one) => one.steps);
    const failures = steps.filter(({ exit }) => exit === 1).length;
    expect(totals.total, context).toMatchObject({ runs: sound.length, calls: steps.length, failures });
  }
}

function damage(world, change) {
  const index = indexOf(world.env);
  if (existsSync(index)) writeFileSync(index, change(readFileSync(index)));
}

const CHANGES = {
  add: (world, { another }) => world.add(another),
  replace: (world, { another, path }) => world.add(another, path),
  copy(world, { path }) {
    const copy = join(world.store, `${world.made++}.runproof.json`);
    copyFileSync(path, copy);
    world.files.set(copy, { ...world.files.get(path) });
  },
  remove(world, { path }) {
    rmSync(path);
    world.files.delete(path);
  },
  // Its size and its time stay as they were.
  edit(world, { path }) {
    const { atime, mtime } = statSync(path);
    writeFileSync(path, readFileSync(path, "utf8").replace('"call_id":"2', '"call_id":"3'));
    utimesSync(path, atime, mtime);
    world.files.get(path).edited = true;
  },
  trust(world, { another: { signer } }) {
    if (!world.revoked.delete(signer)) world.revoked.add(signer);
    world.writeTrust();
  },
  cutIndex: (world, { number }) => damage(world, (bytes) => bytes.subarray(0, number % bytes.length)),
  flipIndex: (world, { number }) =>
    damage(world, (bytes) => bytes.map((byte, at) => (at > 4096 && (at + number) % 997 === 0 ? ~byte : byte))),
  async kill(world, { number }) {
    rmSync(indexOf(world.env), { force: true });
    const child = world.start("search", "x");
    while (child.exitCode === null && !(statSync(indexOf(world.env), { throwIfNoEntry: false })?.size > 0))
      await sleep(1);
    await sleep(number % 60);
    child.kill("SIGKILL");
    await child.done;
  },
};

test("search and stats equal what the proofs hold, across edits, removals, changes of trust, damage and kills", async () => {
  const world = new World();
  const sample = (arbitrary, numRuns) => fc.sample(arbitrary, { seed: SEED, numRuns });
  world.writeTrust();
  for (const one of sample(RUN, 12)) await world.add(one);
  await world.check(sample(QUESTION, 1)[0], "at first");

  const names = Object.keys(CHANGES);
  const rounds = process.env.RUNPROOF_FAULTS === "long" ? 20 : 1;
  const order = sample(fc.shuffledSubarray(names, { minLength: names.length }), rounds).flat();
  const turns = sample(fc.record({ another: RUN, number: fc.nat(), question: QUESTION }), order.length);
  for (const [at, name] of variants(order, 4).entries()) {
    const paths = [...world.files.keys()];
    await CHANGES[name](world, { ...turns[at], path: paths[turns[at].number % paths.length] });
    await world.check(turns[at].question, `RUNPROOF_SEED=${SEED}, after ${order.slice(0, at + 1)}`);
  }
}, 300_000);

test("the answers are the same where no index can be kept", async () => {
  const world = new World();
  world.writeTrust();
  for (const one of fc.sample(RUN, { seed: SEED, numRuns: 3 })) await world.add(one);
  mkdirSync(join(world.env.RUNPROOF_HOME, "state"), { recursive: true });
  writeFileSync(join(world.env.RUNPROOF_HOME, "state/cache"), "");
  await world.check(fc.sample(QUESTION, { seed: SEED, numRuns: 1 })[0], "with no index");
});
