// Where a line came from: its commit and its run, and if the run's proof is here, the prompt and the step.
import type { VNode } from "preact";
import type { EventPlace, Mark } from "../../../src/format/marked-diff.ts";
import { useAnswer } from "../hooks.ts";
import { StepView } from "../step.tsx";
import { linkTo, Text } from "../text.tsx";
import { Notice } from "../verdict.tsx";
import type { Change } from "./change.tsx";
import { CommitFacts, RunFacts } from "./facts.tsx";

const MEANINGS: Record<Mark["class"], string> = {
  agent: "An agent's recorded call spells out this change.",
  possible: "No call spells out this change, but a recorded command may have made it. So may a person, at that time.",
  unrecorded: "No recorded run accounts for this change. A person made it, or an agent that was not recorded.",
  kept: "No commit of the range changed this line. The diff has it because of how git pairs files and lines.",
};

export function Origin({ change, mark }: { change: Change; mark: Mark }): VNode {
  const { diff, proofs, client } = change;
  const { step } = mark;
  const commit = diff.commits.find(({ id }) => id === mark.commit);
  const run = step && diff.runs.find(({ facts }) => facts.run_id === step.run_id)!;
  const name = step && proofs.get(step.run_id);
  // A statement names no prompt, but a proof that the reader adds has it.
  const [prompt, , isLooking] = useAnswer(async () => {
    if (mark.prompt || !name) return mark.prompt;
    const event = await client.ask("promptBefore", name, step.event);
    return event === undefined ? undefined : { ...step, event };
  }, [mark, name]);

  return (
    <aside class="origin" aria-label="Where this came from">
      <p>
        <strong>{MEANINGS[mark.class]}</strong>
      </p>
      {prompt && <Quoted change={change} place={prompt} title="What was asked" />}
      {name && !prompt && !isLooking && <p class="quiet">Its run has no prompt before this step.</p>}
      {step && <Quoted change={change} place={step} title="The step" />}
      {step && !name && (
        <p class="quiet">
          This is step #{step.event} of a run whose proof is not here, or has failed. For the prompt and the step, ask{" "}
          <Text of={commit?.stated_by ?? commit?.author ?? "its author"} /> for the proof, and add it to this page.
        </p>
      )}
      {run && <RunFacts change={change} run={run} model={mark.model} />}
      {commit && <CommitFacts {...commit} />}
    </aside>
  );
}

function Quoted({ change, place, title }: { change: Change; place: EventPlace; title: string }): VNode | null {
  const { client, proofs, select } = change;
  const name = proofs.get(place.run_id);
  const read = async (whole: boolean) => {
    const seq = await client.ask("stepOf", name!, place.event);
    if (seq === undefined) throw new Error(`The proof has no event ${place.event}.`);
    return (await client.ask("steps", name!, [seq], "", whole))[0]!;
  };
  const [step, error] = useAnswer(async () => (name ? read(false) : undefined), [name, place.event]);
  if (error) return <Notice error={error} />;
  if (!name || !step) return null;
  return (
    // biome-ignore lint/a11y: it only hears the links in it, which lead into the run.
    <div class="quoted" onClick={({ target }) => (target as Element).closest("a") && select(name)}>
      <h4>
        {title}{" "}
        <a class="screen-only" href={linkTo(step.seq)}>
          Open in its run
        </a>
      </h4>
      <StepView brief={step} sought="" readWhole={() => read(true)} />
    </div>
  );
}
