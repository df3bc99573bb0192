// How many secrets masking catches, and how often it masks ordinary code. Everything goes through `runproof import`.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { appendFileSync, mkdtempSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { table } from "./table.js";

const inCheckout = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

/** Imports one run of these commands and outputs, with no secret in the environment. */
function imported(calls, folder) {
  const home = mkdtempSync(join(folder, "masking-"));
  const [log, proof] = [join(home, "log.jsonl"), join(home, "proof.json")];
  let count = 0;
  for (const { command, output } of calls) {
    const call_id = String(count++);
    const called = { type: "tool_called", call_id, tool: "run_command", input: { command } };
    const result = { type: "tool_result", call_id, output, exit_code: 0 };
    appendFileSync(log, `${JSON.stringify(called)}\n${JSON.stringify(result)}\n`);
  }
  const argv = [inCheckout("dist/runproof.js"), "import", log, "--out", proof];
  const { status, stderr } = spawnSync(process.execPath, argv, { env: { HOME: home }, encoding: "utf8" });
  if (status !== 0) throw new Error(`import exited ${status}\n${stderr}`);
  return { proof, masks: Number(/([\d,]+) secrets? masked/.exec(stderr)[1].replaceAll(",", "")) };
}

const MARKER = /\[masked:([\w-]+)\]/g;
/** A secret has leaked if this many of its characters in a row are left. */
const PIECE = 6;

function leaks({ secret, command, output }, sealed) {
  const around = `${command}\n${output}`.replaceAll(secret, "\n");
  const starts = Array.from({ length: Math.max(1, secret.length - PIECE + 1) }, (_, at) => at);
  return starts
    .map((at) => secret.slice(at, at + PIECE))
    .some((piece) => sealed.includes(piece) && !around.includes(piece));
}

/** The rows, each a `secret` in a `command` or its `output`, whose secret reaches the proof. */
export function leaked(rows, folder) {
  const { trace } = JSON.parse(readFileSync(imported(rows, folder).proof, "utf8"));
  const [calls, results] = ["tool_called", "tool_result"].map((type) => trace.filter((event) => event.type === type));
  return rows.filter((row, i) => {
    const sealed = `${calls[i].content.input.command}\n${results[i].content.output}`;
    return leaks(row, sealed.replace(MARKER, "\n"));
  });
}

export const readRows = (path = inCheckout("test/fixtures/secrets.jsonl")) =>
  readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

function listed(folder, { secrets }) {
  const rows = readRows(secrets);
  const missed = leaked(rows, folder);
  const names = new Set(missed.map(({ name }) => `- Missed: ${name}`));
  return [`Listed secrets: ${rows.length - missed.length} of ${rows.length} masked.`, ...names].join("\n");
}

const PLAIN = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
const ALPHABETS = {
  "Letters and digits": PLAIN,
  Hex: "0123456789abcdef",
  Base64: `${PLAIN}+/`,
  "With `!@#$%^&*`": `${PLAIN}!@#$%^&*`,
  "With 27 marks": `${PLAIN}!#$%&()*+,-./:;<=>?@[]^_{}~`,
};

const printed = (output) => ({ command: "cat settings", output: `${output}\n` });
const FORMS = {
  "`NAME=…`": (password) => printed(`PORT=3000\nDB_PASSWORD=${password}`),
  "`export NAME='…'`": (password) => ({ command: `export DB_PASSWORD='${password}'`, output: "" }),
  YAML: (password) => printed(`db:\n  password: ${password}`),
  JSON: (password) => printed(JSON.stringify({ user: "app", password }, null, 2)),
  "Source code": (password) => printed(`const dbPassword = "${password}";`),
  "`--password '…'`": (password) => ({ command: `login --password '${password}' --verbose`, output: "" }),
  "Database URL": (password) => printed(`DATABASE_URL=postgres://app:${password}@db:5432/shop`),
};
const PASSWORDS = 1000;

/** From 12 to 32 characters. The same seed gives the same password. */
function password(alphabet, seed) {
  const [first, ...bytes] = createHash("sha512").update(seed).digest();
  const characters = bytes.slice(0, 12 + (first % 21)).map((byte) => alphabet[byte % alphabet.length]);
  return characters.join("");
}

function generated(folder, { seed }) {
  const recall = (form, alphabet) => {
    const secrets = Array.from({ length: PASSWORDS }, (_, i) => password(alphabet, `${seed} ${form} ${i}`));
    const rows = secrets.map((secret) => ({ secret, ...FORMS[form](secret) }));
    return `${(100 - (100 * leaked(rows, folder).length) / PASSWORDS).toFixed(1)}%`;
  };
  return table([
    ["Generated passwords", ...Object.keys(ALPHABETS)],
    ...Object.keys(FORMS).map((form) => [form, ...Object.values(ALPHABETS).map((alphabet) => recall(form, alphabet))]),
  ]);
}

const SOURCE = /\.(?:[cm]?[jt]s|py|go|rs|rb|java|[ch])$/;
/** Larger files are mostly bundles and tables, which no one reads. */
const MAX_BYTES = 200_000;

const TEST_FILE = /\b(?:tests?|spec)\b|_test\./;
const COMMENT = /^\s*(?:\/?\*|\/\/|#|>>>)/;

/** Tells masks apart by their markers and places. */
function sortedMasks(proof) {
  const counts = { repeats: 0, examples: 0, others: 0 };
  let isTest = false;
  for (const { type, content, masked } of JSON.parse(readFileSync(proof, "utf8")).trace) {
    if (type === "tool_called") isTest = TEST_FILE.test(content.input.command);
    if (type !== "tool_result" || !masked) continue;
    for (const line of content.output.split("\n")) {
      for (const [, kind] of line.matchAll(MARKER)) {
        if (kind === "known-secret") counts.repeats++;
        else if (isTest || COMMENT.test(line)) counts.examples++;
        else counts.others++;
      }
    }
  }
  return counts;
}

function ordinary(folder, { code = inCheckout("node_modules") }) {
  let lines = 0;
  function* files() {
    for (const name of readdirSync(code, { recursive: true }).filter((name) => SOURCE.test(name))) {
      const stats = statSync(join(code, name), { throwIfNoEntry: false });
      if (!stats?.isFile() || stats.size > MAX_BYTES) continue;
      const output = readFileSync(join(code, name), "utf8");
      lines += output.split("\n").length - 1;
      yield { command: `cat ${name}`, output };
    }
  }
  const { proof, masks } = imported(files(), folder);
  const rate = (count) => `${count}, or ${((100_000 * count) / lines).toFixed(1)} in 100,000`;
  const { repeats, examples, others } = sortedMasks(proof);
  return [
    `Masks in ${lines.toLocaleString("en")} lines of ordinary code: ${rate(masks)}.`,
    `- Repeats of a value that was masked before: ${rate(repeats)}.`,
    `- Examples in comments and tests: ${rate(examples)}.`,
    `- All others: ${rate(others)}.`,
  ].join("\n");
}

export const masking = (folder, options) =>
  [listed, generated, ordinary].map((report) => report(folder, options)).join("\n\n");
