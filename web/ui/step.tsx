import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { withoutColours } from "../../src/model/text.ts";
import { describeDuration } from "../../src/model/wording.ts";
import type { PageStep, TextExcerpt } from "../protocol.ts";
import { Diff } from "./diff.tsx";
import { useAnswer } from "./hooks.ts";
import { Icon } from "./icon.tsx";
import { linkTo, Text } from "./text.tsx";
import { Notice } from "./verdict.tsx";

const MAX_INDENT = 3;
/** A longer text goes below the step's heading, not in it. */
const HEADLINE = /^.{0,90}$/;

interface StatusProps {
  status: "ok" | "error" | "interrupted" | undefined;
  exitCode?: number;
  command?: boolean;
  notLogged?: boolean;
}

/** Of a command, only an exit code says that it passed. */
export function Status({ status, exitCode, command, notLogged }: StatusProps): VNode {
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

const marked = ({ text, before, after }: TextExcerpt): string => `${before ? "…\n" : ""}${text}${after ? "\n…" : ""}`;
const isCut = (excerpt: TextExcerpt | undefined): boolean => Boolean(excerpt?.before || excerpt?.after);

interface StepViewProps {
  brief: PageStep;
  sought: string;
  /** Present when the reader has gone to this step. */
  cursor: object | undefined;
  readWhole(): Promise<PageStep>;
}

export function StepView({ brief, sought, cursor, readWhole }: StepViewProps): VNode {
  const element = useRef<HTMLElement>(null);
  const [expanded, setExpanded] = useState(false);
  const [whole, error] = useAnswer(async () => (expanded ? readWhole() : undefined), [expanded]);
  useEffect(() => {
    if (!cursor) return;
    element.current!.focus({ preventScroll: true });
    element.current!.scrollIntoView({ block: "nearest" });
  }, [cursor]);

  const step = whole ?? brief;
  const { seq, type, kind, label, depth, parent, text, detail, outcome, atMs, tookMs, masked, withheld } = step;
  const spoken = kind === "message";
  const inHeading = !spoken && !isCut(text) && HEADLINE.test(text.text);
  const cut = [text, detail, outcome?.output].some(isCut);
  const alarming = type === "unreadable" || type === "log_changed" || type === "kernel_gap";
  const block = (excerpt: TextExcerpt): VNode => (
    <pre>
      <Text of={marked(excerpt)} lines sought={sought} />
    </pre>
  );
  const asked = [
    !spoken && !inHeading && block(text),
    detail?.text && (kind === "edit" ? <Diff of={marked(detail)} sought={sought} /> : block(detail)),
  ].filter(Boolean);

  return (
    <article
      ref={element}
      class={`step ${kind} depth-${Math.min(depth, MAX_INDENT)}`}
      tabIndex={-1}
      data-seq={seq}
      aria-label={`Event ${seq}`}
      aria-current={cursor !== undefined}
      onKeyDown={({ key, target }) => key === "Enter" && target === element.current && setExpanded(!expanded)}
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
            command={kind === "command"}
            notLogged={step.result === "not logged"}
          />
        )}
        <span class="when">
          {parent !== undefined && <a href={linkTo(parent)}>in #{parent}</a>}
          {tookMs !== undefined && tookMs > 0 && <span>{describeDuration(tookMs)}</span>}
          <a href={linkTo(seq)} title={atMs === undefined ? undefined : `${describeDuration(atMs)} into the run`}>
            #{seq}
          </a>
        </span>
      </div>
      {spoken && text.text && (
        <p class={label === "user" ? "said by-user" : "said"}>
          <Text of={marked(text)} lines sought={sought} />
        </p>
      )}
      {(asked.length > 0 || outcome?.output.text) && (
        <div class="panes">
          {asked.length > 0 && <div>{asked}</div>}
          {outcome?.output.text && (
            <div class={outcome.status === "error" ? "result went-wrong" : "result"}>
              <span class="caption">Result</span>
              {block({ ...outcome.output, text: withoutColours(outcome.output.text) })}
            </div>
          )}
        </div>
      )}
      {error && <Notice error={error} />}
      {(cut || expanded) && (
        <p>
          <button type="button" class="link" aria-expanded={expanded} onClick={() => setExpanded(!expanded)}>
            {expanded ? "Show less" : "Show all"}
          </button>
          {whole && cut && (
            <span class="quiet">
              {" "}
              This is too long for the page. <code>runproof show --full</code> prints all of it.
            </span>
          )}
        </p>
      )}
    </article>
  );
}
