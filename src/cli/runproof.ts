// The Action runs this file from its source, without `start.ts`.
import "./uncaught.ts";
import { runProgram } from "./program.ts";

runProgram("runproof", "Signed proofs of what an AI agent did, which anyone can verify offline.", {
  "Set up a clone, and see who wrote what": {
    init: ["turn RunProof on in this clone", () => import("./commands/init.ts")],
    status: ["say what is recorded in this clone, and what is not", () => import("./commands/status.ts")],
    push: ["sign a statement of this branch's commits, and send it", () => import("./commands/push.ts")],
    log: ["list commits with the runs that wrote their lines", () => import("./commands/log.ts")],
    blame: ["show which run wrote each line of a file", () => import("./commands/blame.ts")],
  },
  "Record runs": {
    run: ["start an agent, record it from outside, and seal the run", () => import("./commands/run.ts")],
    watch: ["record every local agent's sessions as they happen", () => import("./commands/watch.ts")],
    import: ["seal finished logs, or verified receipts, as proofs", () => import("./commands/import.ts")],
    mcp: ["stand in for an MCP server, and record each call", () => import("./commands/mcp.ts")],
    otlp: ["receive OpenTelemetry spans, and seal them as proofs", () => import("./commands/otlp.ts")],
  },
  "Judge the evidence": {
    verify: ["check that evidence is intact, and who signed it", () => import("./commands/verify.ts")],
    gate: ["pass or refuse a change by the policy", () => import("./commands/gate.ts")],
    waive: ["sign a waiver for commits that the gate refuses", () => import("./commands/waive.ts")],
    statement: ["print a commit's statement", () => import("./commands/statement.ts")],
  },
  "Read runs": {
    list: ["list stored proofs, newest first", () => import("./commands/list.ts")],
    show: ["tell a run's steps, or the runs behind a commit", () => import("./commands/show.ts")],
    view: ["open a run or a change in the browser", () => import("./commands/view.ts")],
    diff: ["show where two runs differ", () => import("./commands/diff.ts")],
    search: ["find steps in stored runs by their text, command or file", () => import("./commands/search.ts")],
    stats: ["total the calls, tokens and estimated cost of stored runs", () => import("./commands/stats.ts")],
  },
  "Keep and share proofs": {
    report: ["write a run or a change as one HTML file that verifies itself", () => import("./commands/report.ts")],
    export: ["write a run as CSV, Markdown or OTLP/JSON", () => import("./commands/export.ts")],
    redact: ["copy a proof with content withheld", () => import("./commands/redact.ts")],
    archive: ["name the store that gets a copy of each proof, and send them", () => import("./commands/archive.ts")],
  },
  "Show that nothing is missing": {
    audit: ["check that every run has its proof", () => import("./commands/audit.ts")],
    explain: ["sign why a run has no proof", () => import("./commands/explain.ts")],
    bundle: ["write a period's evidence as a folder for an auditor", () => import("./commands/bundle.ts")],
    anchor: ["add an anchor to a proof, which shows by when it existed", () => import("./commands/anchor.ts")],
    ledger: ["serve or audit a ledger, an append-only record of runs", () => import("./commands/ledger.ts")],
  },
  "Manage keys": {
    key: ["print or replace this machine's key", () => import("./commands/key.ts")],
    trust: ["list or change the signers that you trust", () => import("./commands/trust.ts")],
  },
});
