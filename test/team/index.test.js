// The index and the catalog are only caches: whatever happens to them, the answers stay those of the proofs.
import {
  copyFileSync,
  cpSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { expect, test, vi } from "vitest";
import { root, start } from "../support/cli.js";
import { dataOf, lines, onBranch, proofsOf } from "../support/local-runs.js";
import { thorough } from "../support/thorough.js";

const cachesOf = (person) => {
  const folder = join(dataOf(person), "state/cache");
  return readdirSync(folder).map((name) => join(folder, name));
};
const indexOf = (person) => cachesOf(person).find((path) => path.endsWith(".sqlite"));
const creditIn = ([{ runs }]) => runs.reduce((sum, { added }) => sum + added, 0);
const credited = (person) => creditIn(person.json("log HEAD^!"));

function withSessions(count) {
  const ann = onBranch();
  const logs = Array.from({ length: count }, (_, n) => ann.session().write(`f${n}.js`, lines(`f${n}`)).log);
  ann.commit("Work");
  return { ann, logs };
}

test("it follows the store and the trust in it, and is private", () => {
  const { ann, logs } = withSessions(1);
  expect(credited(ann)).toBe(3);
  for (const path of [...cachesOf(ann), join(indexOf(ann), "..")]) expect(statSync(path).mode & 0o077).toBe(0);
  // A lost proof is made again while there is a log.
  rmSync(proofsOf(ann)[0]);
  expect(credited(ann)).toBe(3);
  rmSync(logs[0]);

  const [proof] = proofsOf(ann);
  const [bytes, { atime, mtime }] = [readFileSync(proof, "utf8"), statSync(proof)];
  writeFileSync(proof, bytes.replace("Do the task", "Do the risk"));
  utimesSync(proof, atime, mtime);
  expect(credited(ann)).toBe(0);
  writeFileSync(proof, bytes);
  expect(credited(ann)).toBe(3);

  const trustFile = join(dataOf(ann), "trusted-keys");
  const trust = readFileSync(trustFile);
  writeFileSync(trustFile, "");
  expect(credited(ann)).toBe(0);
  writeFileSync(trustFile, trust);

  rmSync(proof);
  expect(credited(ann)).toBe(0);
  expect(new Database(indexOf(ann)).prepare("SELECT * FROM entries WHERE owner LIKE ?").all([`%${proof}`])).toEqual([]);
});

test("a proof that could not be read is tried again", () => {
  const { ann } = withSessions(1);
  ann.sh("runproof import --all");
  const failing = join(ann.home, "failing.cjs");
  writeFileSync(
    failing,
    `const files = require("node:fs"), { openSync } = files;
    files.openSync = (path, ...rest) => { if (/runproof.json$/.test(path)) throw new Error("EIO"); return openSync(path, ...rest); };`,
  );
  const env = { ...ann.env, NODE_OPTIONS: `--require ${failing}` };
  expect(creditIn(JSON.parse(ann.sh("runproof log HEAD^! --json", { env })))).toBe(0);
  expect(credited(ann)).toBe(3);
});

thorough("damage is mended, wherever it is and whenever it shows", () => {
  const { ann } = withSessions(2);
  const blamed = ann.sh("runproof blame f0.js");
  expect(blamed).toContain("Do the task");
  const change = (sql) => new Database(indexOf(ann)).exec(sql);
  const damages = [
    () =>
      cachesOf(ann).map((path) => writeFileSync(path, readFileSync(path).fill(0xff, 90, 5000 % statSync(path).size))),
    () => writeFileSync(indexOf(ann), readFileSync(indexOf(ann)).subarray(0, 9000)),
    // These show only in a later query.
    () => change("UPDATE entries SET value = replace(value, 'compute', 'commute') WHERE key LIKE 'edits %'"),
    () => change("DELETE FROM entries WHERE key LIKE 'rest %'"),
  ];
  for (const damage of damages) {
    const before = readFileSync(indexOf(ann));
    damage();
    expect(readFileSync(indexOf(ann)).equals(before)).toBe(false);
    // Unlike `log`, this keeps no results of its own, so it asks the index.
    expect(ann.sh("runproof blame f0.js")).toBe(blamed);
  }
  expect(proofsOf(ann)).toHaveLength(2);
});

thorough("it survives a kill, and two processes at once", async () => {
  const { ann } = withSessions(30);
  const log = () => start("runproof", ["log", "HEAD^!", "--json"], { cwd: ann.clone, env: ann.env });
  const killed = log();
  await vi.waitFor(() => expect(statSync(indexOf(ann)).size).toBeGreaterThan(20_000), { timeout: 60_000, interval: 2 });
  killed.kill("SIGKILL");
  await killed.done;
  for (let n = 0; n < 10; n++) ann.session().write(`g${n}.js`, lines(`g${n}`));
  ann.sh("git add -A; git commit -q --amend -m Work");
  const both = await Promise.all([log().done, log().done]);
  expect(both.map(({ stdout }) => creditIn(JSON.parse(stdout)))).toEqual([120, 120]);
  expect(proofsOf(ann)).toHaveLength(40);
});

test("another build uses nothing that this one cached", () => {
  const { ann } = withSessions(1);
  credited(ann);
  const [own, other] = [cachesOf(ann), join(ann.home, "other")];
  const [, id] = /([0-9a-f]{12})-index/.exec(indexOf(ann));
  cpSync(join(root, "dist"), join(other, "dist"), { recursive: true });
  copyFileSync(join(root, "package.json"), join(other, "package.json"));
  symlinkSync(join(root, "node_modules"), join(other, "node_modules"));
  ann.sh(`cd ${other}/dist; for file in $(grep -l ${id} *.js *.cjs); do sed -i.old s/${id}/0123456789ab/g $file; done`);
  for (const path of own) utimesSync(path, 0, 0);
  expect(creditIn(JSON.parse(ann.sh(`node ${other}/dist/runproof.js log HEAD^! --json`)))).toBe(3);
  expect(cachesOf(ann).filter((path) => !path.includes("0123456789ab-"))).toEqual([]);
});
