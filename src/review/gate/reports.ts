// The gate's result for people and for CI. In every form, what a proof says stays text.

import { markdownCode, markdownText } from "../../lib/markdown.ts";
import { defused, printable } from "../../lib/printable.ts";
import type { RuleFinding } from "./finding.ts";
import type { GateResult } from "./gate.ts";

const MARKS = { held: "✓", refused: "✗", noted: "!" };
const FILES_NAMED = 20;

const verdictOf = ({ passed }: GateResult): string => (passed ? "PASSED" : "REFUSED");

const eventsOf = ({ events }: RuleFinding): string => [...new Set(events)].join(", ");

function filesOf({ files = [] }: RuleFinding, show: (path: string) => string = String): string {
  const more = files.length > FILES_NAMED ? ` and ${files.length - FILES_NAMED} more` : "";
  return files.length > 0 ? `: ${files.slice(0, FILES_NAMED).map(show).join(", ")}${more}` : "";
}

function sentenceOf(finding: RuleFinding): string {
  const events = eventsOf(finding);
  const commits = finding.outcome === "held" ? [] : (finding.commits ?? []).map((id) => id.slice(0, 12));
  return `${commits.length > 0 ? `${commits.join(", ")}: ` : ""}${finding.message}${filesOf(finding)}${events && ` (event${events.includes(",") ? "s" : ""} ${events})`}`;
}

/** The findings under each proof's heading, and then those about all of them. */
function sectionsOf({ proofs, findings }: GateResult): { file?: string; facts: string; findings: RuleFinding[] }[] {
  const files = new Set([...findings.flatMap(({ proof }) => proof ?? []), undefined]);
  return [...files]
    .map((file) => {
      const { grade, isolated, proofHash } = proofs.find((proof) => proof.file === file) ?? {};
      const facts = grade ? ` (${grade}, ${isolated ? "" : "not "}isolated, ${proofHash})` : "";
      return { file, facts, findings: findings.filter(({ proof }) => proof === file) };
    })
    .filter((section) => section.findings.length > 0);
}

/** No line starts with a proof's words, so none can pass for a verdict or a workflow command. */
export const asLines = (result: GateResult): string[] =>
  [
    ...sectionsOf(result).flatMap(({ file, facts, findings }) => [
      ...(file === undefined ? [] : [`Proof ${file}${facts}`]),
      ...findings.map((finding) => `${MARKS[finding.outcome]} ${finding.rule}: ${sentenceOf(finding)}`),
      "",
    ]),
    verdictOf(result),
  ].map(printable);

export const SUMMARY_START = "## RunProof gate: ";

export const asMarkdown = (result: GateResult): string =>
  [
    `${SUMMARY_START}${verdictOf(result)}\n`,
    ...sectionsOf(result).flatMap(({ file, facts, findings }) => [
      ...(file === undefined ? [] : [`Proof ${markdownCode(file)} ${markdownText(facts)}\n`]),
      "| | Rule | Finding | Events |\n|---|---|---|---|",
      ...findings.map((one) => {
        const text = markdownText(one.message) + filesOf(one, (path) => markdownCode(path));
        return `| ${MARKS[one.outcome]} | ${one.rule} | ${text} | ${eventsOf(one)} |`;
      }),
      "",
    ]),
    "",
  ].join("\n");

const commandData = (text: string): string => defused(printable(text)).replaceAll("%", "%25");
const commandProperty = (text: string): string => commandData(text).replaceAll(":", "%3A").replaceAll(",", "%2C");

/** GitHub's workflow commands: an annotation for each refusal and note, on the first file that it names. */
export const asAnnotations = ({ findings }: GateResult): string[] =>
  findings
    .filter(({ outcome }) => outcome !== "held")
    .map((finding) => {
      const { outcome, rule, files, proof } = finding;
      const place = files?.[0] === undefined ? "" : `,file=${commandProperty(files[0])}`;
      const message = commandData(`${sentenceOf(finding)}${proof === undefined ? "" : ` in ${proof}`}`);
      return `::${outcome === "refused" ? "error" : "warning"} title=RunProof gate%3A ${rule}${place}::${message}`;
    });

/** XML cannot hold the two non-characters at all. */
const xml = (text: string): string =>
  printable(text)
    .replace(/[\ufffe\uffff]/g, "\ufffd")
    .replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);

export const JUNIT_START = '<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="runproof gate">';

/** A suite for each proof, and a case for each rule. */
export function asJunit(result: GateResult): string {
  const suites = sectionsOf(result).map(({ file = "all proofs", findings }) => {
    const rules = [...new Set(findings.map(({ rule }) => rule))].map((rule) => {
      const own = findings.filter((finding) => finding.rule === rule);
      return { rule, own, refusal: own.find(({ outcome }) => outcome === "refused") };
    });
    const cases = rules.map(({ rule, own, refusal }) => {
      const text = own.map((finding) => xml(sentenceOf(finding))).join("\n");
      const body = refusal
        ? `<failure message="${xml(sentenceOf(refusal))}">${text}</failure>`
        : `<system-out>${text}</system-out>`;
      return `    <testcase classname="${xml(file)}" name="${rule}">${body}</testcase>\n`;
    });
    const failures = rules.filter(({ refusal }) => refusal).length;
    return `  <testsuite name="${xml(file)}" tests="${rules.length}" failures="${failures}">\n${cases.join("")}  </testsuite>\n`;
  });
  return `${JUNIT_START}\n${suites.join("")}</testsuites>\n`;
}
