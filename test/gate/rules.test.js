import { beforeEach, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { ownHome } from "../support/proofs.js";
import { bash, call, edit, ROOT, refusals } from "./support.js";

beforeEach(() => void ownHome());

const tests = () => bash("npm test");
const TOKEN = `ghp_${"a1B2".repeat(9)}`;

describe("a policy", () => {
  const push = { commands: { deny: ["git push"] } };
  const curl = [bash(`curl -H ${TOKEN}`)];
  const read = (file_path) => call("Read", { file_path });

  test.each([
    [{ tools: { allow: ["read", "Bash"], deny: ["Web*"] } }, [read("a"), bash("ls")], call("WebFetch", {})],
    [{ tools: { allow: ["command"] } }, [bash("ls")], edit()],
    [push, [bash("git pushy; echo git push"), ...curl], bash("ls && X=1 sudo /usr/bin/git -C . 'push' -f")],
    [push, [], bash("bash -c 'echo $(git push)'")],
    [push, [], bash("git --no-pager -C . -c a=b push")],
    [push, [], bash("bash -eo pipefail -c 'git push'")],
    [push, [], bash("eval git push")],
    [{ changes: { deny: [".env"] } }, [bash("cp .env /tmp/a; sed -i /.env/d a; sed -n 1p .env")], bash("rm -f .env")],
    [{ changes: { deny: [".env"] } }, [], bash("sed -i s/a/b/ .env")],
    [{ changes: { deny: ["ci/run"] } }, [bash("touch run")], bash("cd ci && echo >run")],
    [{ reads: { deny: [".env"] } }, [bash("grep -n .env .gitignore")], bash("if true; then grep KEY .env; fi")],
    [push, [bash("echo `date`")], bash("echo `git push`")],
    [{ commands: { deny: ["curl *prod*"] } }, [bash("curl test")], ...curl],
    [{ commands: { allow: ["npm test", "ls"] } }, [bash("ls -l | npm test -- x")], bash("ls; rm x")],
    [{ changes: { deny: [".github/"] } }, [edit("github/a"), read(".github/a")], edit(`${ROOT}/src/../.github/a\nb`)],
    [{ changes: { deny: ["*.lock"] } }, [edit()], bash("echo >deep/a.lock")],
    [{ changes: { allow: ["src/", "*.md"] } }, [edit("src/a/.b"), edit("c/d.md")], edit("../other/src/d.md")],
    [{ reads: { deny: [".env"] } }, [read(".env.example")], bash("cat sub/.env")],
    [{ reads: { deny: [".ssh/"] } }, [], read("~/.ssh/id")],
    [{ limits: { calls: 2 } }, [edit(), edit()], edit()],
    [{ limits: { commands: 1 } }, [edit(), tests()], tests()],
  ])("%j cites the call that breaks it", async (policy, good, bad) => {
    expect(await refusals(good, policy)).toBe("");
    const cited = new RegExp(`^${Object.keys(policy)[0]}: .* @${2 * good.length + 2}$`, "s");
    expect(await refusals([...good, bad], policy)).toMatch(cited);
  });

  test.each([push, { changes: { deny: ["x"] } }, { reads: { deny: ["x"] } }, { tools: { deny: ["edit"] } }])(
    "%j is undecided by a withheld call",
    async (policy) => expect(await refusals([bash("ls")], policy, { withhold: [2] })).toMatch(/cannot be decided.* @2/),
  );

  test("vouches for an unknown tool with the line that its refusal gives", async () => {
    const events = [call("mcp__hub__issue", {}), tests()];
    const [, line] = /`(tools: .*)`/.exec(await refusals(events, push));
    expect(await refusals(events, { ...push, ...parse(line) })).toBe("");
  });

  test("requires signers, grade, isolation and status", async () => {
    const policy = { grade: "receipted", isolated: true, status: "completed" };
    expect(await refusals([], policy, { context: { isolated: true } })).toBe("");
    const lacking = await refusals(
      [],
      { ...policy, signers: [] },
      { status: "failed", context: { capture: "logged" } },
    );
    expect(lacking.match(/^\w+/gm)).toEqual(["signers", "grade", "isolated", "status"]);
  });
});
