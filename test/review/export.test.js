import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { marked } from "marked";
import { exportRunProof, importLog } from "runproof";
import { expect, test } from "vitest";
import { fixture, run, scratch } from "../support/cli.js";
import { outsideLogs } from "../support/logs.js";
import { describeOutside, outside } from "../support/needs.js";
import { ownHome, proofOf, readProof } from "../support/proofs.js";

const FORMATS = ["csv", "markdown", "otlp"];
const exportOf = async (proof, format) => String(await buffer(exportRunProof(proof, format)));
const rowsOf = (csv) => parse(csv, { bom: true, columns: true });
const spansOf = (otlp) =>
  otlp
    .trimEnd()
    .split("\n")
    .flatMap((line) => JSON.parse(line).resourceSpans[0].scopeSpans[0].spans);

test.each(FORMATS)("%s carries the verdict and the hash, and is never made of a proof that fails", (format) => {
  const exported = (name, ...flags) =>
    run("runproof", ["export", "--format", format, ...flags, fixture("proofs", `${name}.json`)]);
  const { stdout, status } = exported("withheld");
  expect([status, stdout]).toEqual([0, expect.stringContaining("unproven (the signer is not checked")]);
  expect(stdout).toContain(readProof(fixture("proofs/withheld.json")).commitments.proof_hash);
  const out = join(scratch(), "export");
  expect(exported("outputs-changed")).toMatchObject({ status: 1, stdout: "" });
  expect([exported("outputs-changed", "--out", out).status, existsSync(out)]).toEqual([1, false]);
  expect([exported("withheld", "--out", out).status, readFileSync(out, "utf8")]).toEqual([0, stdout]);
  expect(exported("withheld", "--out", out).status).toBe(2);
});

test("CSV cells are whole, inert and within Excel's limit", async () => {
  ownHome();
  const formulas = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "＝1"];
  const plain = ['a,"b"\r\nc\td', "é 漢 🙂"];
  const texts = [...formulas, ...plain, "\u001b[2J\r\u202e\u0000", "🙂".repeat(20_000), "\u0001".repeat(10_000)];
  const { text } = await proofOf(async (recording) => {
    for (const one of texts) await recording.tool("=tool", () => one)();
  });
  const csv = await exportOf(text, "csv");
  const calls = rowsOf(csv).filter(({ type }) => type === "tool_called");
  expect([csv[0], calls[0].name, calls[0].status]).toEqual(["\ufeff", "'=tool", "ok"]);
  expect(calls.map(({ output }) => output)).toEqual([
    ...formulas.map((formula) => `'${formula}`),
    ...plain,
    "\\u{1b}[2J\\r\\u{202e}\\u{0}",
    expect.stringMatching(/🙂… \[cut: 40,000 characters in all\]$/u),
    expect.stringContaining("[cut: 10,000"),
  ]);
  expect(Math.max(...calls.map(({ output }) => output.length))).toBeLessThan(32_768);
});

test("no CSV cell is a formula, whether a spreadsheet splits on commas or on semicolons", async () => {
  ownHome();
  const pieces = fc.constantFrom(";", ",", '"', "\n", "\r\n", " ", "\t", "=1", "-1", "+1", "@a", "x");
  const texts = fc.sample(fc.string({ unit: pieces, maxLength: 6 }), { seed: 1, numRuns: 500 });
  const { text } = await proofOf(async (recording) => {
    for (const one of texts) await recording.tool("t", () => one)();
  });
  const csv = await exportOf(text, "csv");
  const cells = [...parse(csv, { bom: true }).flat(), ...csv.replaceAll('"', "").split(/[;\n]/)];
  expect(cells.filter((cell) => /^\s*[=+@-]/.test(cell))).toEqual([]);
  expect(rowsOf(csv).flatMap(({ name, output }) => (name === "t" ? output.replaceAll("'", "") : []))).toEqual(texts);
});

const HOSTILE = [
  ...["|", "\\", "`", "``", "\n", "\r", " ", "# ", "- ", "*", "_", "~~", "$", "<b>", "</details>", "<!--", "&lt;", "x"],
  ...["[a](b)", "![a](b)", "https://example.org", "www.example.org", "a@example.org", "@octocat", "#12", "\u001b"],
];

const summaryOf = async (text, calls = 1) => {
  const made = await proofOf(
    async (recording) => {
      const command = recording.tool("run_command", () => Promise.reject(new Error(text)));
      const write = recording.tool("write_file", () => "done");
      for (let i = 0; i < calls; i++) {
        await command({ command: text }).catch(() => {});
        await write({ path: i + text, content: "" });
      }
      return { summary: text };
    },
    { agentId: text },
  );
  return exportOf(made.text, "markdown");
};

test("hostile text adds no row, link, mention or markup to the summary", async () => {
  ownHome();
  const outsideCode = (markdown) => marked.parse(markdown).replace(/<code>.*?<\/code>/g, "");
  const tagsOf = (markdown) => outsideCode(markdown).match(/<[^>]*>/g);
  const expected = tagsOf(await summaryOf("plain"));
  const hostile = fc.array(fc.constantFrom(...HOSTILE), { minLength: 1, maxLength: 8 });
  const property = fc.asyncProperty(hostile, async (parts) => {
    const markdown = await summaryOf(`${parts.join("")}z`);
    expect(tagsOf(markdown)).toEqual(expected);
    expect(outsideCode(markdown)).not.toMatch(/@|[^&]#\d/);
    expect(outsideCode(markdown)).toContain("<td>✗ failed</td>");
  });
  await fc.assert(property, { seed: 1, numRuns: 80 });
});

test("the summary of a long, awkward run fits in a comment", async () => {
  ownHome();
  const markdown = await summaryOf("`|\u2060".repeat(500), 200);
  expect([markdown.length < 65_536, markdown]).toEqual([
    true,
    expect.stringMatching(/Commands \(the last \d+ of 200\)/),
  ]);
});

/** Each call with its parent, and the results. A span needs an id that is text, and has no inner calls or orphans. */
function callsOf({ trace }) {
  const of = (type) => trace.filter((event) => event.type === type && event.status !== "orphan");
  const known = new Set(of("tool_called").map(({ call_id }) => call_id));
  return {
    calls: of("tool_called").map(({ call_id, tool, content, parent_call_id: parent }) => [
      String(call_id),
      tool,
      content.input,
      known.has(parent) ? String(parent) : null,
    ]),
    results: of("tool_result").map(({ call_id, status, exit_code, content }) => [
      String(call_id),
      [status, exit_code],
      content.output,
    ]),
  };
}

async function expectRoundTrip(log) {
  const [first, trace, second] = ["first", "trace", "second"].map((name) => join(scratch(), name));
  await importLog(log, { out: first });
  const otlp = await exportOf(readFileSync(first), "otlp");
  const spans = spansOf(otlp);
  const ids = new Set(spans.map(({ spanId }) => spanId));
  expect(ids.size).toBe(spans.length);
  expect(spans.filter(({ traceId, spanId }) => !/^[0-9a-f]{32} [0-9a-f]{16}$/.test(`${traceId} ${spanId}`))).toEqual(
    [],
  );
  expect(spans.filter(({ parentSpanId }) => !ids.has(parentSpanId))).toMatchObject([{ parentSpanId: "" }]);
  writeFileSync(trace, otlp);
  await importLog(trace, { out: second, mask: false });
  const [before, after] = [first, second].map((path) => callsOf(readProof(path)));
  const sorted = (list) => list.map((item) => JSON.stringify(item)).sort();
  if (before.calls.some(([id]) => id === "null")) return expect(after.calls.length).toBe(before.calls.length);
  expect(sorted(after.calls)).toEqual(sorted(before.calls));
  expect(sorted(after.results.filter(([, , output]) => output !== "no_result"))).toEqual(sorted(before.results));
}

const readsBack = (logs) =>
  test.each(logs.map((path) => [basename(path), path]))(
    "the trace of %s reads back as the same calls",
    async (_, path) => {
      ownHome();
      await expectRoundTrip(path);
    },
  );

readsBack(readdirSync(fixture("logs")).map((name) => fixture("logs", name)));

test("a long trace is several requests, each with the verdict", async () => {
  ownHome();
  const { text } = await proofOf(async (recording) => {
    for (let i = 0; i < 30; i++) await recording.tool("read", () => "word ".repeat(20_000))();
  });
  const otlp = await exportOf(text, "otlp");
  const resources = otlp.match(/.+/g).map((line) => JSON.parse(line).resourceSpans[0].resource.attributes[1]);
  expect(resources).toEqual(Array(3).fill({ key: "runproof.verdict", value: { stringValue: "verified" } }));
  expect(spansOf(otlp).filter(({ name }) => name === "execute_tool read")).toHaveLength(30);
});

describeOutside("other people's files", () => {
  if (!outside) return;
  readsBack(outsideLogs().flatMap(({ path }) => (path.includes("sessions/") ? path : [])));

  test.each(FORMATS)("a Substr8 proof exports as %s", async (format) => {
    ownHome();
    const path = join(outside, "vectors/proofs/substr8-published.json");
    const text = await exportOf(readFileSync(path), format);
    expect(text).toContain(readProof(path).commitments.proof_hash);
    if (format === "otlp") for (const { spanId } of spansOf(text)) expect(spanId).toMatch(/^[0-9a-f]{16}$/);
  });
});
