import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import fc from "fast-check";
import { importLog, redactRunProof, verifyRunProof } from "runproof";
import { expect, test } from "vitest";
import { writeWorkload } from "../../bench/workload.js";
import { fixture, jsonl, run, scratch } from "../support/cli.js";
import { outsideLogs } from "../support/logs.js";
import { describeOutside, outside } from "../support/needs.js";
import { ownHome, readProof } from "../support/proofs.js";
import { intactProof } from "../support/sessions.js";
import { thorough } from "../support/thorough.js";

const call = (call_id, tool, input, output) => [
  { type: "tool_called", call_id, tool, input },
  { type: "tool_result", call_id, output },
];
const say = (role, text) => ({ type: "message", role, text });

async function sealed(...records) {
  const [log, out] = ["log.jsonl", "run.json"].map((name) => join(scratch(), name));
  writeFileSync(log, jsonl(records.flat()));
  await importLog(log, { out, mask: false });
  return out;
}

/** Events 2 to 9. */
const sample = () =>
  sealed(
    say("user", "Refund jane@example.org"),
    call("a", "lookup", { name: "Jane Doe" }, '{"city":"Z\\u00fcrich","email":"jane@example.org"}'),
    call("b", "run_command", { command: "cat .env" }, 'A=1\nPASSWORD=swordfish\nsay "hi"'),
    call("c", "run_command", { command: "ls" }, "sum.js"),
    say("assistant", "Jane Doe's password is swordfish."),
  );

const withheldIn = ({ trace }) => trace.filter((event) => event.content_hash && !event.content).map(({ seq }) => seq);

function redact(path, ...flags) {
  const out = join(scratch(), "shared.json");
  return { ...run("runproof", ["redact", "--out", out, ...flags, path]), out };
}

test.each([
  [["--tool", "lookup"], [3, 4], false],
  [["--tool", "command"], [5, 6, 7, 8], false],
  [["--event", "5"], [5, 6], false],
  [["--event", "2,6", "--event", "8-9"], [2, 6, 8, 9], true],
  [["--match", "Zürich"], [4], false],
  [["--match", '^say "hi"$'], [6], false],
  [["--match", "Jane Doe"], [3, 4, 9], true],
  [["--outputs"], [9], true],
])("%j withholds %j, with no key, and leaves the input alone", async (flags, events, outputs) => {
  const env = ownHome();
  const path = await sample();
  const before = readFileSync(path, "utf8");
  const { status, out } = redact(path, ...flags);
  expect([status, withheldIn(readProof(out)), readProof(out).outputs === null]).toEqual([0, events, outputs]);
  expect(run("runproof", ["verify", out], { env }).status).toBe(3);
  expect(run("runproof", ["verify", "--allow-withheld", out], { env }).status).toBe(0);
  expect(readFileSync(path, "utf8")).toBe(before);
});

test("repeats are pointed out before and after, and in the outputs", async () => {
  ownHome();
  const path = await sample();
  const { repeats } = JSON.parse(redact(path, "--event", "3-6", "--json").stdout);
  expect(repeats).toEqual([
    { text: "jane@example.org", whole: true, from: 4, places: [2], count: 1 },
    { text: "Jane Doe", whole: true, from: 3, places: ["outputs", 9], count: 2 },
    { text: "swordfish", whole: false, from: 6, places: ["outputs", 9], count: 2 },
  ]);
  expect(redact(path, "--outputs", "--preview").stdout).toContain("(a copy: the same text as the outputs)");
});

test("a passage is one repeat however it is quoted, and common words are none", async () => {
  ownHome();
  const lines = ["the merger with the northern company", "closes on the first day of spring"];
  const path = await sealed(
    call("a", "read", {}, [{ type: "paragraph", text: lines.map((line, i) => `  ${i + 1}\t${line}`).join("\n") }]),
    call("b", "note", { text: `> ${lines.join(",\n> ")}` }, [{ type: "paragraph", text: "the first company closes" }]),
  );
  const { repeats } = await redactRunProof(readFileSync(path), { tools: ["read"] });
  expect(repeats).toEqual([{ text: lines[0], whole: false, from: 3, places: [4], count: 1 }]);
});

test("a long redaction still finds a copied passage, and says that it sampled", async () => {
  ownHome();
  const words = (from, count) => Array.from({ length: count }, (_, i) => `item${from + i}`).join(" ");
  const path = await sealed(call("a", "read", {}, words(1000, 300_000)), say("user", words(250_000, 200)));
  const { repeats, repeatsPartial } = await redactRunProof(readFileSync(path), { tools: ["read"] });
  expect([repeatsPartial, [...new Set(repeats.flatMap(({ places }) => places))]]).toEqual([true, [4]]);
});

test("what is signed in the clear is pointed out, even after --all", async () => {
  ownHome();
  const usual = await sealed(call("a", "find_customer", { hint: "find_customer" }, "ok"));
  expect(redact(usual, "--all").stderr).not.toContain("remains");
  const path = await sealed(call("a", "pay_acct_99812345", { to: "pay_acct_99812345" }, "ok"));
  const { stderr } = redact(path, "--all", "--match", "99812345", "--match", "absent");
  expect(stderr).toContain("remains in an event's tool (in the clear)");
  expect(stderr).toContain("a pattern matches tool, which is in the clear");
  expect(stderr).toContain("nothing matches /absent/");
});

test("a mistake, a failing proof or a preview writes nothing", async () => {
  ownHome();
  const path = await sample();
  const cases = [
    [[path], 2, "say what to withhold"],
    [[path, "--tool", "Lookup"], 2, "Its tools: lookup, run_command"],
    [[path, "--event", "99"], 2, "no event 99"],
    [[path, "--match", "("], 2, "Invalid regular expression"],
    [[fixture("proofs/content-changed.json"), "--all"], 1, "fails verification"],
    [[path, "--event", "5", "--preview"], 0, "$ cat .env"],
  ];
  for (const [args, expected, message] of cases) {
    const { status, stdout, stderr, out } = redact(...args);
    expect([status, stdout + stderr, existsSync(out)]).toEqual([expected, expect.stringContaining(message), false]);
  }
  expect(run("runproof", ["redact", "--all", "--out", path, path]).stderr).toContain("never overwritten");
});

test("any layout, redacted twice in any way, verifies and keeps its anchors", async () => {
  ownHome();
  const names = ["indented-bom-crlf", "one-line-sorted", "anchor-of-unknown-kind", "withheld", "running"];
  const selection = fc.record({ events: fc.integer({ min: 1, max: 3 }).map((n) => [[n, n]]), outputs: fc.boolean() });
  const property = fc.asyncProperty(fc.constantFrom(...names), selection, selection, async (name, first, second) => {
    const [once, twice] = ["1", "2"].map((file) => join(scratch(), file));
    const original = readFileSync(fixture("proofs", `${name}.json`));
    await redactRunProof(original, { ...first, out: once });
    const { withheld } = await redactRunProof(readFileSync(once), { ...second, out: twice });
    const [before, after] = await Promise.all([original, readFileSync(twice)].map((bytes) => verifyRunProof(bytes)));
    expect([after.intact, after.proof.anchors]).toEqual([true, before.proof.anchors]);
    expect(after.proof.withheld.events).toBe(withheld.events + withheld.before);
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

const stringsIn = (value) =>
  typeof value === "string" ? [value] : typeof value === "object" ? Object.values(value ?? {}).flatMap(stringsIn) : [];

/** Content may mention what is meant to be in the clear: these names and ids. */
const PUBLIC = ["tool", "call_id", "parent_call_id", "model", "node", "step", "status", "type", "role", "op"];

async function expectNothingLeft(log) {
  const [whole, out] = ["whole", "shared"].map((name) => join(scratch(), name));
  await importLog(log, { out: whole });
  const { trace, outputs } = await intactProof(whole);
  await redactRunProof(readFileSync(whole), { all: true, out });
  expect((await verifyRunProof(readFileSync(out), { allowWithheld: true })).errors).toEqual([]);
  const shared = readProof(out);
  const { project, runtime, agent_id, status, ...header } = shared.header;
  const names = [project, runtime, agent_id, status, ...trace.flatMap((event) => PUBLIC.map((name) => event[name]))];
  const left = [...new Set(stringsIn({ ...shared, header }))].filter((text) => !names.includes(text));
  const secrets = new Set(stringsIn([trace.map(({ content }) => content), outputs]));
  const isTime = (text) => !Number.isNaN(Date.parse(text));
  const text = left.join("\n");
  expect([...secrets].filter((one) => one.length > 8 && !isTime(one) && text.includes(one))).toEqual([]);
  expect(names.filter((name) => /\/(home|Users)\/|-(home|Users)-|\n/.test(name))).toEqual([]);
  expect([shared.trace.filter((event) => "content" in event), shared.outputs]).toEqual([[], null]);
}

const leavesNothing = (logs) =>
  test.each(logs.map((path) => [basename(path), path]))("--all leaves nothing of %s", async (_, path) => {
    ownHome();
    await expectNothingLeft(path);
  });

leavesNothing(readdirSync(fixture("logs")).map((name) => fixture("logs", name)));

describeOutside("other people's files", () => {
  if (!outside) return;
  leavesNothing(outsideLogs().flatMap(({ path }) => (path.includes("sessions/") ? path : [])));

  test("a Substr8 proof is refused", () => {
    const { status, stderr, out } = redact(join(outside, "vectors/proofs/substr8-published.json"), "--all");
    expect([status, stderr, existsSync(out)]).toEqual([1, expect.stringContaining("no salt"), false]);
  });
});

test("withholding commands takes the polls and scripts that hold their text and output", async () => {
  ownHome();
  const path = await sealed(
    call("a", "exec_command", { cmd: "./deploy" }, "Process running with session ID 1"),
    call("b", "write_stdin", { session_id: 1 }, "swordfish"),
    call("c", "write_stdin", { session_id: 1, chars: "swordfish" }, ""),
    call("d", "exec", 'tools.exec_command({ cmd: "login swordfish" })', ""),
    call("e", "read_file", { path: "sum.js" }, "kept"),
  );
  const copy = readFileSync(redact(path, "--tool", "command").out, "utf8");
  expect([copy.includes("swordfish"), copy.includes("kept")]).toEqual([false, true]);
});

thorough("a proof that is large enough for a second thread gets the same copy and the same warnings", async () => {
  ownHome();
  const { path } = await importLog(writeWorkload(join(scratch(), "log.jsonl"), 7600), { out: scratch(), mask: false });
  const out = join(scratch(), "alone.json");
  const alone = await redactRunProof(readFileSync(path), { tools: ["Bash"], out });
  const threaded = redact(path, "--tool", "Bash", "--json");
  expect(statSync(path).size).toBeGreaterThan(24 * 2 ** 20);
  expect(new Set(alone.repeats.map(({ whole }) => whole))).toEqual(new Set([true, false]));
  expect(JSON.parse(threaded.stdout)).toEqual({ path: threaded.out, ...alone });
  expect(readFileSync(threaded.out).equals(readFileSync(out))).toBe(true);
});
