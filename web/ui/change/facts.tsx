// What a change's report says of a run, and of a commit. It needs no proof.
import type { VNode } from "preact";
import type { MarkedCommit, MarkedRun } from "../../../src/format/marked-diff.ts";
import type { LineCounts } from "../../../src/format/statement.ts";
import { describeFinding, describeRunTime, describeRunWork } from "../../../src/verify/statement-wording.ts";
import { Text } from "../text.tsx";
import type { Change } from "./change.tsx";
import { Tally } from "./marks.tsx";

interface RunFactsProps {
  change: Change;
  run: MarkedRun;
  /** The one that made the call. */
  model?: string;
  lines?: Partial<LineCounts>;
}

export function RunFacts({ change, run: { facts, findings }, model, lines }: RunFactsProps): VNode {
  const { run_id, agent, models, inner } = facts;
  const name = change.proofs.get(run_id);
  return (
    <div class="account">
      <p>
        <strong>
          <Text of={agent} />
        </strong>{" "}
        <Text of={model ?? models.join(", ")} />{" "}
        <code class="quiet">
          <Text of={run_id} />
        </code>{" "}
        {name ? (
          <button type="button" class="link" onClick={() => change.select(name)}>
            Open the run
          </button>
        ) : (
          <span class="badge">no proof here</span>
        )}
        {lines && <Tally of={(kind) => lines[kind] ?? 0} />}
      </p>
      <p class="quiet">
        <Text of={`${describeRunTime(facts)}. ${describeRunWork(facts)}.`} />
      </p>
      {inner && <p class="notice warn">It may have been made up inside another run.</p>}
      {findings?.map((finding, at) => (
        <p key={at} class="notice warn">
          Its session broke this rule of the policy, or left it undecided: <Text of={describeFinding(finding)} />
        </p>
      ))}
    </div>
  );
}

export const CommitFacts = ({ id, subject, author, stated_by, waivers }: MarkedCommit): VNode => (
  <div class="account">
    <p>
      <code>{id.slice(0, 8)}</code>{" "}
      <strong>
        <Text of={subject} />
      </strong>
    </p>
    <p class="quiet">
      By <Text of={author} />. {stated_by ? <Text of={`Statement by ${stated_by}.`} /> : "It has no statement."}
    </p>
    {waivers.map(({ by, reason }, at) => (
      <p key={at} class="notice warn">
        Waived by <Text of={by} />: <Text of={reason} />
      </p>
    ))}
  </div>
);
