// Each parser against a judge that shares no code with it. The JSON scanner and the canonical form have their own
// properties in test/json/canonical.test.js, which `npm run faults` runs too.
import { execFileSync, spawnSync } from "node:child_process";
import { generateKeyPairSync, sign } from "node:crypto";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { importLog, UsageError, verifyReceipts, verifyRunProof } from "runproof";
import { expect, test } from "vitest";
import { commandOf, scriptIn, wordsOf } from "../../src/agents/shell-words.ts";
import { toTime } from "../../src/format/time.ts";
import {
  formatCheckpoint,
  formatNote,
  formatNoteKey,
  noteKeyOf,
  openNote,
  parseCheckpoint,
} from "../../src/format/tlog/note.ts";
import { parseStrictly } from "../../src/lib/json/json.ts";
import { Lines } from "../../src/lib/json/lines.ts";
import { ValueEnd } from "../../src/lib/json/value-end.ts";
import { isKnown } from "../../src/model/shell/program.ts";
import { readShell } from "../../src/model/shell/read.ts";
import { pythonJson } from "../../src/verify/substr8/python-json.ts";
import { formatTrustLine, parseTrust } from "../../src/verify/trust.ts";
import { fixture, KEY, scratch } from "../support/cli.js";
import { seeded } from "../support/edits.js";
import { describeIf } from "../support/needs.js";
import { ownHome, VECTOR_SIGNER } from "../support/proofs.js";
import { inPieces, record, substance } from "../support/receipts.js";
import { mutator } from "./mutate.js";
import { scale, seed } from "./scale.js";

const CASES = scale(200, 10_000);
const LOGS = scale(12, 600);
const settings = { timeout: scale(240_000, 900_000) };
const cases = (what, count = CASES) => `${what} (${count} cases, RUNPROOF_SEED=${seed})`;
const check = (...parts) => fc.assert(fc.property(...parts), { seed, numRuns: CASES });
const checkAsync = (...parts) => fc.assert(fc.asyncProperty(...parts), { seed, numRuns: CASES });
const sample = (arbitrary) => fc.sample(arbitrary, { seed, numRuns: CASES });
const textsOf = (pieces, maxLength) => fc.string({ unit: fc.constantFrom(...pieces), maxLength, size: "max" });

/** The text with a few characters dropped, put in, or both. */
const damaged = (text, pieces) =>
  fc
    .tuple(fc.nat(text.length), fc.nat(2), textsOf(pieces, 2))
    .map(([at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut));

test(cases("lines are those of `split`, however the bytes arrive"), settings, () =>
  check(textsOf(["\n", "\n", "\r", "\u2028", "\0", "é", "a"], 30), fc.integer({ min: 1, max: 9 }), (text, size) => {
    const found = [];
    const lines = new Lines({ line: (bytes) => found.push(Buffer.from(bytes).toString()) });
    for (const piece of inPieces(Buffer.from(text), () => size)) lines.push(piece);
    lines.end();
    expect(found).toEqual(text === "" ? [] : text.replace(/\n$/, "").split("\n"));
  }),
);

test(cases("a value's end is found in the piece that holds it"), settings, () => {
  const values = fc.oneof(fc.array(fc.jsonValue({ maxDepth: 3 })), textsOf([...'"\\[]{}é'], 9));
  check(values, fc.integer({ min: 1, max: 9 }), (value, size) => {
    const bytes = Buffer.from(JSON.stringify(value));
    const end = new ValueEnd();
    const pieces = [...inPieces(Buffer.concat([bytes, Buffer.from(',["more"]')]), () => size)];
    expect(pieces.findIndex((piece) => end.reachedIn(piece))).toBe(Math.floor((bytes.length - 1) / size));
  });
});

test(cases("a time is the instant that its fields name, and one with a field out of range is none"), settings, () => {
  const upTo = (max) => fc.integer({ min: 0, max });
  const two = (number) => String(number).padStart(2, "0");
  const zones = Object.entries({ "": 0, Z: 0, z: 0, "+05:30": 330, "-0800": -480, "+02": 120 });
  const day = fc.oneof(upTo(32), fc.constantFrom(29, 30, 31));
  const fields = fc.tuple(fc.integer({ min: 1896, max: 2104 }), upTo(13), day, upTo(23), upTo(60), upTo(59));
  const fraction = fc.constantFrom("", ".5", ".123", ".123", ".123999", ".000000001");
  check(fields, fc.constantFrom("T", " "), fraction, fc.constantFrom(...zones), (parts, gap, rest, [zone, east]) => {
    const [year, month, ...others] = parts;
    const text = `${parts.slice(0, 3).map(two).join("-")}${gap}${parts.slice(3).map(two).join(":")}`;
    const local = new Date(Date.UTC(year, month - 1, ...others, Math.floor(Number(`0${rest}`) * 1000)));
    const exists = local.toJSON().startsWith(text.replace(" ", "T"));
    expect(toTime(text + rest + zone)).toBe(exists ? new Date(local - east * 60_000).toJSON() : undefined);
  });
});

function ledgerKey() {
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const key = noteKeyOf("ledger.test/log", Buffer.from(publicKey.export({ format: "jwk" }).x, "base64url"));
  return { key, sign: (text) => formatNote(text, key, sign(null, Buffer.from(text), privateKey)) };
}

test(cases("a damaged note or checkpoint never gives other than what was signed"), settings, async () => {
  const { key, sign } = ledgerKey();
  const checkpoint = { origin: key.name, size: 1024, root: "5a".repeat(32) };
  const text = formatCheckpoint(checkpoint);
  const note = sign(text);
  expect([(await openNote(note, [key])).text, parseCheckpoint(note)]).toEqual([text, checkpoint]);
  await checkAsync(damaged(note, [..."\n\r\0 —=+/-_0AQgé", "\ud800"]), async (changed) => {
    expect((await openNote(changed, [key])).status === "verified").toBe(changed === note);
    const read = parseCheckpoint(changed);
    const [origin, size, root] = changed.split("\n");
    if (read)
      expect([read.origin, `${read.size}`, Buffer.from(read.root, "hex").toString("base64")]).toEqual([
        origin,
        size,
        root,
      ]);
  });
});

test(cases("a damaged trust file is refused by line, or gives each line's role and key"), settings, () => {
  const entries = [
    { role: "signer", key: VECTOR_SIGNER, name: "build server" },
    { role: "revoked", key: `ed25519:${"ab".repeat(32)}`, name: "" },
    { role: "ledger", key: formatNoteKey(ledgerKey().key), name: "ours" },
  ];
  const text = `# Keys\n${entries.map(formatTrustLine).join("\n")}\n`;
  expect(parseTrust(text)).toEqual(entries);
  check(damaged(text, [..."\n\r\t\0 #+:aF\u00a0\ufeff", "revoked ", "ledger "]), (changed) => {
    const lines = changed.split(/[\r\n]/).filter((line) => /^\s*[^\s#]/.test(line));
    const said = lines.map((line) => /^\s*(?:(revoked|ledger)\s+)?(\S+)/.exec(line));
    let read;
    try {
      read = parseTrust(changed);
    } catch (error) {
      return void expect(error.message).toMatch(/^the trust file, line \d: /);
    }
    expect(read.map(({ role, key }) => [role, key.toLowerCase()])).toEqual(
      said.map(([, role = "signer", key]) => [role, key.toLowerCase()]),
    );
  });
});

const wordsIn = ({ words }) => words.map(({ text }) => text);

test(cases("a command's words are those that bash gives it"), settings, () => {
  // No piece can start another command, redirect or expand, so bash only ever runs `printf`.
  const pieces = [..."ab=-é \t'\"\\#", "\\\n", "'a b'", '"\\""', "\\$", "' '", '""'];
  const read = sample(textsOf(pieces, 8))
    // What bash makes of a backslash at the very end depends on the lines before it.
    .filter((text) => !text.endsWith("\\"))
    .map((text) => [`printf '%s\\0' - ${text}`, text])
    .map(([line, text]) => ({ line, text, ...readShell(line) }))
    .filter(({ programs, problem }) => !problem && programs.length === 1 && programs[0].words.every(isKnown));
  expect(read.length).toBeGreaterThan(CASES / 5);
  const script = "while IFS= read -rd '' line; do eval \"$line\"; printf '\\1'; done";
  const input = read.map(({ line }) => `${line}\0`).join("");
  const said = execFileSync("bash", ["-c", script], {
    input,
    encoding: "utf8",
    cwd: scratch(),
    maxBuffer: 2 ** 26,
  }).split("\x01");
  for (const [index, { text, programs }] of read.entries()) {
    const words = said[index].split("\0").slice(1, -1);
    expect(wordsIn(programs[0]).slice(3), text).toEqual(words);
    const wrapped = `bash -c ${text}`;
    expect([wrapped, words.length === 1 ? words[0] : wrapped], text).toContain(
      scriptIn(wordsOf(wrapped) ?? []) ?? wrapped,
    );
    expect(wordsIn(readShell(commandOf(["run", ...words])).programs[0]), text).toEqual(["run", ...words]);
  }
});

test("a `$` that starts something is not read as plain text", () => {
  expect(readShell('echo "$\\\n(git push)"').problem).toMatch(/line break/);
  expect(wordsIn(readShell('git $"push"').programs[0])).toEqual(["git", "push"]);
});

describeIf(spawnSync("python3", ["-V"]).status === 0, "Python 3", "Substr8's form of JSON", () => {
  test(cases("is what Python writes"), settings, () => {
    const numbers = fc.stringMatching(/^-?(0|[1-9]\d{0,7})(\.\d{1,8})?([eE][+-]?\d{1,2})?$/);
    const values = fc.jsonValue({ stringUnit: "binary", maxDepth: 3 }).map((value) => JSON.stringify(value));
    const texts = sample(fc.oneof(values, numbers, fc.bigInt().map(String)));
    const script = `import json, sys
for line in sys.stdin.buffer: print(json.dumps(json.loads(line), sort_keys=True, separators=(",", ":")))`;
    const written = execFileSync("python3", ["-c", script], {
      input: texts.join("\n"),
      encoding: "utf8",
      maxBuffer: 2 ** 28,
    });
    expect(texts.map((text) => pythonJson(parseStrictly(Buffer.from(text))))).toEqual(written.trimEnd().split("\n"));
  });
});

test(
  cases("a damaged log of any agent gives evidence that verifies, or is refused as no log", LOGS),
  settings,
  async () => {
    ownHome();
    const { mutate, below } = mutator(seeded(seed));
    const logs = readdirSync(fixture("logs")).map((name) => [name, readFileSync(fixture("logs", name))]);
    const out = join(scratch(), "proof.json");
    let recorded = 0;
    for (let number = 0; number < LOGS; number++) {
      const [name, log] = logs[number % logs.length];
      const bytes = Buffer.concat(Array.from({ length: 3 }, () => mutate(log).bytes));
      const what = `mutant ${number}, of ${name}`;
      const whole = await record(bytes).catch((error) => void expect(error, what).toBeInstanceOf(UsageError));
      if (!whole) continue;
      recorded++;
      expect((await verifyReceipts(whole.text, { key: KEY, close: whole.close, allowEmpty: true })).verdict, what).toBe(
        "OK",
      );
      const pieces = await record([...inPieces(bytes, () => 1 + below(3000))]);
      expect(pieces.receipts.map(substance), what).toEqual(whole.receipts.map(substance));
      await importLog([bytes], { out, onWarning() {} });
      expect((await verifyRunProof(readFileSync(out))).errors, what).toEqual([]);
      rmSync(out);
    }
    expect(recorded).toBeGreaterThan(LOGS / 2);
  },
);
