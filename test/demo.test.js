import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, test } from "vitest";
import { readJsonl, root, run, scratch } from "./support/cli.js";

const example = (name, options) =>
  spawnSync(process.execPath, [join(root, "examples", name)], { encoding: "utf8", ...options });

test("the demo needs no set-up, traces a line, refuses a gap, catches every edit and leaves only a report", () => {
  const folder = scratch();
  const env = { PATH: process.env.PATH, HOME: folder, TMPDIR: folder };
  const { status, stdout, stderr } = example("demo.js", { cwd: folder, env });
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });

  const [, , , blamed, passed, gap, proof, edited, receipts, editedReceipts, cut] = stdout.split(/^\d+\. /m);
  const [, shown, verified] = proof.split("$ runproof");
  expect(blamed).toMatch(/agent .*a \+ b;\n.*unrecorded .*zero.*"The test of sum.js fails. Fix it."/s);
  expect(passed).toMatch(/example.*PASSED/s);
  expect(gap).toMatch(/no trusted statement.*REFUSED/s);
  expect(shown).toMatch(/✗ command .*exit 1[\s\S]*✓ edit_file sum\.js[\s\S]*✓ check /);
  expect(verified).toMatch(/✓ Signature valid[\s\S]*receipted[\s\S]*VERIFIED/);
  expect(edited).toMatch(/✗ Hash chain broken[\s\S]*FAILED/);
  expect(receipts).toMatch(/^ +OK 4$/m);
  expect(editedReceipts).toMatch(/TAMPERED line 1\b[\s\S]*FAILED/);
  expect(cut).toMatch(/TAMPERED .*the end is cut off/);
  const report = stdout.trimEnd().split("\n").at(-1).trim();
  const signer = /ed25519:\w{64}/.exec(stdout)[0];
  expect(run("runproof", ["verify", "--signer", signer, report]).status).toBe(0);
  expect(readdirSync(folder)).toEqual([basename(dirname(report))]);
});

test("the example agent logs what really happens: in an empty folder, every call fails", () => {
  const folder = scratch();
  expect(example("scripted-agent.js", { cwd: folder, env: { PATH: process.env.PATH } }).status).toBe(1);
  const results = readJsonl(join(folder, "session.jsonl")).filter(({ type }) => type === "tool_result");
  expect(results.map(({ status }) => status)).toEqual(["error", "error", "error", "error"]);
});
