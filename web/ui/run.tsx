// A run's summary, its chart and its steps.
import type { ComponentChildren, VNode } from "preact";
import { counted } from "../../src/lib/counted.ts";
import type { KernelSummary, Summary, SummaryRow } from "../../src/model/summary.ts";
import { CHANGE_WORDS, describeCiJob, describeDuration, describeGaps } from "../../src/model/wording.ts";
import type { ProofResult } from "../../src/verify/result.ts";
import type { ProofHandle } from "../client.ts";
import { Chart, Path } from "./chart.tsx";
import { Conversation } from "./conversation.tsx";
import { useAnswer } from "./hooks.ts";
import { Share } from "./share.tsx";
import { Status } from "./step.tsx";
import { grouped, linkTo, Text } from "./text.tsx";
import { Fact } from "./verdict.tsx";

const LISTED = 5;
const SHORT_OUTPUTS = 600;

interface RunPanelProps extends ProofHandle {
  result: ProofResult;
  /** No other proof was opened with it. */
  alone: boolean;
}

/** For a proof that is verified or unproven. Nothing that a failed one claims is shown. */
export function RunPanel({ client, name, result, alone }: RunPanelProps): VNode | null {
  const [overview] = useAnswer(() => client.ask("overview", name), [name]);
  if (!overview) return null;
  const { summary, startedAt, outputs, path } = overview;
  const { header, context, withheld, dialect } = result.proof!;
  const ending = typeof context.ended_by === "string" ? ` (${context.ended_by})` : "";
  const about = [header.status + ending, startedAt?.replace(/T(.{5}).*/, " $1 UTC"), ...summary.models, header.run_id];
  const gaps = describeGaps(summary);
  return (
    <>
      <section class="card run" aria-labelledby="run">
        <div class="heading">
          <h2 id="run">
            <Text of={header.agent_id} />
            {header.project && (
              <span class="quiet">
                {" "}
                in <Text of={header.project} />
              </span>
            )}
          </h2>
          {!result.valid && <span class="badge warn">As this unproven file tells it</span>}
        </div>
        <p class="about quiet">{about.map((part) => part && <Text key={part} of={part} />)}</p>
        {summary.ci && (
          <p class="quiet">
            CI, <Text of={describeCiJob(summary)} />
          </p>
        )}
        <Figures {...summary} />
        {summary.kernel && <KernelNotices {...summary.kernel} />}
        {gaps && <p class="notice warn">Gaps in the record: {gaps}.</p>}
        {withheld.events > 0 && (
          <p class="notice warn">
            The content of {counted(withheld.events, "event")} is withheld, so commands and changed files may be missing
            here.
          </p>
        )}
        {alone && summary.counts.delegations > 0 && (
          <p class="notice warn">
            This run relied on {counted(summary.counts.delegations, "other proof")}, not checked here. Open them all
            together to check them.
          </p>
        )}
        <Chart {...overview} />
        {path.length > 0 && <Path {...overview} />}
        <Lists {...summary} />
        {outputs && (
          <details class="outputs" open={outputs.length <= SHORT_OUTPUTS}>
            <summary>Outputs</summary>
            <pre>
              <Text of={outputs} lines />
            </pre>
          </details>
        )}
        {withheld.outputs && (
          <h3>
            Outputs <span class="badge hidden">withheld</span>
          </h3>
        )}
        {dialect === "runproof" && <Share client={client} name={name} />}
      </section>
      <Conversation client={client} name={name} counts={overview.counts} />
    </>
  );
}

function KernelNotices({ whole, gaps, mismatches, findings }: KernelSummary): VNode {
  return (
    <>
      {mismatches > 0 && (
        <div class="notice bad">
          <p>The kernel contradicts the agent's log, so the log is not to be relied on.</p>
          <ul>
            {findings.slice(0, LISTED).map(({ seq, text }) => (
              <li key={seq}>
                <a href={linkTo(seq)}>
                  <Text of={text} />
                </a>
              </li>
            ))}
            {mismatches > LISTED && <li>and {grouped(mismatches - LISTED)} more</li>}
          </ul>
        </div>
      )}
      {!whole && <p class="notice warn">The trace is not whole: {gaps.join("; ")}.</p>}
    </>
  );
}

function Figures({ durationMs, tokens, counts, filesIncomplete, kernel }: Summary): VNode {
  const used = Object.values(tokens).reduce((sum, count) => sum + count);
  const figures = Object.entries({
    Duration: durationMs === undefined ? "unknown" : describeDuration(durationMs),
    Tokens: used > 0 && used.toLocaleString("en", { notation: used < 1e6 ? "standard" : "compact" }),
    Calls: grouped(counts.calls),
    Nodes: counts.nodes > 0 && grouped(counts.nodes),
    Commands: counts.commands > 0 && grouped(counts.commands),
    // Never "0": a command may have changed any file.
    "Files changed": counts.filesChanged > 0 && `${grouped(counts.filesChanged)}${filesIncomplete ? "+" : ""}`,
    "Programs traced": kernel && grouped(kernel.programs),
    "Sub-agents": counts.subAgents > 0 && grouped(counts.subAgents),
    Failures: grouped(counts.failures),
    "Checks passed": counts.checks > 0 && `${counts.checks - counts.failedChecks} of ${counts.checks}`,
  }).filter(([, figure]) => figure);
  return (
    <dl class="figures">
      {figures.map(([name, figure]) => (
        <Fact key={name} name={name}>
          {figure}
        </Fact>
      ))}
    </dl>
  );
}

function Lists({ lists, counts, filesIncomplete }: Summary): VNode {
  const { files, commands, checks, failures } = lists!;
  const step = ({ seq, text, status, exitCode, by, notLogged }: SummaryRow): VNode => (
    <>
      <a href={linkTo(seq)}>
        <Text of={text || `event ${seq}`} />
      </a>
      {by && <span class="badge">{by === "hook" ? "hook" : "user"}</span>}
      <Status status={status} exitCode={exitCode} notLogged={notLogged} command />
    </>
  );
  return (
    <div class="lists">
      <List title="Checks by the recorder" total={counts.checks} items={checks.map(step)} />
      <List
        title={filesIncomplete ? "Files changed (there may be more)" : "Files changed"}
        total={files.length}
        items={files.slice(0, 1000).map(({ path, change, edits }) => (
          <>
            <span>
              <Text of={path} />
            </span>
            <span class="badge">
              {edits === 0 && change === "edit" ? "changed, seen by git" : CHANGE_WORDS[change]}
            </span>
          </>
        ))}
      />
      <List title="Commands run" total={counts.commands} items={commands.map(step)} />
      <List title="Failures" total={counts.failures} items={failures.map(step)} />
    </div>
  );
}

function List({ title, total, items }: { title: string; total: number; items: ComponentChildren[] }): VNode | null {
  if (total === 0) return null;
  const rows = items.map((item, index) => <li key={index}>{item}</li>);
  return (
    <div>
      <h3>
        {title}
        {items.length < total && ` (${grouped(items.length)} of ${grouped(total)})`}
      </h3>
      <ul>{rows.slice(0, LISTED)}</ul>
      {items.length > LISTED && (
        <details>
          <summary>{grouped(items.length - LISTED)} more</summary>
          <ul>{rows.slice(LISTED)}</ul>
        </details>
      )}
    </div>
  );
}
