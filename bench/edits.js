// Which edits each verifier catches. No hash is repaired, except by the forger who rewrites everything.
import { copyFileSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { attempt, measure } from "./measure.js";
import { table } from "./table.js";
import { writeWorkload } from "./workload.js";

const CALLS = 50;
const LINES = { split: (text) => text.trimEnd().split("\n"), join: (entries) => `${entries.join("\n")}\n` };

/** Carries an edit into a slog line (a counter, then the base64 of IV, tag and AES-GCM text) without the key. */
function throughCipher(line, oldText, newText) {
  const [counter, body] = line.split(":");
  const raw = Buffer.from(body, "base64");
  const [before, after] = [oldText, newText].map((text) => Buffer.from(`${text}\n`));
  const cipher = raw.subarray(-before.length);
  const edited = after.map((byte, at) => (at < before.length ? byte ^ before[at] ^ cipher[at] : byte));
  return `${counter}:${Buffer.concat([raw.subarray(0, -before.length), edited]).toString("base64")}`;
}

/** Each edit's version of `entries`, whose plain texts are `texts`. */
function variants({ fields, encrypted }, entries, texts, foreign) {
  const middle = entries.length >> 1;

  function rewrite(index, text) {
    JSON.parse(text); // an edit must not be caught merely for breaking the syntax
    return entries.with(index, encrypted ? throughCipher(entries[index], texts[index], text) : text);
  }
  function change(field) {
    const value = new RegExp(String.raw`(${fields[field]}(?:\W|(?<=\\)\w)*)(\w)`);
    const index = texts.findIndex((text, at) => at >= middle && value.test(text));
    return rewrite(
      index,
      texts[index].replace(value, (_, before, first) => before + (first === "3" ? "4" : "3")),
    );
  }
  const prepend = (member) => rewrite(middle, `{${member},${texts[middle].slice(1)}`);

  return {
    "Change an input": change("input"),
    "Change an output": change("output"),
    "Change a tool name": change("tool"),
    "Change a timestamp": change("time"),
    "Change the agent or run id": change("run"),
    "Add an unknown field": prepend('"approved":true'),
    "Add a duplicate JSON key": prepend(`"${Object.keys(JSON.parse(texts[middle]))[0]}":"other"`),
    "Delete a middle entry": entries.toSpliced(middle, 1),
    "Cut the tail": entries.slice(0, -2),
    "Cut the head": entries.slice(2),
    "Swap two entries": entries.toSpliced(middle, 2, entries[middle + 1], entries[middle]),
    "Duplicate an entry": entries.toSpliced(middle, 0, entries[middle]),
    "Append an entry from another run": [...entries, foreign.at(-1)],
  };
}

/** `{ edit: caught }` for one contender. */
function trial(contender, folder, sessions) {
  const { name, layout = LINES, beside = [] } = contender;
  const home = mkdtempSync(join(folder, `${name}-`));
  const load = (path) => layout.split(readFileSync(path, "utf8"));
  const rejects = (out) => attempt(contender.verify(out), home).status !== 0;
  function write(label, signer) {
    const out = join(home, label);
    measure(contender.write(sessions[label], out, signer), home);
    return out;
  }

  const out = write("original");
  const entries = load(out);
  function caught(edited) {
    writeFileSync(out, layout.join(edited));
    return rejects(out);
  }
  if (caught(entries)) throw new Error(`${name} rejects its own unedited file`);

  const texts = contender.encrypted ? load(sessions.original) : entries;
  const edited = variants(contender, entries, texts, load(write("other")));
  const results = Object.fromEntries(Object.entries(edited).map(([edit, variant]) => [edit, caught(variant)]));

  const forged = write("altered", "forger");
  for (const suffix of ["", ...beside]) copyFileSync(forged + suffix, out + suffix);
  return { ...results, "Rewrite all, re-hash or re-sign": rejects(out) };
}

export function edits(contenders, folder, { seed }) {
  const sessions = {
    original: writeWorkload(join(folder, "original.jsonl"), CALLS, seed),
    other: writeWorkload(join(folder, "other.jsonl"), CALLS, seed + 1),
    altered: join(folder, "altered.jsonl"),
  };
  writeFileSync(sessions.altered, readFileSync(sessions.original, "utf8").replaceAll("cannot", "should"));

  const columns = contenders.map((contender) => trial(contender, folder, sessions));
  const names = Object.keys(columns[0]);
  return table([
    ["Edit", ...contenders.map(({ name }) => name)],
    ...names.map((edit) => [edit, ...columns.map((column) => (column[edit] ? "caught" : "**missed**"))]),
    [`Caught, of ${names.length}`, ...columns.map((column) => Object.values(column).filter(Boolean).length)],
  ]);
}
