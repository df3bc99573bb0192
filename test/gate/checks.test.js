import { beforeEach, describe, expect, test } from "vitest";
import { ownHome } from "../support/proofs.js";
import { bash, edit, refusals } from "./support.js";

beforeEach(() => void ownHome());

const tests = () => bash("npm test");

describe("the recorder's check", () => {
  const git = (tree) => ({ head: null, tree, changed: {} });
  const check = (exit_code, tree, command = "npm test") => ({
    type: "check",
    command,
    exit_code,
    output: "",
    git: tree && git(tree),
  });
  const judged = (events, more) => refusals(events, undefined, { git: git("final"), ...more });

  test("outranks the log", async () => {
    expect(await judged([bash("npm test", 1), edit(), check(0, "final")])).toBe("");
    expect(await judged([tests(), check(1, "final")])).toMatch(/check of "npm test" exited with 1 @4/);
    expect(await judged([tests(), check(1, "final")], { withhold: [4] })).toMatch(/cannot be decided/);
  });

  test("must be of the final tree, and of that command", async () => {
    expect(await judged([check(0, "earlier")])).toMatch(/not of the final tree/);
    expect(await judged([check(0)])).toMatch(/cannot be decided/);
    expect(await judged([check(0, "final", "npm test || true")])).toMatch(/ran no check/);
    expect(await judged([tests()])).toMatch(/ran no check/);
  });

  test("must come last outside a repository", async () => {
    expect(await refusals([check(0)])).toBe("");
    expect(await refusals([check(0), check(0, undefined, "make")])).toMatch(/"make" could have/);
  });
});
