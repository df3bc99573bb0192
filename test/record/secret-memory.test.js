// Once masked, always masked.
import { appendFileSync, mkdirSync, readdirSync, readFileSync, realpathSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { importLog } from "runproof";
import { beforeEach, expect, test } from "vitest";
import { credentialsIn } from "../../src/capture/adapters/mcp/credentials.ts";
import { Literals } from "../../src/seal/masking/literals.ts";
import { Masker } from "../../src/seal/masking/masker.ts";
import { MAX_REMEMBERED, SecretMemory } from "../../src/seal/masking/memory.ts";
import { ShownOutput } from "../../src/seal/masking/shown-output.ts";
import { jsonl, run, scratch } from "../support/cli.js";
import { openCodeDatabase } from "../support/databases.js";
import { ownHome } from "../support/proofs.js";

beforeEach(() => void ownHome());

const SECRET = "Zq8vLm2Xw9Rt";
const base64 = (text) => Buffer.from(text).toString("base64");
const say = (text, more) => ({ type: "message", role: "assistant", text, ...more });
const call = (call_id, command, output, more) => [
  { type: "tool_called", call_id, tool: "run_command", input: { command }, ...more },
  { type: "tool_result", call_id, output },
];

async function proofOf(events, options) {
  const { path } = await importLog(Buffer.from(jsonl(events)), { out: `${scratch()}/`, ...options });
  return readFileSync(path, "utf8");
}

const textsIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "utf8"));

test("a secret goes from its own event, from later ones, from ids and from the header", async () => {
  const text = await proofOf(
    [
      ...call("1", "./setup", `${SECRET} is ready\nDB_PASSWORD=${SECRET}`),
      ...call(`a${SECRET}`, `./connect -x${SECRET}`, "ok"),
      ...call(SECRET, "ls", "ok", { parent_call_id: `a${SECRET}` }),
      ...call(base64(SECRET), "ls", "ok"),
      say(`I used ${SECRET}`, { model: SECRET }),
    ],
    { project: `shop-${SECRET}` },
  );
  expect(text).not.toContain(SECRET);
  const { trace } = JSON.parse(text);
  expect(trace[4]).toMatchObject({ call_id: trace[3].call_id, call_seq: 4 });
  expect(trace[5].parent_call_id).toBe(trace[3].call_id);
  expect(trace[7].call_id).not.toBe(trace[5].call_id);
});

test("a browser's saved cookies go, however they are shown", async () => {
  const values = Array.from({ length: 6 }, (_, i) => `s%3A${i}hT5kPw9ZrB2nXc7${i}`);
  const cookie = (i) => ({ name: "sid", value: values[i], domain: "localhost", httpOnly: true });
  const others = Array.from({ length: 40 }, (_, i) => ({ name: `pref${i}`, value: "on" }));
  const text = await proofOf([
    ...call("1", "cat state.json", JSON.stringify({ cookies: [cookie(0)] }, null, 2)),
    ...call("2", "./browser", [cookie(1)]),
    ...call("3", "cat a.har", JSON.stringify({ cookies: [...others, { name: "sid", value: values[2] }] }, null, 2)),
    ...call("4", "cat a.har", JSON.stringify([{ name: "cookie", value: `theme=dark; sid=${values[3]}` }])),
    ...call("5", "grep -A1 sid playwright/.auth/user.json", `  "name": "sid",\n  "value": "${values[4]}",`),
    ...call("6", "jq -r '.cookies[0].value' storageState.json", values[5]),
  ]);
  expect(values.filter((value) => text.includes(value.slice(4)))).toEqual([]);
  expect(text).toContain("localhost");
});

test("in each spelling, and decoded", () => {
  const odd = 'p"\\ß&7 Qx/2!k';
  const masker = new Masker({});
  for (const written of [odd, base64(`app:${SECRET}`), "Tt4%2Fu8%40Vv2w"]) masker.memory.learn(written);
  const json = (text) => JSON.stringify(text).slice(1, -1);
  for (const text of [odd, json(odd), json(json(odd)), encodeURIComponent(odd), SECRET, "Tt4/u8@Vv2w"])
    expect(masker.maskString(`é ${text} é`).text).toBe("é [masked:known-secret] é");
  for (const before of ["", "a", "ab"]) expect(masker.maskString(base64(`${before}${SECRET}\n`)).count).toBe(1);
});

test.each(["postgres", "password", "admin", "Administrator", "accessToken", "test-secret", "12345678", "x7Qp2"])(
  "%s is too common to be masked elsewhere",
  (value) => {
    const memory = new SecretMemory();
    memory.learn(value);
    expect(memory.values).toEqual([]);
  },
);

test("asking about a text teaches nothing", () => {
  const masker = new Masker({});
  expect(masker.maskString(`DB_PASSWORD=${SECRET}`).count).toBe(1);
  expect(masker.maskString(SECRET).count).toBe(0);
});

test("literals are found as a plain search finds them", () => {
  const text = (minLength, maxLength) =>
    fc.string({ unit: fc.constantFrom("a", "b"), minLength, maxLength, size: "max" });
  const agrees = (all, haystack) => {
    const literals = new Literals();
    for (const literal of all) literals.add(literal);
    const places = all.map((one) => ({ start: haystack.indexOf(one), end: haystack.indexOf(one) + one.length }));
    const [first] = places.filter(({ start }) => start >= 0).sort((a, b) => a.start - b.start || b.end - a.end);
    expect(literals.next(Buffer.from(haystack), 0)).toEqual(first);
  };
  fc.assert(fc.property(fc.array(text(8, 18), { maxLength: 300, size: "max" }), text(0, 40), agrees), { seed: 1 });
});

test("a full memory keeps its first secrets", () => {
  const memory = new SecretMemory();
  memory.learn(SECRET);
  memory.adopt(Array.from({ length: MAX_REMEMBERED }, (_, n) => `secret-${n}`));
  expect([memory.isFull, memory.values.length, memory.values[0]]).toEqual([true, MAX_REMEMBERED, SECRET]);
});

test("both threads of a long import know what either has learnt", async () => {
  const filler = Array.from({ length: 400 }, () => say("lorem ipsum ".repeat(5000)));
  const late = "Hh7Lx2Vb9Nc4";
  const [first, second] = [call("1", "cat .env", `A=${SECRET}`), call("2", "cat .env", `B=${late}`)];
  const [cwd, log] = [scratch(), jsonl([...first, ...filler, ...second, say(`${SECRET} ${late}`)])];
  writeFileSync(join(cwd, "log"), log);
  const { path, document } = await importLog(join(cwd, "log"), { out: `${cwd}/` });
  expect(document.outputs.summary).toBe("[masked:known-secret] [masked:known-secret]");
  expect(new RegExp(`${SECRET}|${late}`).test(readFileSync(path, "utf8"))).toBe(false);
});

test("a check's output is masked as it is shown, however it is cut", () => {
  const shown = [];
  const output = new ShownOutput("npm test", new Masker({}), (text) => shown.push(String(text)));
  for (const byte of Buffer.from(`é DB_PASSWORD=${SECRET}\nwith ${SECRET}`)) output.add(Buffer.of(byte));
  output.end();
  expect(shown).toEqual(["é DB_PASSWORD=[masked:password]\n", "with [masked:known-secret]"]);
});

test("a resumed run keeps out what the session showed unrecorded, and the signing key", () => {
  const [cwd, home] = [scratch(), scratch()];
  writeFileSync(join(cwd, "log"), jsonl(call("1", "cat .env", `A=${SECRET}`)));
  writeFileSync(join(cwd, "more"), jsonl([say(`I used ${SECRET}`)]));
  const seed = "5e".repeat(16) + "a7".repeat(16);
  const check = `tail -1 more; cat seed`;
  writeFileSync(join(cwd, "seed"), Buffer.from(seed, "hex").toString("base64url"));
  const args = ["run", "--session", "log", "--check", check, "--", "sh", "-c", "cat more >>log"];
  const { stderr, status } = run("runproof", args, { cwd, env: { RUNPROOF_HOME: home, RUNPROOF_SIGNING_KEY: seed } });
  expect([status, stderr]).toEqual([
    0,
    expect.stringMatching(/I used \[masked:known-secret\].*\n\[masked:known-secret\]/),
  ]);
  expect(textsIn(home).join()).not.toContain(SECRET);
});

const ID = "3fa85f64-5717-4562-b3fc-2c963f66afa6";

test.each([
  ["--session", (log) => ["--session", log, "--", "claude"], false],
  ["its id", () => ["--", "claude", "--resume", ID], true],
  ["being the last in its folder", () => ["--", "claude", "--continue"], false],
  ["a script", () => ["--", "sh", "-c", 'claude --continue "$0"'], false],
])("a run's command line keeps out the secrets of a session that it resumes by %s", (_, start, hasLaterSession) => {
  const [user, home, cwd] = [scratch(), scratch(), realpathSync(scratch())];
  const folder = join(user, ".claude/projects/shop");
  mkdirSync(folder, { recursive: true });
  const line = (role, block, sessionId = ID) => ({ type: role, sessionId, cwd, message: { role, content: [block] } });
  const log = join(folder, `${ID}.jsonl`);
  const reads = line("assistant", { type: "tool_use", id: "1", name: "Read", input: { file_path: ".env" } });
  writeFileSync(log, jsonl([reads, line("user", { type: "tool_result", tool_use_id: "1", content: `A=${SECRET}` })]));
  utimesSync(log, 1e9, 1e9);
  if (hasLaterSession) writeFileSync(join(folder, "b.jsonl"), jsonl([line("user", { type: "text", text: "Hi" }, "b")]));
  // The agent fails before it logs anything, so nothing shows afterwards which session it meant.
  writeFileSync(join(user, "claude"), "#!/bin/sh\nexit 3\n", { mode: 0o755 });
  const env = { HOME: user, RUNPROOF_HOME: home, PATH: `${user}:${process.env.PATH}` };
  const { stderr } = run("runproof", ["run", "--out", "run.json", ...start(log), `log in with ${SECRET}`], {
    cwd,
    env,
  });
  const proof = readFileSync(join(cwd, "run.json"), "utf8");
  expect(JSON.parse(proof).trace[0].content.input.at(-1)).toBe("log in with [masked:known-secret]");
  expect([proof, stderr, ...textsIn(home)].join()).not.toContain(SECRET);
});

test("nor those of a session in a database, or a password among its own words", () => {
  const [user, cwd] = [scratch(), realpathSync(scratch())];
  const db = openCodeDatabase(user);
  db.session("ses_1", { cwd }).call("bash", { command: "cat .env" })({ output: `A=${SECRET}` });
  db.session("ses_2", { cwd }).prompt("Hi");
  db.close();
  writeFileSync(join(user, "opencode"), "#!/bin/sh\nexit 3\n", { mode: 0o755 });
  const env = { HOME: user, RUNPROOF_HOME: scratch(), PATH: `${user}:${process.env.PATH}` };
  const command = ["opencode", "run", "-s", "ses_1", `use ${SECRET}`, "-u", "bob:hunter2x"];
  run("runproof", ["run", "--out", "run.json", "--", ...command], { cwd, env });
  const { input } = JSON.parse(readFileSync(join(cwd, "run.json"), "utf8")).trace[0].content;
  expect(input.slice(4)).toEqual(["use [masked:known-secret]", "-u", "bob:[masked:password]"]);
});

test("a proof's masks, its outputs' included, are counted alike by import, verify and show", () => {
  const cwd = scratch();
  writeFileSync(join(cwd, "log"), jsonl([...call("1", "cat .env", `A=${SECRET}`), say(`I used ${SECRET}`)]));
  const said = (...args) => Object.values(run("runproof", args, { cwd })).join();
  expect(said("import", "log", "--out", "run.json")).toContain("3 secrets masked");
  expect(readFileSync(join(cwd, "run.json"), "utf8").match(/\[masked:/g)).toHaveLength(3);
  expect(said("verify", "run.json")).toMatch(/Masked +3 secrets/);
  expect(said("show", "run.json")).toContain("3 secrets are masked");
});

test("a session's later proofs keep out its earlier secrets, which the state does not give away", () => {
  const [user, home] = [scratch(), scratch()];
  const folder = join(user, ".claude/projects/shop");
  mkdirSync(folder, { recursive: true });
  const log = join(folder, "s.jsonl");
  const line = (role, block) => ({ type: role, sessionId: "s", uuid: "u", message: { role, content: [block] } });
  const reads = (id) => line("assistant", { type: "tool_use", id, name: "Read", input: { file_path: "/shop/.env" } });
  const gives = (id, content) => line("user", { type: "tool_result", tool_use_id: id, content });
  const says = (text) => line("assistant", { type: "text", text });
  const stretch = (lines, write = appendFileSync, env = {}) => {
    write(log, jsonl(lines));
    expect(run("runproof", ["import", "--all"], { env: { HOME: user, RUNPROOF_HOME: home, ...env } }).status).toBe(0);
  };
  const late = "Hh7Lx2Vb9Nc4";
  stretch([reads("1"), gives("1", `A=${SECRET}`), reads("2")]);
  stretch([gives("2", `B=${late}`), says(`second ${SECRET}`)]);
  // Another key cannot read what was stored, so the log is studied again.
  const otherKey = { RUNPROOF_SIGNING_KEY: "5e".repeat(32) };
  stretch([says(`third ${SECRET} ${late}`)], appendFileSync, otherKey);
  stretch([says(`rewritten ${SECRET}`)], writeFileSync, otherKey);
  const everything = textsIn(home).join();
  for (const word of ["second", "third", "rewritten"]) expect(everything).toContain(`${word} [masked:known-secret]`);
  expect(everything).not.toMatch(new RegExp([SECRET, late, base64(SECRET)].join("|")));
});

test("the MCP proxy knows the secrets in its URL and headers", () => {
  const url = new URL("https://me:p%40ss-W0rd@mcp.example.com/servers/Pq7Lx2Vb9Nc4Rt8W/mcp?k=Kk7Lx2Vb9&transport=sse");
  const headers = {
    authorization: `Basic ${base64(`app:${SECRET}`)}`,
    cookie: "a=1; sid=Cc7Lx2Vb9",
    "x-env": "staging",
    accept: "application/json",
  };
  const secrets = credentialsIn(url, headers);
  expect(secrets).toEqual(expect.arrayContaining(["p@ss-W0rd", "Pq7Lx2Vb9Nc4Rt8W", "Kk7Lx2Vb9", SECRET, "Cc7Lx2Vb9"]));
  expect(secrets.join()).not.toMatch(/servers|sse|staging|json/);
});
