import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { jsonl, run, scratch } from "../support/cli.js";
import { readProof } from "../support/proofs.js";

const TOKEN = "a-token-that-the-job-holds-0123456789";
const GITHUB = {
  ...{ GITHUB_ACTIONS: "true", GITHUB_WORKFLOW: "Fix", GITHUB_JOB: "agent", GITHUB_ACTOR: "octocat" },
  ...{
    GITHUB_SERVER_URL: "https://example.com",
    GITHUB_REPOSITORY: "a/b",
    GITHUB_RUN_ID: "7",
    GITHUB_RUN_ATTEMPT: "2",
  },
};
const GITLAB = {
  ...{ GITLAB_CI: "true", CI_CONFIG_PATH: ".gitlab-ci.yml", CI_JOB_NAME: `deploy ${TOKEN}`, CI_JOB_TOKEN: TOKEN },
  ...{ GITLAB_USER_LOGIN: "tanuki", CI_JOB_URL: "x".repeat(501) },
};

function job(variables) {
  const cwd = scratch();
  const runproof = (...args) => run("runproof", args, { cwd, env: { HOME: cwd, ...variables } });
  return { runproof, cwd, proof: join(cwd, "proof.json") };
}

test("a run in CI notes its job, as the signer's word and only in content", () => {
  const { runproof, proof } = job(GITHUB);
  runproof("run", "--out", proof, "--check", "true");
  expect(runproof("verify", proof).stdout).toContain(
    "CI        on the signer's word: GitHub Actions, workflow Fix, job agent, started by octocat, " +
      "https://example.com/a/b/actions/runs/7/attempts/2\n",
  );
  const withheld = readProof(proof);
  delete withheld.trace[0].content;
  expect(JSON.stringify(withheld)).not.toContain("octocat");
});

test("what it notes is masked and bounded, and an imported log gets none of it", () => {
  const { runproof, cwd, proof } = job(GITLAB);
  runproof("run", "--out", proof, "--check", "true");
  expect(JSON.parse(runproof("verify", "--json", proof).stdout).summary.ci).toEqual({
    ...{ service: "GitLab CI", workflow: ".gitlab-ci.yml", actor: "tanuki" },
    job: expect.stringMatching(/^deploy \[/),
  });
  writeFileSync(join(cwd, "log"), jsonl([{ type: "tool_called", call_id: "c", tool: "t", input: "" }]));
  expect(JSON.stringify(readProof(runproof("import", "log").stdout.trim()))).not.toContain("GitLab");
});
