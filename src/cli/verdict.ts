// How a verdict reads in a terminal.
import picocolors from "picocolors";
import { printable } from "../lib/printable.ts";
import type { Summary } from "../model/summary.ts";
import { describeCost, describeGaps, describeWork } from "../model/wording.ts";
import { CHECKS } from "../verify/checks.ts";
import type { IntactProof, ProofResult, SignedBy } from "../verify/result.ts";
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

export function printChecks({ checks }: ProofResult): void {
  for (const check of CHECKS) {
    const { name, passed, failed } = CHECK_LABELS[check];
    const outcome = checks[check];
    if (outcome === null) write(colours.dim(`- ${name} not checked\n`));
    else write(outcome ? `${colours.green("✓")} ${passed}\n` : `${colours.red("✗")} ${failed}\n`);
  }
}

/** On a terminal, a text that does not fit is wrapped, with its later lines indented to the margin. */
const hanging = (text: string, margin: number): string =>
  terminalWidth ? [...wrap(text, terminalWidth - margin)].join(`\n${" ".repeat(margin)}`) : printable(text);

export const printFact = (label: string, text: string): void =>
  write(`${colours.dim(label.padEnd(10))}${hanging(text, 10)}\n`);

const TRUST = { trusted: "trusted", untrusted: "NOT trusted", revoked: "REVOKED", unchecked: "not checked" };

export function printSigner({ name, fingerprint, trust }: SignedBy): void {
  printFact("Signer", `${name ? `${name}, ` : ""}fingerprint ${fingerprint} (${TRUST[trust]})`);
}

export function printFacts(proof: IntactProof, anchors: ProofResult["anchors"] = []): void {
  const { header, context } = proof;
  printFact("Grade", describeGrade(proof));
  const ending = typeof context.ended_by === "string" ? ` (${context.ended_by})` : "";
  printFact(
    "Run",
    `${header.agent_id}${header.project ? ` in ${header.project}` : ""}, ${header.status}${ending}, ${header.run_id}`,
  );
  for (const [label, text] of notesOn(proof, anchors)) printFact(label, text);
}

export function printSummary(summary: Summary): void {
  const facts = { Did: describeWork(summary), Took: describeCost(summary), Gaps: describeGaps(summary) };
  for (const [label, text] of Object.entries(facts)) if (text) printFact(label, text);
}

export function printVerdict({ verdict, errors, signer }: ProofResult): void {
  const caveat = verdict === "verified" && signer?.trust === "unchecked" ? " (the signer was not checked)" : "";
  write(`${colours.bold(VERDICT_COLOURS[verdict](verdict.toUpperCase()))}${caveat}\n`);
  for (const { code, message } of errors) {
    write(`- ${hanging(message, 2)}\n`);
    if (verdict === "unproven" && ADVICE[code]) write(`  ${ADVICE[code]}\n`);
  }
}
