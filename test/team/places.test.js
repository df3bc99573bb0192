// Which of the machine's sessions concern a repository.
import { createHash } from "node:crypto";
import { appendFileSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import Database from "libsql";
import { expect, test } from "vitest";
import { jsonl } from "../support/cli.js";
import { lines, onBranch, proofsOf, statementsOf } from "../support/local-runs.js";
import { thorough } from "../support/thorough.js";

const sealedText = (person) => proofsOf(person).map((proof) => readFileSync(proof, "utf8"));
const promptsOf = (person) => sealedText(person).flatMap((text) => /PROMPT [\w ]+/.exec(text) ?? []);

function put(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  return path;
}

test("sessions in, above, beside and through a link are credited, and no other project's is sealed", () => {
  const ann = onBranch();
  const [above, far] = [dirname(ann.clone), join(ann.home, "far")];
  const [other, link] = [join(above, "shop-api"), join(ann.home, "link")];
  for (const folder of [other, far, join(ann.clone, "sub")]) mkdirSync(folder);
  symlinkSync(ann.clone, link);
  const session = (name, cwd) => ann.session(`PROMPT ${name}`, cwd);

  // Git forgets both of these. Only the one that lies far away was seen by a command.
  for (const [name, top] of Object.entries({ beside: join(above, "gone"), far: join(far, "tree") })) {
    ann.sh(`git worktree add -q --detach ${top}`);
    session(name, top).write(`${name}.js`, lines(name));
    if (name === "far") ann.sh("runproof log");
    ann.sh(`cd ${top}; git add -A; git commit -qm Work; id=$(git rev-parse HEAD); cd ${ann.clone}
      git merge -q $id; git worktree remove ${top}`);
  }
  session("sub", join(ann.clone, "sub")).write("sub.js", lines("sub"));
  session("above", above).write("shop/above.js", lines("above"));
  session("link", link).write("link.js", lines("link"));
  session("relative", other).bash(`cat > ../shop/relative.js <<EOF\n${lines("relative")}EOF`);
  session("other", other)
    .write("sub.js", lines("sub"))
    .call("Bash", { command: "ls" }, () => ({ content: ann.clone }));
  const late = session("added", other).write("own.js", lines("own"));
  ann.sh("runproof log");
  expect(promptsOf(ann)).not.toContain("PROMPT added");
  late.write(join(ann.clone, "added.js"), lines("added")).bash(`seq 2 > ${ann.clone}/made.txt`);

  ann.commit("All");
  const added = ann.json("log origin/main..HEAD").map(({ runs }) => runs.reduce((sum, run) => sum + run.added, 0));
  expect(added).toEqual([15, 3, 3]);
  expect(promptsOf(ann).sort()).toEqual(
    ["above", "added", "beside", "far", "link", "relative", "sub"].map((name) => `PROMPT ${name}`),
  );
  ann.sh("runproof push");
  expect(statementsOf(ann)[0].commits.at(-1).added).toEqual({ agent: 15, possible: 2, unrecorded: 0 });
});

test("a log that names no folder is placed by where it lies, and a document by what it says", () => {
  const ann = onBranch();
  const elsewhere = join(ann.home, "elsewhere");
  mkdirSync(elsewhere);
  for (const [name, cwd] of Object.entries({ here: ann.clone, there: elsewhere })) {
    const projectHash = createHash("sha256").update(cwd).digest("hex");
    const timestamp = new Date().toISOString();
    put(
      join(ann.home, ".gemini/tmp", projectHash, `chats/session-${name}.jsonl`),
      jsonl([
        { sessionId: name, projectHash, startTime: timestamp, lastUpdated: timestamp },
        { id: "1", timestamp, type: "user", content: [{ text: `PROMPT gemini ${name}` }] },
      ]),
    );
    const said = (role, text) => ({ role, message: { content: [{ type: "text", text }] } });
    put(
      join(ann.home, ".cursor/projects", cwd.slice(1).replace(/\W+/g, "-"), `agent-transcripts/${name}/${name}.jsonl`),
      jsonl([said("user", `<user_query>\nPROMPT cursor ${name}\n</user_query>`), said("assistant", "Done")]),
    );
    const details = `<environment_details>\n# Current Working Directory (${cwd}) Files\n</environment_details>`;
    const content = [`<task>\nPROMPT cline ${name}\n</task>`, details].map((text) => ({ type: "text", text }));
    put(
      join(ann.home, `.cline/data/tasks/${name}/api_conversation_history.json`),
      JSON.stringify([{ role: "user", content }]),
    );
  }
  ann.sh("runproof log");
  expect(promptsOf(ann).sort()).toEqual(["cline", "cursor", "gemini"].map((agent) => `PROMPT ${agent} here`));
});

thorough("of a database, only this repository's sessions are sealed, each time that they grow", () => {
  const ann = onBranch();
  const database = new Database(put(join(ann.home, ".local/share/opencode/opencode.db"), ""));
  database.exec(`
    CREATE TABLE session (id TEXT, parent_id TEXT, directory TEXT, project_id TEXT, title TEXT, time_created INT, time_updated INT);
    CREATE TABLE message (id TEXT, session_id TEXT, time_created INT, time_updated INT, data TEXT);
    CREATE TABLE part (id TEXT, message_id TEXT, session_id TEXT, time_created INT, time_updated INT, data TEXT);`);
  const insert = (table, ...row) => database.prepare(`INSERT INTO ${table} VALUES (${row.map(() => "?")})`).run(row);
  const ask = (session, text) => {
    const at = Date.now();
    insert("message", text, session, at, at, JSON.stringify({ role: "user", time: { created: at } }));
    insert("part", text, text, session, at, at, JSON.stringify({ type: "text", text: `PROMPT ${text}` }));
    database.prepare("UPDATE session SET time_updated = ? WHERE id = ?").run([at, session]);
  };
  for (const [id, cwd] of Object.entries({ here: ann.clone, there: join(ann.home, ".local") })) {
    insert("session", id, null, cwd, "project", id, 1, 1);
    ask(id, id);
  }
  ann.sh("runproof log");
  ask("here", "again");
  ann.sh("runproof log");
  expect(promptsOf(ann).sort()).toEqual(["PROMPT again", "PROMPT here"]);
});

thorough("a log of this repository that cannot be read is counted at every push", () => {
  const ann = onBranch();
  const { log } = ann.session().write("a.js", lines("a"));
  const damaged = put(join(dirname(log), "damaged.jsonl"), '{"nothing":"known"}\n');
  put(join(ann.home, ".claude/projects/-another-project/damaged.jsonl"), '{"nothing":"known"}\n');
  put(join(ann.home, ".codex/sessions/rollout-other.jsonl"), `{"nothing":"${ann.clone}-api"}\n`);
  const database = put(join(ann.home, ".local/share/opencode/opencode.db"), "no database");
  const goose = put(join(ann.home, ".local/share/goose/sessions/sessions.db"), "\0/another/project\0");
  put(join(ann.home, ".openhands/conversations/1/events/event-1.json"), JSON.stringify({ path: `${ann.clone}/a.js` }));
  const unreadAtNextPush = () => {
    ann.sh("git commit -q --allow-empty -m Empty; echo 1 >> hand.txt; git add -A; git commit -qm Work; runproof push");
    return statementsOf(ann).at(-1).unread_logs;
  };
  expect([unreadAtNextPush(), unreadAtNextPush()]).toEqual([2, 2]);
  rmSync(damaged);
  appendFileSync(goose, `${ann.clone}\0`);
  appendFileSync(database, ann.clone);
  ann.write(".aider.chat.history.md", "# aider chat started\n");
  expect(unreadAtNextPush()).toBe(4);
});

test("a path through /proc or /dev is not taken for the pusher's own, and one that leads nowhere stops no push", () => {
  const ann = onBranch(JSON.stringify({ statements: "required", changes: { deny: ["/secret/"] } }));
  const [link, loop] = [join(ann.home, "link"), join(ann.home, "loop")];
  symlinkSync("/proc/self/cwd", link);
  symlinkSync(loop, loop);
  const session = ann.session("Work").write("a.js", lines("a"));
  for (const folder of ["/dev/fd/1", "/proc/self/fd/1", "/proc/self/cwd", link, loop])
    session.bash(`echo x >${folder}/secret/key || true`);
  ann.commit("A");
  expect(ann.sh("runproof push 2>&1 | cat")).toContain("Signed a statement for 1 commit");
  expect(statementsOf(ann)[0].sessions[0].findings).toEqual([]);
});
