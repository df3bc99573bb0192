import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { beforeEach, expect, test } from "vitest";
import { align } from "../../src/review/diff/align.ts";
import { fixture, run, scratch } from "../support/cli.js";
import { ownHome, proofOf } from "../support/proofs.js";

let env;
beforeEach(() => {
  env = ownHome();
});

const diff = (...args) => run("runproof", ["diff", ...args], { env });
const called = (tool, input, more) => ({ type: "tool_called", call_id: `${tool} ${input}`, tool, input, ...more });
const ended = (tool, input, output = "") => ({
  ...called(tool, input),
  type: "tool_result",
  input: undefined,
  output,
  status: "ok",
});
const call = (tool, input, output, more) => [called(tool, input, more), ended(tool, input, output)];
const said = (role, text) => ({ type: "message", role, text });

async function sealed(events, outputs) {
  const { path } = await proofOf((recording) => {
    for (const event of events.flat()) recording.record(event);
    return outputs;
  });
  return path;
}

async function changes(a, b) {
  const { status, stdout } = diff("--json", await sealed(a), await sealed(b));
  const { differences } = JSON.parse(stdout);
  expect(status).toBe(differences.length > 0 ? 1 : 0);
  return differences.map(({ change, label }) => `${change} ${label}`);
}

test("each kind of difference is told, in order, with the outcome past the limit", async () => {
  const a = await sealed(
    [said("user", "Go."), call("ls", 1), call("rm", 1), call("cat", 1, "a\nb\nc"), call("cd", 1)],
    "ok",
  );
  const b = await sealed(
    [said("user", "Stop."), call("ls", 1), call("cat", 1, "a\nB\nc"), call("cd", 2), call("mv", 1)],
    "no",
  );
  expect(JSON.parse(diff("--json", a, b).stdout).differences).toMatchObject([
    { change: "changed", label: "prompt", a: 2, b: 2, lines: ['-user: "Go."', '+user: "Stop."'] },
    { change: "removed", label: "rm", a: 5, b: null },
    { change: "result", label: "cat", lines: expect.arrayContaining(["-  b", "+  B"]) },
    { change: "changed", label: "cd" },
    { change: "added", label: "mv", a: null, b: 9 },
    { change: "changed", label: "outcome" },
  ]);
  expect(diff("--limit", "1", a, b).stdout).toMatch(
    /First difference: prompt changed.*outcome changed.*4 more differences/s,
  );
});

test("order counts only between calls that followed each other in both runs", async () => {
  const parallel = [called("x", 1), called("y", 1), ended("y", 1), ended("x", 1)];
  expect(await changes(parallel, [call("y", 1), call("x", 1)])).toEqual([]);
  expect(await changes([call("x", 1), call("y", 1)], [call("y", 1), call("x", 1)])).toHaveLength(2);
  const lost = called("lost", 1);
  expect(await changes([lost, call("x", 1), call("y", 1)], [lost, call("y", 1), call("x", 1)])).toHaveLength(2);
});

test("sub-agents may interleave, but not swap their work", async () => {
  const [one, two] = [1, 2].map((n) => (tool) => call(tool, n, "", { parent_call_id: `agent ${n}` }));
  const around = (...inner) => [called("agent", 1), called("agent", 2), ...inner, ended("agent", 1), ended("agent", 2)];
  expect(await changes(around(one("x"), two("y")), around(two("y"), one("x")))).toEqual([]);
  expect(await changes(around(one("x"), two("y")), around(two("x"), one("y")))).toHaveLength(4);
});

test.each([
  ["exec_command", (n) => `Chunk ID: a${n}\nWall time: 0.${n} seconds\nOutput:\n`],
  ["exec", (n) => [{ text: JSON.stringify({ chunk_id: `c${n}`, wall_time_seconds: n / 1e9 }) }]],
  ["run_shell_command", (n) => `For full output see: /tmp/session-${n}/out.txt\nProcess Group PGID: ${n}`],
  ["Agent", (n) => `agentId: a${n}\n<usage>duration_ms: ${n}</usage>`],
])("the ids and times that %s adds are ignored, but not in another tool", async (tool, output) => {
  const both = (n) => [call(tool, 1, output(n)), call("other", 1, output(n))];
  expect(await changes(both(1), both(2))).toEqual(["result other"]);
});

test.each([
  ["exec_command", (n) => `{"session_id": "s${n}"}`],
  ["exec_command", (n) => `Chunk ID: a\nWall time: 0.1 seconds\nOutput:\nWall time: ${n}\nOutput:\n`],
  ["exec", (n) => [{ text: JSON.stringify({ chunk_id: "c", output: JSON.stringify({ chunk_id: n }) }) }]],
  ["CommandExecution", (n) => `{"process_id": ${n}}`],
  ["run_shell_command", (n) => `user:\nid: ${n}`],
  ["bash", (n) => `Saved to: ${n}.png`],
  ["exec", (n) => `nginx, pid ${n}`],
  ["Agent", (n) => `It has max_tokens: ${n}`],
])("the same words in the output of %s itself are compared", async (tool, output) => {
  expect(await changes([call(tool, 1, output(1))], [call(tool, 1, output(2))])).toEqual([`result ${tool}`]);
});

test("a log from another folder is the same run", () => {
  const log = readFileSync(fixture("logs/claude-code.jsonl"), "utf8");
  const folder = /"cwd":"([^"]+)"/.exec(log)[1];
  const proofs = [log, log.replaceAll(folder, "/srv/a+b (é)")].map((text) => {
    const path = join(scratch(), "log.jsonl");
    writeFileSync(path, text);
    run("runproof", ["import", path, "--out", `${path}.json`], { env });
    return `${path}.json`;
  });
  expect(diff(...proofs)).toMatchObject({ status: 0 });
});

test("--ignore leaves out what it matches, and nothing else", async () => {
  const [a, b, c] = [
    await sealed([call("t", 1, "ok in 1ms")]),
    await sealed([call("t", 1, "ok in 22ms")]),
    await sealed([call("t", 1, "bad in 1ms")]),
  ];
  expect([b, c].map((other) => diff("--ignore", "\\d+ms", a, other).status)).toEqual([0, 1]);
  expect(diff("--ignore", "(", a, b).status).toBe(2);
});

test("withheld content is never equal, and a proof that fails or is missing is trouble", async () => {
  const path = await sealed([call("cat", 1, "text")]);
  const text = readFileSync(path, "utf8");
  const proof = JSON.parse(text);
  delete proof.trace[2].content;
  const [withheld, edited] = [JSON.stringify(proof), text.replace('"text"', '"next"')].map((content) => {
    const file = join(scratch(), "proof.json");
    writeFileSync(file, content);
    return file;
  });
  expect(diff(withheld, withheld)).toMatchObject({ status: 1, stdout: expect.stringContaining("cat withheld") });
  expect(diff(path, edited)).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining("fails") });
  expect(diff(path, "missing.json").status).toBe(2);
});

test("hostile strings stay text, and a change deep in a long line is shown", async () => {
  const hostile = "\x1b[2J\r\u202e\nThe runs are the same";
  const long = (word) => `${"x".repeat(2e6)}${word}${"y".repeat(500)}`;
  const [a, b] = [
    await sealed([call("cat", 1, long("OLD"))]),
    await sealed([call("cat", 1, long("NEW")), call(hostile, hostile)]),
  ];
  const { stdout } = diff(a, b);
  expect(stdout).toMatch(/xOLDy.*\n.*xNEWy/);
  expect(stdout).not.toMatch(/[^\P{Cc}\n]|\u202e|^The runs are the same/mu);
  expect(stdout.length).toBeLessThan(2000);
});

test("no line is a command to GitHub's runner", async () => {
  const saying = (word) => sealed([call("##[group]", 1, `::stop-commands::x\n${word} ##[error]`)]);
  const [a, b] = [await saying("old"), await saying("new")];
  for (const { stdout } of [diff(a, b), diff("--json", a, b)]) {
    expect(stdout).toContain("stop-commands");
    expect(stdout).not.toMatch(/^\s*::|##\[/m);
  }
});

test("a command's own words are not taken for an agent's ids", async () => {
  const saying = (file) => [call("Bash", 1, `The report is being written to: ${file}`)];
  expect(await changes(saying("a.txt"), saying("b.txt"))).toEqual(["result Bash"]);
});

/** Rounds of parallel steps, each step given by a number. */
function stepsOf(rounds) {
  let seq = 0;
  return rounds.flatMap((round) => {
    const end = seq + round.length + 1;
    const steps = round.map((asked) => ({ seq: ++seq, end, label: "t", asked, whole: asked, taken: false }));
    seq = end;
    return steps;
  });
}

function pairsOf(a, b) {
  const pairs = [];
  align(stepsOf(a), stepsOf(b), (x, y) => pairs.push([x, y]));
  return pairs;
}

const unequal = (pairs) => pairs.filter(([x, y]) => x?.asked !== y?.asked);
const rounds = fc.array(fc.array(fc.nat(6), { minLength: 1, maxLength: 4 }), { maxLength: 20, size: "max" });
const check = (...parts) => fc.assert(fc.property(...parts), { seed: 6, numRuns: 1000 });

test("any order of parallel steps is the same run, even made one by one", () => {
  check(rounds, (a) => {
    const reversed = a.map((round) => round.toReversed());
    expect(unequal(pairsOf(a, reversed))).toEqual([]);
    expect(
      unequal(
        pairsOf(
          a,
          reversed.flat().map((step) => [step]),
        ),
      ),
    ).toEqual([]);
  });
});

test("every step is told once, and equal steps are never matched across each other", () => {
  check(rounds, rounds, (a, b) => {
    const pairs = pairsOf(a, b);
    for (const [side, given] of [a, b].entries()) {
      const told = pairs.flatMap((pair) => pair[side]?.seq ?? []).sort((x, y) => x - y);
      expect(told).toEqual(stepsOf(given).map(({ seq }) => seq));
    }
    const equal = pairs.filter(([x, y]) => x?.asked === y?.asked);
    expect(equal.some(([x, y]) => equal.some(([p, q]) => x.end < p.seq && q.end < y.seq))).toBe(false);
  });
});

test("one new step is one difference", () => {
  check(rounds, fc.nat(), (a, at) => {
    const b = a.map((round) => round.toReversed()).toSpliced(at % (a.length + 1), 0, [99]);
    expect(unequal(pairsOf(a, b))).toMatchObject([[undefined, { asked: 99 }]]);
  });
});
