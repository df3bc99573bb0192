import type { Command } from "commander";
import { type AuditedRun, runAudit } from "../../audit/audit.ts";
import { explain, objectionTo } from "../../audit/explanations.ts";
import { RunProofError, UsageError } from "../../lib/errors.ts";
import { reasonToSign } from "../../seal/envelope.ts";
import { Masker } from "../../seal/masking/masker.ts";
import { refuseInStandIn } from "../../store/inside.ts";
import { signingKey } from "../../store/own-key.ts";
import { destinationOf } from "../../store/store.ts";
import { identify } from "../../verify/verify.ts";
import { type AuditFlags, addEvidenceFlags, recentOption, wholeAuditOf } from "../auditing.ts";
import { note, print, printJson } from "../terminal.ts";

type ExplainFlags = Omit<AuditFlags, "in"> & { in?: string; reason: string };

export function define(command: Command): void {
  command
    .description("sign why a run has no proof, which later audits show and accept")
    .argument("<run...>", "the ids of lost runs, as an audit names them")
    .requiredOption("--reason <text>", "why; auditors will read it")
    .option(
      "--in <store>",
      "the folder or bucket that lacks the proofs, and keeps the explanation; by default this machine's store",
    );
  addEvidenceFlags(command)
    .addOption(recentOption())
    .option("--trust <file>", "a trust file to use in place of the team's, or of this machine's store")
    .option("--json", "print the result as JSON")
    .action(explainRuns);
}

async function explainRuns(ids: string[], flags: ExplainFlags): Promise<void> {
  refuseInStandIn("signing an explanation");
  const reason = reasonToSign(flags.reason, new Masker(process.env));
  const signer = await signingKey();
  const request = await wholeAuditOf([], { ...flags, in: flags.in === undefined ? undefined : [flags.in] });
  const objection = objectionTo(identify(signer.publicKey, undefined, request.trust!));
  if (objection)
    throw new RunProofError(
      `nothing is explained: this machine's key is ${objection}, so audits would ignore it. Ask someone whose key is trusted`,
    );
  const { runs, findings } = (await runAudit(request)).audit;
  if (!runs) throw new RunProofError(`nothing is explained: ${findings[0]!.message}`);

  const lost = [...new Set(ids)].flatMap((id) =>
    lostAmong(
      runs.filter(({ runId }) => runId === id),
      id,
    ),
  );
  const store = destinationOf(flags.in?.replace(/\/?$/, "/"));
  const explained = [];
  for (const run of lost) {
    if (run.explanation) note(`${run.runId} was explained already`);
    const path = run.explanation?.path ?? (await explain(run, reason, signer, store));
    explained.push({ runId: run.runId, path });
    if (!flags.json) print(path);
  }
  if (flags.json) printJson(explained);
}

function lostAmong(runs: AuditedRun[], id: string): AuditedRun[] {
  const refusal = (why: string): Error => new RunProofError(`nothing is explained: ${id} ${why}`);
  if (runs.length === 0) throw new UsageError(`the evidence has no run ${id}. Give its whole id, as an audit names it`);
  if (runs.some(({ state }) => state === "two histories")) throw refusal("has two histories, which nothing excuses");
  if (runs.some(({ state }) => state === "running"))
    throw refusal("is probably still running. --recent 0 says that it is not");
  const lost = runs.filter(({ proof, state }) => !proof || state === "unsealed");
  if (lost.length === 0) throw refusal(`is not lost. Its proof is ${runs[0]!.proof}`);
  return lost;
}
