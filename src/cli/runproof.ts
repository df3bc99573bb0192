#!/usr/bin/env node
const DESCRIPTION = "Signed proofs of what an AI agent did, which anyone can verify offline.";

const COMMANDS = {
  init: () => import("./commands/init.ts"),
  status: () => import("./commands/status.ts"),
  push: () => import("./commands/push.ts"),
  log: () => import("./commands/log.ts"),
  blame: () => import("./commands/blame.ts"),
  waive: () => import("./commands/waive.ts"),
  run: () => import("./commands/run.ts"),
  watch: () => import("./commands/watch.ts"),
  import: () => import("./commands/import.ts"),
  archive: () => import("./commands/archive.ts"),
  otlp: () => import("./commands/otlp.ts"),
  mcp: () => import("./commands/mcp.ts"),
  verify: () => import("./commands/verify.ts"),
  statement: () => import("./commands/statement.ts"),
  list: () => import("./commands/list.ts"),
  search: () => import("./commands/search.ts"),
  stats: () => import("./commands/stats.ts"),
  show: () => import("./commands/show.ts"),
  diff: () => import("./commands/diff.ts"),
  gate: () => import("./commands/gate.ts"),
  report: () => import("./commands/report.ts"),
  view: () => import("./commands/view.ts"),
  redact: () => import("./commands/redact.ts"),
  export: () => import("./commands/export.ts"),
  anchor: () => import("./commands/anchor.ts"),
  audit: () => import("./commands/audit.ts"),
  explain: () => import("./commands/explain.ts"),
  bundle: () => import("./commands/bundle.ts"),
  ledger: () => import("./commands/ledger.ts"),
  key: () => import("./commands/key.ts"),
  trust: () => import("./commands/trust.ts"),
};

if (/^(push|log|blame)$/.test(process.argv[2] ?? "")) await import(new URL("./team-start.js", import.meta.url).href);
else await (await import("./program.ts")).runProgram("runproof", DESCRIPTION, COMMANDS);
