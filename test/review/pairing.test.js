import { join } from "node:path";
import fc from "fast-check";
import { openReplay } from "runproof";
import { beforeEach, describe, expect, test } from "vitest";
import { inspect } from "../../src/lib/json/canonical.ts";
import { readRun } from "../../src/model/reader.ts";
import { fixture, run, scratch } from "../support/cli.js";
import { ownHome, readProof } from "../support/proofs.js";

describe("an unfinished `npm test`, whose id a later command reuses", () => {
  let [env, file, tests, status] = [];
  const runproof = (...args) => run("runproof", [...args, file], { env });
  const json = (...args) => JSON.parse(runproof(...args).stdout);

  beforeEach(() => {
    env = ownHome();
    file = join(scratch(), "a.runproof.json");
    run("runproof", ["import", fixture("codex-exec-reused-item-id.jsonl"), "--out", file], { env });
    [tests, status] = readProof(file).trace.flatMap(({ type, seq }) => (type === "tool_called" ? seq : []));
  });

  test("has no result in show, verify, or any export", () => {
    const { timeline, summary } = json("show", "--json");
    const commands = timeline.filter(({ action }) => action === "command");
    expect(commands.map(({ text, outcome, result }) => [text, outcome?.exitCode, result])).toEqual([
      ["$ npm test", undefined, "never"],
      ["$ git status", 0, undefined],
    ]);
    expect(summary.lists.commands).toEqual([
      { seq: tests, text: "npm test" },
      { seq: status, text: "git status", status: "ok", exitCode: 0 },
    ]);
    expect(json("verify", "--json").summary.counts).toMatchObject({ calls: 2, unfinished: 1, orphans: 0 });
    expect(runproof("export", "--format", "csv").stdout).toMatch(/npm test",,no result,.*\n.*git status",,ok,0,/s);
    expect(runproof("export", "--format", "markdown").stdout).toMatch(/npm test.* no result .*\n.*git status.* exit 0/);
    const { spans } = json("export", "--format", "otlp").resourceSpans[0].scopeSpans[0];
    const spanOf = (command) => spans.map((span) => JSON.stringify(span)).find((span) => span.includes(command));
    expect(spanOf("npm test")).toContain("no_result");
    expect(spanOf("git status")).toContain("On branch main");
  });

  test("does not pass the gate", () => {
    const { status, stdout } = runproof("gate", "--tests", "npm test");
    expect(stdout).toContain('the recorder ran no check of "npm test"');
    expect(status).toBe(1);
  });

  test("is replayed with no result, and the other command with its own", async () => {
    const [first, second] = readProof(file).trace.filter(({ type }) => type === "tool_called");
    const answer = async ({ tool, content }) => (await openReplay(file)).answer(tool, content.input);
    await expect(answer(first)).rejects.toMatchObject({ code: "NO_RESULT" });
    expect(await answer(second)).toEqual({ status: "ok", output: "On branch main" });
  });

  test("takes no result with it when it is withheld", () => {
    const withheld = (...args) => json("redact", "--preview", "--json", ...args).events.map(({ seq }) => seq);
    expect(withheld("--event", String(tests))).toEqual([tests]);
    expect(withheld("--match", "git status")).toEqual([status, status + 1]);
    expect(withheld("--tool", "command")).toEqual([tests, status, status + 1]);
  });

  test("is the only difference from a run without it, though every call_seq differs", () => {
    const [call, result] = readProof(file).trace.slice(status - 1);
    const lines = [call, result].map(({ type, tool, status, exit_code, content: { input, output } }) =>
      JSON.stringify({ type, call_id: "x", tool, status, exit_code, input, output }),
    );
    const other = join(scratch(), "b.runproof.json");
    run("runproof", ["import", "-", "--out", other], { env, input: `${lines.join("\n")}\n` });
    const { differences } = json("diff", "--json", other);
    expect(differences.filter(({ label }) => label === call.tool)).toMatchObject([{ change: "added", b: tests }]);
  });
});

/** What the model makes of these events, which are numbered from 1. */
function read(events) {
  const typed = [];
  const listen = readRun((event) => typed.push(event));
  for (const [index, { content = {}, ...clear }] of events.entries()) {
    const json = inspect({ ...clear, content });
    listen({ seq: index + 1, type: clear.type, timestamp: "", json, content: json.get("content"), withheld: false });
  }
  return typed;
}

const called = (call_id, more) => ({ type: "tool_called", call_id, tool: "t", ...more });
const answered = (call_id, more) => ({ type: "tool_result", call_id, tool: "t", status: "ok", ...more });
const callsOfResults = (events) =>
  read(events).flatMap(({ type, call }) => (type === "tool_result" ? [call?.seq] : []));

test("with reused, missing and out-of-order ids, every result gets its true call or none", () => {
  const id = fc.constantFrom("a", "b", 1, "1", null, undefined);
  const move = fc.record({ kind: fc.constantFrom("call", "call", "result", "result", "stray"), id, pick: fc.nat() });
  fc.assert(
    fc.property(fc.array(move, { maxLength: 60, size: "max" }), (moves) => {
      const [events, open, truth] = [[], [], []];
      for (const { kind, id, pick } of moves) {
        if (kind === "call") open.push({ id, seq: events.push(called(id)) });
        else if (kind === "result" && open.length > 0) {
          const [call] = open.splice(pick % open.length, 1);
          events.push(answered(call.id, { call_seq: call.seq }));
          truth.push(call.seq);
        } else {
          // It names an answered call, another type of event, or a later one.
          const call_seq = 1 + (pick % (events.length + 3));
          if (open.some(({ seq }) => seq === call_seq)) continue;
          events.push(answered(id, { call_seq }));
          truth.push(undefined);
        }
      }
      expect(callsOfResults(events)).toEqual(truth);
    }),
    { seed: 11, numRuns: 300 },
  );
});

test("without call_seq, a result answers the oldest open call with its id, and of its tool", () => {
  const calls = [called("a", { tool: "u" }), called("a"), called("a"), called(1)];
  const results = [answered("a", { status: "orphan" }), answered("1"), answered("a", { call_seq: 2 })];
  expect(callsOfResults([...calls, ...results, answered("a"), answered("a"), answered("a")])).toEqual([
    ...[undefined, undefined, 2],
    ...[3, 1, undefined],
  ]);
});

test("once an open call has been forgotten, its result is not given to a later call with its id", () => {
  const crowd = Array.from({ length: 50_000 }, (_, index) => called(index));
  const events = [called("a"), ...crowd, called("a")];
  const results = [answered("a"), answered("a", { call_seq: 1 }), answered("a", { call_seq: events.length })];
  expect(callsOfResults([...events, ...results])).toEqual([undefined, undefined, events.length]);
});

test("a reused parent_call_id means the latest call, and a node's end is paired by its node and step", () => {
  const child = called("c", { parent_call_id: "a" });
  const children = read([called("a"), child, called("a"), child, called("d", { parent_call_id: "c" })]);
  expect(children.map(({ parent }) => parent?.seq)).toEqual([undefined, 1, undefined, 3, 4]);
  expect(children.map(({ depth }) => depth)).toEqual([0, 1, 0, 1, 2]);

  const visits = [
    { node: "x", step: "1" },
    { node: "y", step: "1" },
    { node: "x", step: "2" },
  ];
  const starts = visits.map((visit) => ({ type: "node_started", ...visit }));
  const ends = [...visits, visits[0]].map((visit) => ({ type: "node_ended", ...visit }));
  const ended = read([...starts, ...ends]).slice(starts.length);
  expect(ended.map(({ start }) => start)).toEqual([1, 2, 3, undefined]);
});
