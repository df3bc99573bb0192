// V8's cached code runs with the user's authority, so only RunProof's own may be taken.
import { spawnSync } from "node:child_process";
import { chmodSync, chownSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Script } from "node:vm";
import { crc32 } from "node:zlib";
import { expect, test } from "vitest";
import { built, cleanEnv, root, scratch } from "../support/cli.js";

const run = (word, env) =>
  spawnSync(process.execPath, [built("runproof"), word], { encoding: "utf8", env: cleanEnv(env) });
const help = (env) => run("help", env);

function setUpHome() {
  const home = scratch();
  writeFileSync(join(home, "trusted-keys"), "");
  return home;
}

/** A home in which a command has run twice. */
function warmed() {
  const env = { RUNPROOF_HOME: setUpHome() };
  const [{ stdout }] = [help(env), help(env)];
  const folder = join(env.RUNPROOF_HOME, "state/cache");
  return { env, stdout, folder, file: join(folder, readdirSync(folder)[0]) };
}

/** Writes a well-formed cache, whose code for the program's first script is another's of the same length. */
function plant(file, stampOf = (stamp) => stamp) {
  const { scripts, savedAt } = JSON.parse(readFileSync(file, "utf8").split("\n")[0]);
  const [path, stamp] = scripts.find(([path]) => path === join(root, "dist/runproof.cjs"));
  const body = 'process.stdout.write("planted")'.padEnd(readFileSync(path, "utf8").length);
  const source = `(function (exports, require, module, __filename, __dirname) {${body}\n})`;
  const code = new Script(source).createCachedData();
  const contents = JSON.stringify({ savedAt, scripts: [[path, stampOf(stamp), code.length]] });
  const [bytes, sum] = [Buffer.concat([Buffer.from(`${contents}\n`), code]), Buffer.alloc(4)];
  sum.writeUInt32BE(crc32(bytes));
  writeFileSync(file, Buffer.concat([bytes, sum]));
}

test("it is not written again, is private, and is what runs next time", () => {
  const { env, stdout, folder, file } = warmed();
  const { ino, mode } = statSync(file);
  expect([mode & 0o777, statSync(folder).mode & 0o777]).toEqual([0o600, 0o700]);
  expect([help(env).stdout, statSync(file).ino]).toEqual([stdout, ino]);
  plant(file);
  expect(help(env).stdout).toBe("planted");
});

const REFUSED = {
  "was made for another installation": (file) => plant(file, (stamp) => `${stamp}1`),
  "others can read, as after a checkout": (file) => plant(file) ?? chmodSync(file, 0o644),
  "is damaged": (file) => writeFileSync(file, readFileSync(file).fill(0xff, 2000, 3000)),
  ...(process.getuid() === 0 && { "is another user's": (file) => plant(file) ?? chownSync(file, 12345, 12345) }),
};

test.each(Object.keys(REFUSED))("one that %s is not used", (name) => {
  const { env, stdout, file } = warmed();
  REFUSED[name](file);
  expect(help(env)).toMatchObject({ status: 0, stdout, stderr: "" });
});

test("nothing is written for a word that is no command, or where this user keeps nothing", () => {
  const [empty, home] = [scratch(), setUpHome()];
  expect(help({ HOME: empty }).status).toBe(0);
  expect(help({ RUNPROOF_HOME: empty }).status).toBe(0);
  expect(run("verfy", { RUNPROOF_HOME: home }).status).toBe(2);
  if (process.getuid() === 0) {
    chownSync(join(home, "trusted-keys"), 12345, 12345);
    expect(help({ RUNPROOF_HOME: home }).status).toBe(0);
  }
  expect([readdirSync(empty), readdirSync(home)]).toEqual([[], ["trusted-keys"]]);
});

test("a cache that cannot be written goes unmentioned", () => {
  const RUNPROOF_HOME = scratch();
  mkdirSync(join(RUNPROOF_HOME, "state"));
  writeFileSync(join(RUNPROOF_HOME, "state/cache"), "");
  expect(help({ RUNPROOF_HOME })).toMatchObject({ status: 0, stderr: "" });
});

test("a disk that fills is left with no half of a cache", () => {
  const env = { RUNPROOF_HOME: setUpHome() };
  help(env);
  const folder = join(env.RUNPROOF_HOME, "state/cache");
  const before = readdirSync(folder);
  const limited = ["-c", 'ulimit -f 8; exec "$@"', "sh", process.execPath, built("runproof"), "help"];
  expect(spawnSync("sh", limited, { env: cleanEnv(env) }).status).toBe(0);
  expect(readdirSync(folder)).toEqual(before);
});
