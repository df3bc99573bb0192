// A run's summary, its chart and its steps.
import type { VNode } from "preact";
import { counted } from "../../src/lib/counted.ts";
import type { FullSummary } from "../../src/model/full-summary.ts";
import { describeLabels } from "../../src/model/labels.ts";
import { type KernelSummary, setbacksOf } from "../../src/model/summary.ts";
import { clip } from "../../src/model/text.ts";
import { describeCiJob, describeDuration } from "../../src/model/wording.ts";
import type { ProofResult } from "../../src/verify/result.ts";
import type { ProofHandle } from "../client.ts";
import { Rows, RunAnswers, stepRow } from "./answers.tsx";
import { Chart, Path } from "./chart.tsx";
import { Conversation } from "./conversation.tsx";
import { useAnswer } from "./hooks.ts";
import { Share } from "./share.tsx";
import { grouped, linkTo, Text } from "./text.tsx";
import { Fact } from "./verdict.tsx";

const LISTED = 5;
const LABELS_LENGTH = 500;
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
        {describeLabels(summary.labels).map(([kind, text]) => (
          <p key={kind} class="quiet">
            {kind}: <Text of={clip(text, LABELS_LENGTH)} />
          </p>
        ))}
        {summary.kernel && summary.kernel.mismatches > 0 && <Contradictions {...summary.kernel} />}
        <RunAnswers summary={summary} proof={result.proof!} />
        {alone && summary.counts.delegations > 0 && (
          <p class="notice warn">
            This run relied on {counted(summary.counts.delegations, "other proof")}, not checked here. Open them all
            together to check them.
          </p>
        )}
        <Figures {...summary} />
        <Chart {...overview} />
        {path.length > 0 && <Path {...overview} />}
        <Rows
          rows={summary.lists!.commands.toReversed().map(stepRow)}
          total={summary.counts.commands}
          open={0}
          more="command"
        />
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

function Contradictions({ mismatches, findings }: KernelSummary): VNode {
  return (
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
  );
}

function Figures(summary: FullSummary): VNode {
  const { durationMs, tokens, counts, filesIncomplete, kernel, unknown } = summary;
  const used = Object.values(tokens).reduce((sum, count) => sum + count);
  const orMore = unknown.withheldCalls > 0 ? "+" : "";
  const figures = Object.entries({
    Duration: durationMs === undefined ? "unknown" : describeDuration(durationMs),
    Tokens: used > 0 && used.toLocaleString("en", { notation: used < 1e6 ? "standard" : "compact" }),
    Calls: grouped(counts.calls),
    Nodes: counts.nodes > 0 && grouped(counts.nodes),
    Commands: counts.commands > 0 && grouped(counts.commands) + orMore,
    // Never "0": a command may have changed any file.
    "Files changed": counts.filesChanged > 0 && `${grouped(counts.filesChanged)}${filesIncomplete ? "+" : orMore}`,
    "Programs traced": kernel && grouped(kernel.programs),
    "Sub-agents": counts.subAgents > 0 && grouped(counts.subAgents) + orMore,
    Failures: grouped(setbacksOf(summary).failed.count),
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
