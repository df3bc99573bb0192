import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { run, scratch } from "./cli.js";
import { importedLog } from "./imported.js";
import { readProof } from "./proofs.js";

/** An imported log, with its proof's events and what `verify` and `gate` make of it. */
export async function judgedLog(records) {
  const log = await importedLog(records);
  const env = { RUNPROOF_HOME: process.env.RUNPROOF_HOME };
  const { header, trace } = readProof(log.path);
  const of = (type) => trace.filter((event) => event.type === type);
  return {
    ...log,
    header,
    of,
    outcomes: of("tool_result").map(({ call_id, status, exit_code }) => `${call_id} ${status} ${exit_code ?? "-"}`),
    summary: () => JSON.parse(run("runproof", ["verify", "--json", log.path], { env }).stdout).summary,
    gate(rules) {
      const policy = join(scratch(), "policy.yml");
      writeFileSync(policy, rules);
      return run("runproof", ["gate", "--policy", policy, log.path], { env });
    },
  };
}
