// Runs the gate on a pull request. All of it is read from git's objects: nothing is checked out, run or given to a shell.
import { execFileSync, spawnSync } from "node:child_process";
import { closeSync, mkdirSync, mkdtempSync, openSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { Clone } from "../../src/git/clone.ts";
import { defused, printable } from "../../src/lib/printable.ts";
import { parsePolicy } from "../../src/review/gate/policy.ts";
import { faultsAfter, policyTextAt, trustTextAt } from "../../src/team/team-files.ts";
import { commitsOfBot, pullRequest } from "./github.js";

const { POLICY, TRUST, EXEMPT, PROOFS, TESTS, JUNIT, RUNNER_TEMP } = process.env;
const RUNPROOF = join(import.meta.dirname, "../../src/cli/runproof.ts");
const work = mkdtempSync(join(RUNNER_TEMP, "runproof."));

const git = (...args) => execFileSync("git", args, { encoding: "utf8", stdio: "pipe", maxBuffer: Infinity });
/** The id of an object, or else empty. */
const find = (name) => spawnSync("git", ["rev-parse", "-q", "--verify", name], { encoding: "utf8" }).stdout.trim();
/** The branch's tip, not the event's commit, so that a run repeated later knows of a revoked key. */
const tipOf = (branch) => find(`refs/remotes/origin/${branch}^{commit}`);

const annotate = (kind, message) =>
  console.log(`::${kind} title=RunProof gate::${defused(printable(message)).replaceAll("%", "%25")}`);

function save(blob, name) {
  const file = openSync(join(work, name), "w");
  execFileSync("git", ["cat-file", "blob", blob], { stdio: ["ignore", file, "pipe"] });
  closeSync(file);
}

function saveText(text, name) {
  writeFileSync(join(work, name), text);
  return join(work, name);
}

/** The commit whose policy and keys count: the base, but for the one pull request that first brings them in. */
function holderOfRules(pull, base) {
  const paths = [TRUST, POLICY].filter(Boolean);
  const missingIn = (commit) => paths.filter((path) => !find(`${commit}:${path}`));
  const [missing] = missingIn(base);
  if (!missing) return base;
  const main = tipOf(pull.base.repo.default_branch);
  const isFirst = main && [base, main].every((commit) => missingIn(commit).length === paths.length);
  if (!isFirst || missingIn(pull.head.sha).length > 0) throw new Error(`${missing} is not on the base branch.`);
  annotate("warning", "This pull request sets RunProof up, so it is judged by its own policy and keys. Review them.");
  return pull.head.sha;
}

/** The folder that they are copied to, if there are any. */
function proofsIn(commit) {
  const listed = git("ls-tree", "-z", commit, "--", PROOFS.replace(/\/?$/, "/"));
  const proofs = [...listed.matchAll(/\d+ blob (\w+)\t([^\0]*)\0/g)].filter(([, , path]) =>
    /(^|[./])runproof\.json$/.test(path),
  );
  mkdirSync(join(work, "proofs"));
  for (const [, blob, path] of proofs) save(blob, join("proofs", posix.basename(path)));
  return proofs.length > 0 ? join(work, "proofs") : undefined;
}

/** Resolves to the exit status. */
async function judge() {
  const pull = await pullRequest();
  const [base, { sha: head, repo: source }] = [tipOf(pull.base.ref), pull.head];
  if (!base) throw new Error("The base branch is not in the clone. Check out with fetch-depth: 0.");
  if (!find(`${head}^{commit}`)) git("fetch", "--quiet", "--no-recurse-submodules", "--end-of-options", "origin", head);

  const holder = holderOfRules(pull, base);
  const clone = await Clone.open();
  const faults = await faultsAfter(clone, { base, tip: head }, { policy: POLICY ?? "", trust: TRUST });
  for (const fault of faults) annotate("error", fault);
  if (faults.length > 0) return 1;
  const rules = POLICY && (await policyTextAt(clone, holder, POLICY));
  const policy = rules ? parsePolicy(rules, POLICY) : {};
  const args = [
    "--base",
    base,
    "--tree",
    head,
    "--trust",
    saveText(await trustTextAt(clone, holder, TRUST), "trusted-keys"),
  ];
  if (rules) args.push("--policy", saveText(rules, "policy.yml"));
  if (TESTS) args.push("--tests", TESTS);
  if (JUNIT) args.push("--junit", JUNIT);

  const exempt = await commitsOfBot(pull, EXEMPT.split(/[\s,]+/));
  if (policy.statements || exempt.length === pull.commits) {
    args.push(...exempt.flatMap((commit) => ["--exempt", commit]));
    // A fork that was deleted has no address.
    if (source && source.clone_url !== pull.base.repo.clone_url) args.push("--remote", source.clone_url);
  } else {
    const proofs = proofsIn(head);
    if (!proofs) {
      const otherwise = 'To go by statements, put "statements: required" in the policy.';
      annotate("error", `The pull request has no proof. Record one with runproof run. ${otherwise}`);
      return 1;
    }
    args.push(proofs);
  }
  return spawnSync(process.execPath, [RUNPROOF, "gate", ...args], { stdio: "inherit" }).status ?? 2;
}

process.exitCode = await judge().catch((error) => {
  annotate("error", error.message);
  return 2;
});
