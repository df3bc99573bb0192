import { readFileSync } from "node:fs";
import { join } from "node:path";
import { redactRunProof, startRun } from "runproof";
import { expect, test } from "vitest";
import { run, scratch } from "../support/cli.js";
import { ownHome, proofOf } from "../support/proofs.js";
import { ask, indexOf } from "./support.js";

const LABELS = {
  ann: { tags: ["prod", "eu"], metadata: { user: { id: "u_4217" }, request: 7, roles: ["admin", "ops"], q: "a=b" } },
  bob: { tags: ["prod"], metadata: { user: { id: "u_42170" }, request: 8 } },
  cy: {},
};
const act = (run) => void run.tool("lookup", () => "found")({});

async function store(labels = LABELS) {
  const [env, out, paths] = [ownHome(), scratch(), {}];
  for (const [agentId, own] of Object.entries(labels))
    paths[agentId] = (await proofOf(act, { agentId, out, ...own })).path;
  return { env, out, paths };
}

test("a run is found by its tags and metadata, whole and exactly, and the index holds neither", async () => {
  const { env, out } = await store();
  const found = (...args) => ask(env, "search", "--in", out, ...args).answer.runs;
  for (const [agents, ...args] of [
    ["ann", "--meta", "user.id=u_4217"],
    ["ann bob", "--tag", "prod", "--tag", "none"],
    ["bob", "--meta", "request=7", "--meta", "request=8", "--meta", "user.id=u_42170"],
    ["ann", "--meta", "roles=ops", "--meta", "q=a=b", "--tag", "eu", "--tool", "lookup"],
    ["", "--tag", "eu", "--meta", "request=8"],
    ["ann bob", "U_4217"],
  ]) {
    const names = found(...args).map(({ agent }) => agent);
    expect(names.sort().join(" "), args.join(" ")).toBe(agents);
  }
  expect(found("--tag", "eu")[0].steps).toMatchObject([{ seq: 1, text: expect.stringContaining("user.id=u_4217") }]);
  expect(ask(env, "list", out, "--meta", "request=8").answer).toMatchObject([{ header: { agent_id: "bob" } }]);
  expect(ask(env, "stats", "--in", out, "--tag", "prod").answer.total.runs).toBe(2);
  expect(readFileSync(indexOf(env), "latin1")).not.toContain("u_4217");
  expect(ask(env, "search", "--meta", "user")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("user=u_42"),
  });
});

test("withheld labels are gone, and a search says which runs it could not decide", async () => {
  const many = { metadata: { ids: Array.from({ length: 1001 }, (_, n) => n) } };
  const { env, out, paths } = await store({ ann: LABELS.ann, many, cy: {} });
  const copy = join(scratch(), "copy.runproof.json");
  await redactRunProof(readFileSync(paths.ann), { patterns: [/u_4217/], out: copy });
  expect(readFileSync(copy, "utf8")).not.toMatch(/u_4217|admin|"prod"/);
  const withheld = ["--in", join(copy, ".."), "--allow-withheld", "--tag", "eu"];
  expect(ask(env, "search", ...withheld).answer).toMatchObject({ runs: [], unseen: [{ kind: "labels", count: 1 }] });
  expect(ask(env, "stats", ...withheld).answer.unseen.labels).toHaveLength(1);
  const { stderr } = run("runproof", ["list", out, "--meta", "ids=1000"], { env });
  expect(stderr).toMatch(/not searched: tags and metadata .* too many to keep, in run_/);
});

test("labels are masked, and are shown and exported as text", async () => {
  const token = `ghp_${"aB3dE6gH9".repeat(4)}`;
  const metadata = { user: "u_4217\x1b[2J", password: "correct-horse-9-battery" };
  const { env, paths } = await store({ ann: { tags: ["prod", token], metadata } });
  expect(readFileSync(paths.ann, "utf8")).not.toMatch(new RegExp(`${token}|correct-horse`));
  const printed = (...args) => run("runproof", [...args, paths.ann], { env }).stdout;
  const shown = printed("show");
  expect(shown).toMatch(/^Tags +prod, /m);
  expect(shown).toMatch(/^Metadata .*password=/m);
  expect(shown).toContain("user=u_4217");
  expect(shown).not.toContain("\x1b[2J");
  expect(printed("verify")).not.toContain("u_4217");
  expect(printed("export", "--format", "csv")).toContain("user=u_4217");
  expect(printed("export", "--format", "markdown")).toMatch(/\*\*Metadata\*\*.*4217/);
  const { spans } = JSON.parse(printed("export", "--format", "otlp")).resourceSpans[0].scopeSpans[0];
  const attributes = Object.fromEntries(spans.at(-1).attributes.map(({ key, value }) => [key, value]));
  expect(attributes["runproof.metadata.user"]).toEqual({ stringValue: metadata.user });
  expect(attributes["runproof.tags"].arrayValue.values[0]).toEqual({ stringValue: "prod" });
});

test.each([{ tags: "prod" }, { tags: [1] }, { metadata: ["a"] }, { metadata: "a" }])(
  "%j is refused",
  async (labels) => {
    ownHome();
    await expect(startRun(labels)).rejects.toThrow(/^(tags|metadata) must be/);
  },
);
