// How a verdict reads in a terminal.
import picocolors from "picocolors";
import { printable } from "../lib/printable.ts";
import type { Summary } from "../model/summary.ts";
import { describeCiJob, describeCost, describeGaps, describeKernel, describeWork } from "../model/wording.ts";
import { CHECKS } from "../verify/checks.ts";
import type { ProofResult, SignedBy } from "../verify/result.ts";
import { CHECK_LABELS, describeGrade, notesOn } from "../verify/wording.ts";
import { terminalWidth, wrap } from "./columns.ts";
import { write } from "./terminal.ts";

export const colours = picocolors.createColors(Boolean(process.stdout.isTTY) && picocolors.isColorSupported);

export const VERDICT_COLOURS = { verified: colours.green, unproven: colours.yellow, failed: colours.red };

export const paintDiff = (line: string): string =>
  line.startsWith("+") ? colours.green(line) : line.startsWith("-") ? colours.red(line) : line;

const ADVICE: Record<string, string> = {
  // This never prints the file's own key: a reader who pasted that would trust whoever made the file.
  SIGNER_UNTRUSTED:
    "Ask the signer for their key (`runproof key` prints it), by another route than this file.\n" +
    "  Then: runproof trust add THEIR_KEY THEIR_NAME",
  RUNNING: "--allow-running accepts that.",
  WITHHELD: "--allow-withheld accepts that.",
};

const KEY_FROM_INSIDE = "Do not trust this key: a recorder inside a run signs with one that the agent can read.";

export function printChecks({ checks, wrongFile }: ProofResult): void {
  if (wrongFile) return;
  for (const check of CHECKS) {
    const { name, passed, failed } = CHECK_LABELS[check];
    const outcome = checks[check];
    if (outcome === null) write(colours.dim(`- ${name} not checked\n`));
    else write(outcome ? `${colours.green("✓")} ${passed}\n` : `${colours.red("✗")} ${failed}\n`);
  }
  write("\n");
}

/** On a terminal, a text that does not fit is wrapped, with its later lines indented to the margin. */
const hanging = (text: string, margin: number): string =>
  terminalWidth ? [...wrap(text, terminalWidth - margin)].join(`\n${" ".repeat(margin)}`) : printable(text);

export const printFact = (label: string, text: string): void =>
  write(`${colours.dim(label.padEnd(10))}${hanging(text, 10)}\n`);

const TRUST = { trusted: "trusted", untrusted: "NOT trusted", revoked: "REVOKED", unchecked: "not checked" };

export function printSigner({ name, fingerprint, trust, retired }: SignedBy): void {
  const standing = `${TRUST[trust]}${retired ? ", and retired" : ""}`;
  printFact("Signer", `${name ? `${name}, ` : ""}fingerprint ${fingerprint} (${standing})`);
}

/** Who signed an intact proof, and what it says of its run. One that fails has no summary, and only its signer is told. */
export function printFacts({ signer, proof, anchors = [] }: ProofResult, summary: Summary | undefined): void {
  printSigner(signer!);
  if (!proof || !summary) return;
  const { header, context } = proof;
  const project = header.project ? ` in ${header.project}` : "";
  const ending = typeof context.ended_by === "string" ? ` (${context.ended_by})` : "";
  printFact("Grade", describeGrade(proof));
  printFact("Run", `${header.agent_id}${project}, ${header.status}${ending}, ${header.run_id}`);
  for (const [label, text] of notesOn(proof, anchors)) printFact(label, text);
  const work = {
    CI: describeCiJob(summary),
    Did: describeWork(summary),
    Took: describeCost(summary),
    Gaps: describeGaps(summary),
    Traced: describeKernel(summary),
  };
  for (const [label, text] of Object.entries(work)) if (text) printFact(label, text);
}

export function printVerdict({
  verdict,
  errors,
  signer,
  proof,
}: Pick<ProofResult, "verdict" | "errors" | "signer" | "proof">): void {
  const caveat = verdict === "verified" && signer?.trust === "unchecked" ? " (the signer was not checked)" : "";
  write(`${colours.bold(VERDICT_COLOURS[verdict](verdict.toUpperCase()))}${caveat}\n`);
  for (const { code, message } of errors) {
    write(`- ${hanging(message, 2)}\n`);
    const advice = code === "SIGNER_UNTRUSTED" && proof?.inside ? KEY_FROM_INSIDE : ADVICE[code];
    if (verdict === "unproven" && advice) write(`  ${advice}\n`);
  }
}
