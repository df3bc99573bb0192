import type { Command } from "commander";
import { Clone } from "../../git/clone.ts";
import { commitsIn } from "../../git/history.ts";
import { attribute, type CreditedCommit } from "../../review/attribution/attribute.ts";
import { countsOf } from "../../review/statements/stated-commit.ts";
import { openEvidence } from "../../team/evidence.ts";
import { print, printJson, warn } from "../terminal.ts";

export function define(command: Command): void {
  command
    .description("list commits with the runs that wrote their lines")
    .argument("[range...]", "as git takes them; by default HEAD")
    .option("--json", "print them as JSON")
    .action(log);
}

async function log(range: string[], { json }: { json?: true }): Promise<void> {
  const clone = await Clone.open();
  const [commits, { evidence }] = await Promise.all([
    commitsIn(clone, range.length > 0 ? range : ["HEAD"]),
    openEvidence(clone, warn),
  ]);
  const entries: ReturnType<typeof entryOf>[] = [];
  for await (const credited of attribute(clone, commits, evidence)) {
    const entry = entryOf(credited);
    if (json) entries.push(entry);
    else print(`${entry.commit.slice(0, 12)} ${entry.classes.agent} of ${entry.added} ${entry.subject}`);
  }
  if (json) printJson(entries);
}

function entryOf(credited: CreditedCommit) {
  const runs = new Map<string, { runId: string; agent: string; added: number; removed: number }>();
  for (const line of credited.files.flatMap(({ lines }) => lines)) {
    if (line.class !== "agent") continue;
    const { runId, agent } = line.origin.run;
    if (!runs.has(runId)) runs.set(runId, { runId, agent, added: 0, removed: 0 });
    runs.get(runId)![line.sign === "+" ? "added" : "removed"]++;
  }
  const classes = countsOf(credited, "+");
  const { id, subject } = credited.commit;
  return {
    commit: id,
    subject,
    added: classes.agent + classes.possible + classes.unrecorded,
    classes,
    runs: [...runs.values()],
  };
}
