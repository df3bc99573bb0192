import type { RefObject, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { describeImage } from "../../src/model/images.ts";
import { describeDuration } from "../../src/model/wording.ts";
import type { PageStep, TextExcerpt } from "../protocol.ts";
import { Diff } from "./diff.tsx";
import { useAnswer } from "./hooks.ts";
import { Icon } from "./icon.tsx";
import { restore, reveal } from "./place.ts";
import { grouped, linkTo, Text } from "./text.tsx";
import { Notice } from "./verdict.tsx";

const MAX_INDENT = 3;
/** A longer text goes below the step's heading, not in it. */
const HEADLINE = /^.{0,90}$/;

interface StatusProps {
  status?: "ok" | "error" | "interrupted";
  exitCode?: number;
  refused?: boolean;
  cutOff?: boolean;
  command?: boolean;
  notLogged?: boolean;
}

/** Of a command, only an exit code says that it passed. */
export function Status({ status, exitCode, refused, cutOff, command, notLogged }: StatusProps): VNode {
  if (refused || cutOff) return <span class="badge warn">{refused ? "refused" : "cut off"}</span>;
  const code = exitCode === undefined ? undefined : `exit ${exitCode}`;
  if (status === "error")
    return (
      <span class="badge bad">
        <Icon name="bad" /> {code ?? "failed"}
      </span>
    );
  if (status !== "ok") return <span class="badge warn">{status ?? (notLogged ? "not logged" : "no result")}</span>;
  if (command && !code) return <span class="badge">no exit code</span>;
  return (
    <span class="badge">
      <Icon name="good" /> {code ?? "ok"}
    </span>
  );
}

const gap = (characters: number): VNode | false =>
  characters > 0 && <i class="gap">… {grouped(characters)} more characters</i>;

const Excerpt = ({ of, sought }: { of: TextExcerpt; sought: string }): VNode => (
  <>
    {gap(of.before)}
    <Text of={of.text} lines sought={sought} />
    {gap(of.after)}
  </>
);

/** A new object each time that the reader goes to a step. With `top` the step is only put there, and gets no focus. */
export type StepCursor = { seq: number; top?: number };

interface StepViewProps {
  brief: PageStep;
  sought: string;
  /** Present when the reader has gone to this step. */
  cursor?: Partial<StepCursor>;
  /** Absent if `brief` is all that can be shown. */
  readWhole?(): Promise<PageStep>;
  readRaw?(): Promise<string>;
}

export function StepView({ brief, sought, cursor, readWhole, readRaw }: StepViewProps): VNode {
  const element = useRef<HTMLElement>(null);
  const [whole, toggleWhole, error] = useDisclosure(readWhole, element);
  const [raw, toggleRaw, rawError] = useDisclosure(readRaw, element);
  useLayoutEffect(() => {
    if (!cursor) return;
    if (cursor.top !== undefined) return restore(element.current!, cursor.top);
    element.current!.focus({ preventScroll: true });
    reveal(element.current!);
  }, [cursor]);

  const step = whole ?? brief;
  const { seq, type, kind, label, depth, parent, text, detail, diff, outcome, atMs, tookMs, masked, withheld } = step;
  const spoken = kind === "message";
  const inHeading = !spoken && text.before + text.after === 0 && HEADLINE.test(text.text);
  const alarming = type === "unreadable" || type === "log_changed" || type === "kernel_gap";
  const block = (excerpt: TextExcerpt): VNode => (
    <pre>
      <Excerpt of={excerpt} sought={sought} />
    </pre>
  );
  const asked = [
    !spoken && !inHeading && block(text),
    detail?.text && block(detail),
    diff?.length && <Diff lines={diff} sought={sought} />,
  ].filter(Boolean);

  return (
    <article
      ref={element}
      class={`step ${kind} depth-${Math.min(depth, MAX_INDENT)}`}
      tabIndex={-1}
      data-seq={seq}
      aria-label={`Event ${seq}`}
      aria-current={cursor !== undefined && cursor.top === undefined}
      onKeyDown={({ key, target }) => key === "Enter" && target === element.current && toggleWhole()}
    >
      <span class="kind">
        <Icon name={kind} />
      </span>
      <div class="head">
        <strong>
          <Text of={label} sought={sought} />
        </strong>
        <span class="headline">{inHeading && <Text of={text.text} sought={sought} />}</span>
        {alarming && <span class="badge warn">gap in the record</span>}
        {type === "tool_result" && <span class="badge warn">result with no call</span>}
        {type === "check" && <span class="badge">run by the recorder</span>}
        {type === "kernel_saw" && <span class="badge">seen by the kernel</span>}
        {type === "kernel_mismatch" && <span class="badge bad">contradicts the log</span>}
        {masked > 0 && <span class="badge hidden">{masked} masked</span>}
        {withheld && <span class="badge hidden">content withheld</span>}
        {(outcome || step.result) && type !== "kernel_mismatch" && (
          <Status
            status={outcome?.status}
            exitCode={outcome?.exitCode}
            refused={outcome?.refused}
            cutOff={outcome?.cutOff}
            command={kind === "command" || kind === "check"}
            notLogged={step.result === "not logged"}
          />
        )}
        <span class="when">
          {parent !== undefined && <a href={linkTo(parent)}>in #{parent}</a>}
          {tookMs !== undefined && tookMs > 0 && <span>{describeDuration(tookMs)}</span>}
          {readRaw && (
            <button type="button" class="link" aria-expanded={raw !== undefined} onClick={toggleRaw}>
              Raw
            </button>
          )}
          <a href={linkTo(seq)} title={atMs === undefined ? undefined : `${describeDuration(atMs)} into the run`}>
            #{seq}
          </a>
        </span>
      </div>
      {raw !== undefined && (
        <pre class="raw">
          <Text of={raw} lines sought={sought} />
        </pre>
      )}
      {step.arguments && (
        <p class="arguments">
          <Excerpt of={step.arguments} sought={sought} />
        </p>
      )}
      {spoken && text.text && (
        <p class={label === "user" ? "said by-user" : "said"}>
          <Excerpt of={text} sought={sought} />
        </p>
      )}
      {(asked.length > 0 || outcome?.output.text) && (
        <div class="panes">
          {asked.length > 0 && <div>{asked}</div>}
          {outcome?.output.text && (
            <div
              class={outcome.status === "error" && !outcome.refused && !outcome.cutOff ? "result went-wrong" : "result"}
            >
              <span class="caption">Result</span>
              {block(outcome.output)}
            </div>
          )}
        </div>
      )}
      {step.images?.map((image, index) => (
        <figure key={index} class="image">
          <figcaption class="quiet">From the run: {describeImage(image)}</figcaption>
          <img
            src={`data:image/${image.type};base64,${image.base64}`}
            alt={`Attachment ${index + 1} of event ${seq}`}
          />
        </figure>
      ))}
      {(error ?? rawError) && <Notice error={(error ?? rawError)!} />}
      {brief.cut && (
        <p>
          {readWhole && (
            <button type="button" class="link" aria-expanded={whole !== undefined} onClick={toggleWhole}>
              {whole ? "Show less" : "Show all"}
            </button>
          )}
          {step.cut && (whole || !readWhole) && (
            <span class="quiet">
              {" "}
              This is too long for the page. <code>runproof show --full --events {seq}</code> prints all of it.
            </span>
          )}
        </p>
      )}
    </article>
  );
}

/** More of a step, read when it is asked for. Putting it away again keeps the step in view. */
function useDisclosure<T>(
  read: (() => Promise<T>) | undefined,
  step: RefObject<HTMLElement | null>,
): [value: T | undefined, toggle: () => void, error: string | undefined] {
  const [open, setOpen] = useState<boolean>();
  const [answer, error] = useAnswer(async () => (open ? read?.() : undefined), [open]);
  useLayoutEffect(() => {
    if (open === false) reveal(step.current!);
  }, [open]);
  return [open ? answer : undefined, () => setOpen(!open), error];
}
