// The top of a run: a reviewer's questions, each with its answer and the steps behind it.
import type { ComponentChildren, VNode } from "preact";
import { counted } from "../../src/lib/counted.ts";
import { type Answers, answersOf } from "../../src/model/answers.ts";
import type { ChangedFile } from "../../src/model/changed-files.ts";
import type { FullSummary } from "../../src/model/full-summary.ts";
import type { Prompt } from "../../src/model/prompts.ts";
import { type SummaryRow, setbacksOf } from "../../src/model/summary.ts";
import { CHANGE_WORDS } from "../../src/model/wording.ts";
import type { IntactProof } from "../../src/verify/result.ts";
import { Status } from "./step.tsx";
import { grouped, linkTo, Text } from "./text.tsx";

const OPEN = { prompts: 1, files: 3, steps: 3 };
const FILES_LISTED = 1000;

export function RunAnswers({ summary, proof }: { summary: FullSummary; proof: IntactProof }): VNode {
  const { prompts, lastTest, counts } = summary;
  const { files, checks } = summary.lists!;
  const { failed, refused } = setbacksOf(summary);
  const [request, ...later] = prompts.first;
  const behind: Record<keyof Answers, ComponentChildren> = {
    Asked: (
      <>
        {request?.text && (
          <a class="request" href={linkTo(request.seq)}>
            <Text of={request.text.replace(/\n\s*\n/g, "\n")} lines />
          </a>
        )}
        <Rows rows={later.map(promptRow)} total={prompts.count - 1} open={OPEN.prompts} more="later prompt" />
      </>
    ),
    Changed: <Rows rows={files.slice(0, FILES_LISTED).map(fileRow)} total={files.length} open={OPEN.files} />,
    Failed: (
      <>
        <Rows rows={failed.rows.toReversed().map(stepRow)} total={failed.count} more="earlier failure" />
        <Rows rows={refused.rows.toReversed().map(stepRow)} total={refused.count} open={0} more="refused call" />
      </>
    ),
    Checked: (
      <>
        {lastTest && <Rows rows={[stepRow(lastTest)]} total={1} />}
        <Rows rows={checks.toReversed().map((check) => stepRow({ ...check, by: "recorder" }))} total={counts.checks} />
      </>
    ),
    Lacks: null,
  };
  return (
    <dl class="answers">
      {Object.entries(answersOf(summary, proof)).map(([question, answers]) => (
        <div key={question} data-question={question}>
          <dt>{question}</dt>
          <dd>
            {answers.length > 0 && (
              <p>
                {answers.map(({ text, tone }, at) => [
                  at > 0 && " ",
                  <span key={text} class={tone}>
                    <Text of={text} />
                  </span>,
                ])}
              </p>
            )}
            {behind[question as keyof Answers]}
          </dd>
        </div>
      ))}
    </dl>
  );
}

interface RowsProps {
  rows: VNode[];
  /** There may be more than there are rows. */
  total: number;
  open?: number;
  /** What one of the folded rows is called. */
  more?: string;
}

export function Rows({ rows, total, open = OPEN.steps, more }: RowsProps): VNode {
  return (
    <>
      {open > 0 && rows.length > 0 && <ul class="rows">{rows.slice(0, open)}</ul>}
      {rows.length > open && (
        <details class="more-rows">
          <summary>{more ? counted(total - open, more) : `${grouped(total - open)} more`}</summary>
          <ul class="rows">{rows.slice(open)}</ul>
          {total > rows.length && <p class="quiet">{grouped(total - rows.length)} more are not listed here.</p>}
        </details>
      )}
    </>
  );
}

const WITHHELD = <span class="badge hidden">withheld</span>;

const promptRow = ({ seq, text }: Prompt): VNode => (
  <li key={seq}>
    <a class="prose" href={linkTo(seq)}>
      <Text of={text?.replace(/\s+/g, " ") ?? `event ${seq}`} />
    </a>
    {text === undefined && WITHHELD}
  </li>
);

const fileRow = ({ path, change, edits }: ChangedFile): VNode => (
  <li key={path}>
    <span class="file-path">
      <PathText of={path} />
    </span>
    <span class="badge">{edits === 0 && change === "edit" ? "changed, seen by git" : CHANGE_WORDS[change]}</span>
  </li>
);

export function stepRow({ seq, text, by, withheld, ...ending }: SummaryRow): VNode {
  const endsInPath = /^\S+ \S*[/\\]\S+$/.test(text);
  return (
    <li key={seq}>
      <a class={endsInPath ? "file-path" : undefined} href={linkTo(seq)}>
        {endsInPath ? <PathText of={text} /> : <Text of={text.replace(/\s*\n\s*/g, " ↵ ") || `event ${seq}`} />}
      </a>
      {withheld && WITHHELD}
      {by && <span class="badge">{by === "hook" || by === "recorder" ? by : "user"}</span>}
      <Status {...ending} command />
    </li>
  );
}

/** Where there is no room, the folders give way and the file's name stays. */
function PathText({ of: path }: { of: string }): VNode {
  const name = Math.max(0, path.search(/[/\\][^/\\]+[/\\]?$/));
  return (
    <>
      {name > 0 && <Text of={path.slice(0, name)} />}
      <Text of={path.slice(name)} />
    </>
  );
}
