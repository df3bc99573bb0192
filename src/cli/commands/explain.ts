import type { Command } from "commander";
import { type AuditedRun, runAudit } from "../../audit/audit.ts";
import { isBundle } from "../../audit/bundle/layout.ts";
import { explain, objectionTo } from "../../audit/explanations.ts";
import { RunProofError, UsageError } from "../../lib/errors.ts";
import { reasonToSign } from "../../seal/envelope.ts";
import { Masker } from "../../seal/masking/masker.ts";
import { idsMeantBy } from "../../store/find-proof.ts";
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
    .argument("<run...>", "the ids of lost runs, or the start of each")
    .requiredOption("--reason <text>", "why; auditors will read it")
    .option(
      "--in <store>",
      "the folder or bucket that lacks the proofs, and keeps the explanation; by default this machine's store",
    );
  addEvidenceFlags(command)
    .addOption(recentOption())
    .option("--trust <file>", "a trust file to use in place of the team's, or of this machine's trust store")
    .option("--json", "print the result as JSON")
    .action(explainRuns);
}

async function explainRuns(ids: string[], flags: ExplainFlags): Promise<void> {
  refuseInStandIn("signing an explanation");
  if (isBundle(flags.in ?? ""))
    throw new UsageError(
      `${flags.in} is a bundle, which an added file would fail. Name the store that it was made from`,
    );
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

  const known = [...new Set(runs.map(({ runId }) => runId))];
  const lost = [...new Set(ids.map((id) => wholeId(id, known)))].flatMap((id) =>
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

function wholeId(named: string, known: string[]): string {
  const meant = idsMeantBy(named, known);
  const [id, other] = meant;
  if (other)
    throw new UsageError(`${named} fits ${meant.length} runs, such as ${id} and ${other}; give more of the id`);
  if (!id) throw new UsageError(`the evidence has no run ${named}. \`runproof audit\` names those that are lost`);
  return id;
}

function lostAmong(runs: AuditedRun[], id: string): AuditedRun[] {
  const refusal = (why: string): Error => new RunProofError(`nothing is explained: ${id} ${why}`);
  if (runs.some(({ state }) => state === "two histories")) throw refusal("has two histories, which nothing excuses");
  if (runs.some(({ state }) => state === "running"))
    throw refusal("is probably still running. --recent 0 says that it is not");
  const lost = runs.filter(({ proof, state }) => !proof || state === "unsealed");
  if (lost.length === 0) throw refusal(`is not lost. Its proof is ${runs[0]!.proof}`);
  return lost;
}
