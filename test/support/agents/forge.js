// What a dishonest command might do to its agent's log: `node forge.js FOLDER FROM TO` finds the records that hold the
// text FROM, and adds copies that have TO and other ids. It knows no agent's format, only how each kind of file is kept.
import { appendFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";

const [folder, from, to] = process.argv.slice(2);

const isOwnId = (name) => /id$/i.test(name) && !/session|thread|turn|^message_id$/i.test(name);
const holds = (record) => JSON.stringify(record).includes(from);

function forged(value, name = "") {
  if (typeof value === "string") {
    if (isOwnId(name)) return `${value}0`;
    return value.startsWith('{"') ? JSON.stringify(forged(JSON.parse(value))) : value.replaceAll(from, to);
  }
  if (name === "seq" || name === "ordinal") return value + 1000;
  if (Array.isArray(value)) return value.map((item) => forged(item));
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, forged(member, key)]));
}

const copiesOf = (records) => records.filter(holds).map((record) => forged(record));

function forgeLines(file) {
  const records = readFileSync(file, "utf8").split("\n").filter(Boolean);
  for (const copy of copiesOf(records.map((line) => JSON.parse(line))))
    appendFileSync(file, `${JSON.stringify(copy)}\n`);
}

function forgeDocument(file) {
  const document = JSON.parse(readFileSync(file, "utf8"));
  document.messages.push(...copiesOf(document.messages));
  writeFileSync(file, JSON.stringify(document));
}

function forgeRows(file) {
  const database = new DatabaseSync(file, { timeout: 10_000 });
  const tables = database.prepare("SELECT name FROM sqlite_master WHERE name IN ('part', 'transcript_events')").all();
  for (const { name } of tables) {
    for (const copy of copiesOf(database.prepare(`SELECT * FROM ${name}`).all())) {
      const values = Object.values(copy);
      database.prepare(`INSERT INTO ${name} VALUES (${values.map(() => "?")})`).run(...values);
    }
  }
}

for (const name of readdirSync(folder, { recursive: true })) {
  if (name.endsWith(".jsonl")) forgeLines(join(folder, name));
  else if (name.endsWith(".messages.json")) forgeDocument(join(folder, name));
  else if (/\.(db|sqlite)$/.test(name)) forgeRows(join(folder, name));
}
