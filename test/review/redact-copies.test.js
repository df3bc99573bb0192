import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import fc from "fast-check";
import { importLog, redactRunProof, verifyRunProof } from "runproof";
import { beforeEach, expect, test } from "vitest";
import { scale, seed } from "../faults/scale.js";
import { fixture, jsonl, run, scratch } from "../support/cli.js";
import { outsideLogs } from "../support/logs.js";
import { describeOutside, outside } from "../support/needs.js";
import { ownHome, proofOf, readProof } from "../support/proofs.js";
import { thorough } from "../support/thorough.js";

beforeEach(() => void ownHome());

const call = (call_id, tool, input, output, more) => [
  { type: "tool_called", call_id, tool, input, ...more },
  { type: "tool_result", call_id, output },
];
const say = (role, text, parent_call_id) => ({ type: "message", role, text, parent_call_id });

async function imported(log) {
  const out = join(scratch(), "run.json");
  await importLog(log, { out, mask: false });
  return out;
}

function sealed(...records) {
  const log = join(scratch(), "log.jsonl");
  writeFileSync(log, jsonl(records.flat()));
  return imported(log);
}

const only = (place) => (place === "outputs" ? { outputs: true } : { events: [[place, place]] });

/** What goes with one event or the outputs, beyond a call's own result. */
async function copiesOf(path, place) {
  const { events, copies } = await redactRunProof(readFileSync(path), only(place));
  return [...events.filter(({ copy }) => copy).map(({ seq }) => seq), ...(copies.outputs ? ["outputs"] : [])];
}

async function expectTogether(path, ...pairs) {
  for (const [one, other] of pairs) {
    expect(await copiesOf(path, one), `with ${one}`).toContain(other);
    expect(await copiesOf(path, other), `with ${other}`).toContain(one);
  }
}

test("a sub-agent's task and answer, and the last reply, go from either end, however short", async () => {
  const [start, end] = call("a", "Agent", { prompt: "Count them." }, [{ type: "text", text: "Report:\n  42" }]);
  const inside = [say("user", "Task:\nCount them.", "a"), say("assistant", "Hm.", "a"), say("assistant", "42", "a")];
  const path = await sealed(start, inside, end, say("assistant", "Done."));
  await expectTogether(path, [2, 3], [5, 6], [7, "outputs"]);
  expect(await copiesOf(path, 4)).toEqual([]);
});

test("an answer that a notice, a wait or a last call hands on goes from either end", async () => {
  const reply = 'It has "one" line.';
  const path = await sealed(
    call("a", "Agent", { prompt: "Count them." }, "launched"),
    say("assistant", reply, "a"),
    say("system", `<result>${reply}</result>`),
    call("w", "wait_agent", {}, JSON.stringify({ completed: reply })),
    call("b", "Agent", { prompt: "Again." }).slice(0, 1),
    call("c", "complete_task", { result: "Two." }, "submitted", { parent_call_id: "b" }),
    { type: "tool_result", call_id: "b", output: "Result: Two." },
  );
  await expectTogether(path, [4, 5], [4, 7], [9, 11]);
});

test("a notice is no copy for having a common word, or for words that were said after it", async () => {
  const path = await sealed(
    say("system", "Always run the tests."),
    say("user", "run the tests"),
    say("user", "continue"),
    say("system", "Type to continue."),
    call("a", "shell", { command: ["/bin/bash", "-lc", "ls"] }, ""),
    call("b", "shell", { command: ["/bin/bash", "-lc", "pwd"] }, ""),
  );
  const { copies, repeats } = await redactRunProof(readFileSync(path), {
    events: [
      [3, 4],
      [6, 6],
    ],
  });
  expect(copies.events).toBe(0);
  expect(repeats.map(({ text, places }) => [text, ...places])).toEqual([
    ["run the tests", 2],
    ["continue", 5],
  ]);
});

test("the command takes the copies of a real log, says why, and names every whole repeat", async () => {
  const env = ownHome();
  const redact = (...args) => run("runproof", ["redact", ...args], { env });
  const path = await imported(fixture("logs/claude-code.jsonl"));
  const { seq, content } = readProof(path).trace.findLast(({ role }) => role === "assistant");
  expect(redact(path, "--event", `#${seq}`, "--preview").stdout).toContain(
    `the outputs (a copy: the same text as event ${seq})`,
  );
  const out = join(scratch(), "copy.json");
  expect(redact(path, "--event", `#${seq}`, "--out", out).stderr).toContain("the outputs as a built-in copy");
  expect(readFileSync(out, "utf8")).not.toContain(JSON.stringify(content.text));

  const texts = Array.from({ length: 15 }, (_, at) => `note number ${at + 10}`);
  const notes = texts.map((text, at) => call(`n${at}`, "note", { text }, "ok"));
  const { stderr } = redact(
    await sealed(...texts.map((text) => say("user", text)), ...notes),
    "--event",
    "2-16",
    "--preview",
  );
  for (const [at, text] of texts.entries())
    expect(stderr).toContain(`"${text}", withheld in event ${2 + at}, remains in event ${17 + 2 * at}\n`);
});

test("a script and its calls go from either end, and leave other scripts alone", async () => {
  const path = await imported(fixture("logs/codex-code-mode.jsonl"));
  const { trace } = readProof(path);
  const inner = trace.find((event) => event.inner);
  const script = trace.find((event) => event.call_id === inner.parent_call_id);
  const resultOf = ({ seq }) => trace.find((event) => event.call_seq === seq).seq;
  await expectTogether(path, [script.seq, inner.seq], [resultOf(script), resultOf(inner)]);
  expect(await copiesOf(path, inner.seq)).toEqual([script.seq, resultOf(script)]);
});

test("a prompt goes with the run's input, and a result with the states that carry it", async () => {
  const found = { email: "jane@example.org" };
  const { path } = await proofOf(
    async (run) => {
      run.record({ type: "message", role: "user", text: "Refund Jane's order" });
      await run.tool("lookup", () => found)("Jane");
      run.record({ type: "node_started", node: "mail", input: { messages: [JSON.stringify(found)], to: "finance" } });
      run.record({ type: "node_ended", node: "mail", status: "ok", output: { to: "finance" } });
    },
    { input: ["agent", "-p", "Refund Jane's order"] },
  );
  await expectTogether(path, [1, 2], [4, 5]);
  expect(await copiesOf(path, 5)).toEqual([4]);
});

test("what is only said again stays, and is named by a text that each place has", async () => {
  const [first, second] = ["the merger with the northern company", "closes before the first morning of spring"];
  const image = `iVBORw0KGgo${Buffer.from(first + second).toString("base64")}`;
  const path = await sealed(
    call("a", "read", { suite: "integration", flag: "--mode=production" }, `${first} and so on. It ${second}`),
    call("b", "note", { text: first }, "integration tests in production"),
    call("c", "note", { text: second }, [{ type: "image", data: image }]),
    call("d", "show", { url: `data:image/png;base64,${image}` }, "ok"),
  );
  const repeatsOf = async (seq) => {
    const { repeats, copies } = await redactRunProof(readFileSync(path), only(seq));
    expect(copies.events).toBe(0);
    return repeats.map(({ text, places }) => [text, ...places]);
  };
  expect(await repeatsOf(2)).toEqual([
    [first, 4],
    ["closes before the first morning of", 6],
  ]);
  expect([await repeatsOf(7), await repeatsOf(8)]).toEqual([[["[image]", 8]], [["[image]", 7]]]);
});

/** Every string of a value, and of the JSON inside its strings. */
function stringsIn(value) {
  if (typeof value !== "string") {
    const members = Object.entries(value ?? {}).filter(([name]) => name !== "salt" && name !== "type");
    return members.flatMap(([, member]) => stringsIn(member));
  }
  try {
    return [value, ...(/^[[{]/.test(value) ? stringsIn(JSON.parse(value)) : [])];
  } catch {
    return [value];
  }
}

/** Eight bytes or more, and not one plain word. */
const isText = (text) => Buffer.byteLength(text.replace(/["'\\\s]/g, "")) >= 8 && !/^[a-z_-]{0,23}$/i.test(text);

async function expectGoneOrNamed(path, picks) {
  const original = readProof(path);
  const places = [...original.trace.map(({ seq, content }) => [seq, content]), ["outputs", original.outputs]];
  for (const pick of new Set(picks.map((number) => number % places.length))) {
    const [place, value] = places[pick];
    const out = join(scratch(), "copy.json");
    const { repeats } = await redactRunProof(readFileSync(path), { ...only(place), out });
    expect((await verifyRunProof(readFileSync(out))).intact).toBe(true);
    const { trace, outputs } = readProof(out);
    const texts = stringsIn(value).filter(isText);
    const spellings = texts.flatMap((text) => [text, JSON.stringify(text).slice(1, -1)]);
    const holding = [...trace.map(({ seq, content }) => [seq, content]), ["outputs", outputs]]
      .filter(([, left]) => stringsIn(left).some((one) => spellings.some((text) => one.includes(text))))
      .map(([at]) => at);
    const named = repeats.flatMap((repeat) => repeat.places);
    expect(
      holding.filter((at) => !named.includes(at)),
      `after withholding ${place}`,
    ).toEqual([]);
  }
}

thorough("in any run, a withheld text is gone or its place is named", async () => {
  const letters = fc.constantFrom(..."abnu09 \n\t\"'\\/é世🙂{:,\u001b");
  const ascii = (json) => json.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  const spellings = [
    (text) => text,
    (text) => `before${text}after`,
    (text) => JSON.stringify({ text }),
    (text) => ascii(JSON.stringify([JSON.stringify({ text })])),
  ];
  const records = [
    (text) => say("user", text),
    (text) => say("assistant", text),
    (text) => say("system", text),
    (text, id) => call(id, "lookup", { text }, "ok"),
    (text, id) => call(id, "Agent", { prompt: "Go." }, [{ type: "text", text }]),
  ];
  const texts = fc.array(fc.string({ unit: letters, minLength: 8, maxLength: 150, size: "max" }), {
    minLength: 2,
    maxLength: 2,
  });
  const steps = fc.array(fc.tuple(fc.nat(1), fc.constantFrom(...spellings), fc.constantFrom(...records)), {
    minLength: 4,
  });
  const property = fc.asyncProperty(
    texts,
    steps,
    fc.array(fc.nat(), { minLength: 3, maxLength: 3 }),
    async (pool, made, picks) => {
      const path = await sealed(...made.map(([which, spell, record], at) => record(spell(pool[which]), `c${at}`)));
      await expectGoneOrNamed(path, picks);
    },
  );
  await fc.assert(property, { seed, numRuns: scale(30, 600) });
});

const goneOrNamedIn = (logs) =>
  test.each(logs.map((path) => [basename(path), path]))("a withheld text of %s is gone or named", async (_, log) => {
    const picks = fc.sample(fc.nat(), { seed, numRuns: scale(3, 40) });
    await expectGoneOrNamed(await imported(log), picks);
  });

goneOrNamedIn(readdirSync(fixture("logs")).map((name) => fixture("logs", name)));

describeOutside("other people's logs", () => {
  if (outside) goneOrNamedIn(outsideLogs().flatMap(({ path }) => (path.includes("sessions/public") ? path : [])));
});
