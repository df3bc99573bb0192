// The gate's result for people and for CI. In every form, what a proof says stays text.

import { markdownCode, markdownText } from "../../lib/markdown.ts";
import { defused, printable } from "../../lib/printable.ts";
import { clip } from "../../model/text.ts";
import { keptAs } from "../../verify/wording.ts";
import { type RuleFinding, shortId, withoutRemedy } from "./finding.ts";
import type { GateResult } from "./gate.ts";
import { headlineOf, type Table, tablesOf } from "./overview.ts";
import type { StatementsResult } from "./statements.ts";

const MARKS = { held: "✓", refused: "✗", noted: "!" };
const FILES_NAMED = 20;
const COMMITS_NAMED = 5;
const CELL_LENGTH = 72;

const verdictOf = ({ passed }: GateResult): string => (passed ? "PASSED" : "REFUSED");

const eventsOf = ({ events }: RuleFinding): string => [...new Set(events)].join(", ");

function filesOf({ files = [] }: RuleFinding, show: (path: string) => string = String): string {
  const more = files.length > FILES_NAMED ? ` and ${files.length - FILES_NAMED} more` : "";
  return files.length > 0 ? `: ${files.slice(0, FILES_NAMED).map(show).join(", ")}${more}` : "";
}

function commitsOf({ commits = [] }: RuleFinding): string {
  const more = commits.length > COMMITS_NAMED ? ` and ${commits.length - COMMITS_NAMED} more` : "";
  return commits.length > 0 ? `${commits.slice(0, COMMITS_NAMED).map(shortId).join(", ")}${more}: ` : "";
}

/** An event's number means something only in its run. */
const runOf = ({ run, message }: RuleFinding): string =>
  run === undefined || message.includes(run) ? "" : ` of ${run}`;

/** The remedy comes last, so that nothing follows a command that is to be pasted. */
export function sentenceOf(finding: RuleFinding, inProof = ""): string {
  const events = eventsOf(finding);
  const cited = events && ` (event${events.includes(",") ? "s" : ""} ${events}${runOf(finding)})`;
  const remedy = finding.remedy === undefined ? "" : `. ${finding.remedy}`;
  return commitsOf(finding) + withoutRemedy(finding) + filesOf(finding) + cited + inProof + remedy;
}

const isByStatements = (result: GateResult): result is StatementsResult => "commits" in result;

function tableAsLines({ head, rows, more }: Table): string[] {
  const cells = [head, ...rows].map((row) => row.map((cell) => printable(clip(cell, CELL_LENGTH))));
  const widths = head.map((_, at) => Math.max(...cells.map((row) => row[at]!.length)));
  const lines = cells.map((row) => row.map((cell, at) => cell.padEnd(widths[at]!)).join("  "));
  return [...lines, ...(more > 0 ? [`and ${more} more`] : [])].map((line) => `│ ${line.trimEnd()}`);
}

function tableAsMarkdown({ head, rows, more }: Table): string {
  const cells = rows.map((row) => row.map((cell) => markdownText(clip(cell, CELL_LENGTH))));
  const lines = [head, head.map(() => "---"), ...cells].map((row) => `| ${row.join(" | ")} |\n`);
  return lines.join("") + (more > 0 ? `\nAnd ${more} more.\n` : "");
}

const overviewOf = (result: GateResult): string[] =>
  isByStatements(result)
    ? [headlineOf(result), "", ...tablesOf(result).flatMap((one) => [...tableAsLines(one), ""])]
    : [];

/** A command to run is set as code, so that it can be copied. Either way, the text is inert. */
const messageAsMarkdown = (message: string): string =>
  message
    .split(/ `(runproof [^`]+)`(?=[.,]?(?: |$))/)
    .map((part, at) => (at % 2 ? ` ${markdownCode(part)}` : (part.startsWith(" ") ? " " : "") + markdownText(part)))
    .join("");

/** The findings under each proof's heading, and then those about all of them. */
function sectionsOf({ proofs, findings }: GateResult): { file?: string; facts: string; findings: RuleFinding[] }[] {
  const files = new Set([...findings.flatMap(({ proof }) => proof ?? []), undefined]);
  return [...files]
    .map((file) => {
      const { grade, isolated, shielded, inside, maybeInside, proofHash } =
        proofs.find((proof) => proof.file === file) ?? {};
      const facts = grade ? ` (${grade}, ${keptAs({ isolated, shielded, inside, maybeInside })}, ${proofHash})` : "";
      return { file, facts, findings: findings.filter(({ proof }) => proof === file) };
    })
    .filter((section) => section.findings.length > 0);
}

/** No line starts with a proof's words, so none can pass for a verdict or a workflow command. */
export const asLines = (result: GateResult): string[] =>
  [
    ...overviewOf(result),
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
    ...(isByStatements(result) ? [`${headlineOf(result)}\n`] : []),
    ...sectionsOf(result).flatMap(({ file, facts, findings }) => [
      ...(file === undefined ? [] : [`Proof ${markdownCode(file)} ${markdownText(facts)}\n`]),
      "| | Rule | Finding | Events |\n|---|---|---|---|",
      ...findings.map((one) => {
        const text = messageAsMarkdown(commitsOf(one) + one.message) + filesOf(one, (path) => markdownCode(path));
        return `| ${MARKS[one.outcome]} | ${one.rule} | ${text} | ${eventsOf(one)}${runOf(one) && ` of ${markdownCode(one.run!)}`} |`;
      }),
      "",
    ]),
    ...(isByStatements(result) ? tablesOf(result).map(tableAsMarkdown) : []),
    "",
  ].join("\n");

const commandData = (text: string): string => defused(printable(text)).replaceAll("%", "%25");
const commandProperty = (text: string): string => commandData(text).replaceAll(":", "%3A").replaceAll(",", "%2C");

/** GitHub's workflow commands: an annotation for each refusal and note, on the first file that it names. */
export const asAnnotations = (result: GateResult): string[] => [
  ...(isByStatements(result) ? [`::notice title=RunProof gate::${headlineOf(result)}`] : []),
  ...result.findings
    .filter(({ outcome }) => outcome !== "held")
    .map((finding) => {
      const { outcome, rule, files, proof } = finding;
      const place = files?.[0] === undefined ? "" : `,file=${commandProperty(files[0])}`;
      const message = commandData(sentenceOf(finding, proof === undefined ? "" : ` in ${proof}`));
      return `::${outcome === "refused" ? "error" : "warning"} title=RunProof gate%3A ${rule}${place}::${message}`;
    }),
];

/** XML cannot hold the two non-characters at all. */
const xml = (text: string): string =>
  printable(text)
    .replace(/[\ufffe\uffff]/g, "\ufffd")
    .replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);

export const JUNIT_START = '<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="runproof gate">';

/** A suite for each proof or for the statements, and a case for each rule. */
export function asJunit(result: GateResult): string {
  const suites = sectionsOf(result).map(({ file: proof, findings }) => {
    const file = proof ?? (isByStatements(result) ? "statements" : "all proofs");
    const overview = proof === undefined ? overviewOf(result).map(xml).join("\n") : "";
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
    if (overview) cases.push(`    <system-out>${overview}</system-out>\n`);
    const failures = rules.filter(({ refusal }) => refusal).length;
    return `  <testsuite name="${xml(file)}" tests="${rules.length}" failures="${failures}">\n${cases.join("")}  </testsuite>\n`;
  });
  return `${JUNIT_START}\n${suites.join("")}</testsuites>\n`;
}
