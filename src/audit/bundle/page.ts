// A bundle's index: a page with no script, which shows only what a proof has in the clear.
import { fingerprintOf } from "../../format/keys.ts";
import type { Manifest } from "../../format/statement.ts";
import { counted } from "../../lib/counted.ts";
import { printable } from "../../lib/printable.ts";
import { joined } from "../../model/text.ts";
import type { IntactProof } from "../../verify/result.ts";
import { describeWithheld } from "../../verify/verify.ts";
import { type Audited, type AuditedRun, describeSigner } from "../audit.ts";
import { describeCoverage, describePeriod, limitOf } from "../wording.ts";

/** Markup of our own. Any other text is escaped. */
class Html {
  readonly source: string;
  constructor(source: string) {
    this.source = source;
  }
}

type Part = Html | string | number | false | undefined | Part[];

function sourceOf(part: Part): string {
  if (part instanceof Html) return part.source;
  if (Array.isArray(part)) return part.map(sourceOf).join("\n");
  return part === false || part === undefined
    ? ""
    : printable(String(part)).replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

const html = (pieces: TemplateStringsArray, ...parts: Part[]): Html =>
  new Html(pieces.map((piece, at) => piece + sourceOf(parts[at])).join(""));

const STYLE = html`
:root { color-scheme: light dark; --line: #8884; --soft: light-dark(#57606a, #a5adb7); }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.6rem; margin: 0 0 1rem; }
h2 { font-size: 1.15rem; margin-top: 2rem; }
code { font: 0.87em ui-monospace, monospace; }
p, li, td, dd { overflow-wrap: anywhere; }
.verdict { padding: 0.7rem 1rem; border-left: 5px solid #c98a00; background: #c98a0020; }
.verified { border-color: #1a7f37; background: #1a7f3720; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 0.3rem 1.5rem; }
dt, th, small { color: var(--soft); }
dd { margin: 0; }
small { display: block; }
table { border-collapse: collapse; width: 100%; }
th, td { text-align: left; vertical-align: top; padding: 0.45rem 1rem 0.45rem 0; border-bottom: 1px solid var(--line); }
td code, td:is(:first-child, :nth-child(3), :nth-child(4)) { white-space: nowrap; }
.missing { color: light-dark(#b42318, #ff8a80); }`;

export function indexPage({ audit, proofs }: Audited, manifest: Manifest, signer: string): string {
  const { verdict, findings, log, statements = 0, runs = [] } = audit;
  const intact = new Map(proofs.map(({ path, result }) => [path, result.proof]));
  const isWithheld = proofs.some(({ result }) => result.proof && describeWithheld(result.proof.withheld));
  const evidence = log
    ? `the ledger ${log.origin}, with ${counted(log.size, "entry", "entries")}`
    : `${counted(statements, "statement")} of a repository`;
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Agents' runs: ${describePeriod(manifest)}</title>
<style>${STYLE}
</style>
<main>
<h1>Agents' runs, for an auditor</h1>
<p class="verdict ${verdict}"><strong>${verdict === "verified" ? "Every known run is accounted for." : "Not proven: see the findings."}</strong>
${counted(runs.length, "run")}: ${describeCoverage(runs)}.</p>
<p>That is what the bundle's signer found, and a page proves nothing. To check it offline, with keys that you trust, run
<code>runproof verify ${isWithheld && "--allow-withheld "}FOLDER</code> on this folder.</p>
<dl>
<dt>Period</dt><dd>${describePeriod(manifest)}</dd>
<dt>Evidence</dt><dd>${evidence}</dd>
<dt>Signed</dt><dd>at ${manifest.signed_at} by the key ${fingerprintOf(signer)}. The names of keys below are its holder's</dd>
<dt>Limits</dt><dd>${limitOf(audit)}</dd>
</dl>
${findings.length > 0 && html`<h2>Findings</h2>\n<ul>\n${findings.map(({ path, message }) => html`<li>${joined(": ", path, message)}</li>`)}\n</ul>`}
<h2>Runs</h2>
<table>
<tr><th>${log ? "Sealed" : "In a statement"} (UTC)</th><th>Run</th><th>Signer</th><th>Events</th><th>Proof</th></tr>
${runs.toSorted((a, b) => a.at.localeCompare(b.at)).map((run) => rowOf(run, intact.get(run.proof ?? "")))}
</table>
</main>
</html>
`.source;
}

function rowOf(run: AuditedRun, proof: IntactProof | undefined): Html {
  const { at, state, runId, signer, signerName, events } = run;
  const { agent_id, project, status } = proof?.header ?? {};
  return html`<tr><td>${at.slice(0, 19).replace("T", " ")}${state === "unsealed" && html`<small>last heard of; never sealed</small>`}</td>
<td><code>${runId}</code><small>${joined(", ", agent_id, project, status)}</small></td>
<td>${signerName?.slice(0, 40)}<small>${fingerprintOf(signer)}</small></td><td>${proof?.commitments.event_count ?? events}</td>
<td>${standingOf(run, proof)}</td></tr>`;
}

function standingOf({ proof: path, explanation }: AuditedRun, proof: IntactProof | undefined): Html {
  if (proof) return html`<a href="${path}">${describeWithheld(proof.withheld) ? "Content withheld" : "Whole"}</a>`;
  if (!explanation) return html`<strong class="missing">Missing</strong>`;
  const { reason, signer, signed_at } = explanation;
  return html`<strong>Lost:</strong> ${reason}<small>Explained by ${describeSigner(signer.publicKey, signer.name)} at ${signed_at}</small>`;
}
