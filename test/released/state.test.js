import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { readJsonl } from "../support/cli.js";
import { proofPaths, stepsOf } from "../support/sessions.js";
import { describeReleases } from "./stored.js";
import { CALLS, DATA, logOf, transcriptOf } from "./story.js";

const proofsIn = (folder) => proofPaths(folder).map((path) => JSON.parse(readFileSync(path)));

/** The steps of each proof of a session, in the order in which the proofs continue each other. */
function stretchesOf(session, proofs) {
  const own = proofs.filter((proof) => stepsOf(proof).some((step) => step.startsWith(session)));
  let last;
  return own.map(() => {
    last = own.find(({ context }) => context.continues === last?.commitments.proof_hash);
    return stepsOf(last).map((step) => step.replace(`${session}-`, ""));
  });
}

describeReleases("the state", (open) => {
  test("each killed run is sealed once, as running, with every event of its journal", async () => {
    const { path, read, store, runproof } = open();
    const journals = readdirSync(path(DATA, "journals"))
      .filter((name) => name.endsWith(".journal"))
      .map((name) => readJsonl(path(DATA, "journals", name)));
    expect((await runproof("list")).stderr).toContain(`goes to the ledger at ${read("urls.json").postgres}`);
    expect(await runproof("list")).toMatchObject({ status: 0, stderr: "" });
    expect((await runproof("verify", "--allow-running", store)).status).toBe(0);

    const recovered = proofsIn(store).filter(({ header }) => header.status === "running");
    expect([journals.length, recovered.length]).toEqual([2, 2]);
    for (const lines of journals) {
      const { run_id, agent_id, project, started_at } = lines.findLast(({ run }) => run).run.header;
      const { header, context, trace } = recovered.find(({ header }) => header.run_id === run_id);
      expect(header).toMatchObject({ agent_id, project, started_at });
      expect(context.capture).toBe(agent_id === "killed" ? "logged" : "receipted");
      expect(trace).toEqual(lines.flatMap(({ event }) => event ?? []));
    }
    const copies = proofsIn(path("team"));
    expect(copies).toEqual(recovered.filter(({ header }) => header.agent_id === "killed"));
    const outputs = copies[0].trace.filter(({ type }) => type === "tool_result").map(({ content }) => content.output);
    expect(outputs).toEqual([CALLS[0].output, CALLS[1].output]);
  });

  test("import --all seals nothing twice, not even what a killed watcher had begun, and goes on from there", async () => {
    const { path, store, runproof } = open();
    const stored = proofPaths(store).map((name) => [name, readFileSync(name, "utf8")]);
    expect(await runproof("import", "--all")).toMatchObject({
      status: 0,
      stderr: expect.stringContaining("2 sessions found, 0 new proofs"),
    });
    appendFileSync(path(logOf("archived")), transcriptOf("archived", CALLS.slice(1)));
    appendFileSync(path(logOf("watched")), transcriptOf("watched", CALLS.slice(2)));
    expect((await runproof("import", "--all")).status).toBe(0);
    expect((await runproof("verify", "--allow-running", store)).status).toBe(0);

    const proofs = proofsIn(store);
    expect(stretchesOf("archived", proofs)).toEqual([
      ["read", "read ok"],
      ["edit", "edit ok", "test", "test error"],
    ]);
    expect(stretchesOf("watched", proofs)).toEqual([
      ["read", "read ok"],
      ["edit", "edit ok"],
      ["test", "test error"],
    ]);
    for (const [name, text] of stored) expect(readFileSync(name, "utf8")).toBe(text);
  });
});
