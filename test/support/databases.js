// Databases with the tables of OpenCode and OpenClaw, written as those agents write them.
import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import Sqlite from "libsql";

/** It has no shape that masking would know, so a proof lacks it only if it was never read. */
export const LOGIN = "plain words that open the account";

/** Attached, since only detaching really closes a file. */
function database(file, schema) {
  mkdirSync(dirname(file), { recursive: true });
  const sqlite = new Sqlite(":memory:");
  sqlite.exec(`ATTACH '${file}' AS agent; PRAGMA agent.journal_mode = WAL; PRAGMA agent.synchronous = OFF`);
  sqlite.exec(schema.replace(/CREATE (TABLE|INDEX) /g, "$&agent."));
  const sql = (text, ...values) => sqlite.prepare(text).run(values);
  return { file, sql, sqlite, close: () => sqlite.exec("DETACH agent") };
}

const OPENCODE = `
  CREATE TABLE session (id TEXT PRIMARY KEY, project_id, parent_id TEXT, directory, time_created, time_updated, share_url);
  CREATE TABLE message (id TEXT PRIMARY KEY, session_id TEXT, time_created, time_updated, data);
  CREATE TABLE part (id TEXT PRIMARY KEY, message_id TEXT, session_id TEXT, time_created, time_updated, data);
  CREATE TABLE session_message (id, session_id, type, time_created, data);
  CREATE TABLE credential (value);
  CREATE INDEX part_session ON part (session_id);
  CREATE INDEX part_message ON part (message_id, id);
  INSERT INTO credential VALUES (char(10) || '{"access":"${LOGIN}"}' || char(10));`;

export function openCodeDatabase(home, name = "opencode") {
  const db = database(join(home, `.local/share/${name}/${name}.db`), OPENCODE);
  let count = 0;
  const nextId = (prefix) => `${prefix}_${String(++count).padStart(8, "0")}`;
  let latest = 0;
  const now = () => {
    latest = Math.max(latest + 1, Date.now());
    return latest - db.age;
  };
  /** How long ago what is written next is dated. */
  db.age = 0;

  db.session = (id, { parent = null, cwd = "/home/user/demo" } = {}) => {
    db.sql("INSERT INTO session VALUES (?, 'p', ?, ?, ?4, ?4, ?)", id, parent, cwd, now(), LOGIN);
    function message(info) {
      const [messageId, created] = [nextId("msg"), now()];
      const data = JSON.stringify({ role: "assistant", modelID: "m1", time: { created }, ...info });
      db.sql("INSERT INTO message VALUES (?, ?, ?3, ?3, ?)", messageId, id, created, data);
      /** Gives a function that updates the part in place. */
      function part(first) {
        const partId = nextId("prt");
        const text = typeof first === "string" ? first : JSON.stringify(first);
        db.sql("INSERT INTO part VALUES (?, ?, ?, ?4, ?4, ?)", partId, messageId, id, now(), text);
        return (next) =>
          db.sql("UPDATE part SET data = ?, time_updated = ? WHERE id = ?", JSON.stringify(next), now(), partId);
      }
      return { id: messageId, part };
    }
    /** Starts a call, and gives a function that ends it. */
    function call(tool, input, { info, metadata } = {}) {
      const [head, start] = [{ type: "tool", tool, callID: nextId("call") }, now()];
      const update = message(info).part({ ...head, state: { status: "pending", input: {} } });
      update({ ...head, state: { status: "running", input, metadata, time: { start } } });
      let end;
      return (state) => {
        end ??= now();
        update({
          ...head,
          state: { status: "completed", input, output: "done", metadata, time: { start, end }, ...state },
        });
      };
    }
    return {
      message,
      call,
      prompt: (text) => message({ role: "user", modelID: undefined }).part({ type: "text", text }),
      bash: (command, exit = 0) => call("bash", { command })({ metadata: { exit } }),
    };
  };
  return db;
}

const OPENCLAW = `
  CREATE TABLE session_windows (session_id TEXT PRIMARY KEY, session_key, spawned_by, created_at);
  CREATE TABLE transcript_events (session_id TEXT, seq INTEGER, event_json, created_at, event_zstd, PRIMARY KEY (session_id, seq));
  CREATE TABLE session_transcript_cold_archives (session_id);
  CREATE TABLE auth_profile_store (store_json);
  INSERT INTO auth_profile_store VALUES ('{"access":"${LOGIN}"}');`;

/** A Zstandard frame of one raw block. */
function packed(text) {
  const header = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, 0x38, 0, 0, 0]);
  header.writeUIntLE(Buffer.byteLength(text) * 8 + 1, 6, 3);
  return Buffer.concat([header, Buffer.from(text)]);
}

export function openClawDatabase(home) {
  const db = database(join(home, ".openclaw/agents/main/agent/openclaw-agent.sqlite"), OPENCLAW);
  let time = Date.now();
  db.session = (id, { spawnedBy = null } = {}) => {
    db.sql("INSERT INTO session_windows VALUES (?, ?, ?, ?)", id, `agent:main:${id}`, spawnedBy, time++);
    let seq = 0;
    return (record, { zstd = false } = {}) => {
      const text = JSON.stringify({ timestamp: new Date(++time).toISOString(), ...record });
      const row = [id, seq++, zstd ? null : text, time, zstd ? packed(text) : null];
      db.sql("INSERT INTO transcript_events VALUES (?, ?, ?, ?, ?)", ...row);
    };
  };
  return db;
}
