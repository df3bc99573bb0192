import { execFileSync, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import canonicalize from "canonicalize";
import { expect, test } from "vitest";
import { cleanEnv, root, scratch } from "../support/cli.js";
import { describeIf } from "../support/needs.js";
import { checkpointOf, team } from "../support/reports.js";

const GOPATH = "/usr/share/gocode";
const present = existsSync(`${GOPATH}/src/golang.org/x/mod/sumdb/tlog`) && spawnSync("go", ["version"]).status === 0;

describeIf(present, "Debian's golang-go and golang-golang-x-mod-dev", "Go's transparency-log client", () => {
  test("verifies a checkpoint, an inclusion and consistency, and notices when each is false", async () => {
    const folder = scratch();
    const program = join(folder, "check");
    const env = cleanEnv({ GOPATH, GO111MODULE: "off" });
    execFileSync("go", ["build", "-o", program, join(root, "test/ledger/check.go")], { env });

    const { serve, report } = team(join(folder, "ledger.sqlite"));
    const ledger = await serve("--origin", "example.com/runs");
    const fork = await serve("--origin", "example.com/runs", "--db", join(folder, "fork.sqlite"));
    await fork.add(report("start", "other"));
    const checkpoints = [];
    let added;
    for (let round = 0; round < 6; round++) {
      const answers = await Promise.all(
        Array.from({ length: 50 }, (_, n) => ledger.add(report("start", `r${round}-${n}`))),
      );
      added ??= answers[7];
      checkpoints.push(await checkpointOf(ledger));
    }
    const check = (old, entry = added.entry) =>
      spawnSync(program, [ledger.url, ledger.key, old, added.index, canonicalize(entry)], { encoding: "utf8", env });

    for (const [round, old] of checkpoints.entries())
      expect(check(old).stdout).toBe(`entry ${added.index} is in 300, which extends ${50 * (round + 1)}\n`);
    expect(check(checkpoints[0].replace("\n50\n", "\n51\n")).stderr).toContain("checkpoint:");
    expect(check(checkpoints[0], { ...added.entry, received_at: "" }).stderr).toContain("inclusion:");
    expect(check(await checkpointOf(fork)).stderr).toContain("consistency:");
  });
});
