// The parts of a verdict that all kinds of evidence share.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { type Given, type OptionName, PROOF_OPTIONS, RECEIPT_OPTIONS, withOption } from "../given.ts";
import type { Look } from "../outcome.ts";
import type { Progress } from "../protocol.ts";
import { Icon } from "./icon.tsx";
import { sentence, Text } from "./text.tsx";

/** What each kind of evidence puts in the verdict's card. */
export interface VerdictParts {
  /** The command line's word for the verdict, where that is not the look's. */
  word?: string;
  meaning: ComponentChildren;
  checks?: ComponentChildren;
  facts?: ComponentChildren;
  scope?: ComponentChildren;
}

export function useTitle(title: string | undefined): void {
  useEffect(() => {
    if (!title) return undefined;
    document.title = `${title} · RunProof`;
    return () => {
      document.title = "RunProof verifier";
    };
  }, [title]);
}

interface BannerProps {
  look: Look;
  word: string | undefined;
  /** Whether it is the whole page's result. */
  overall: boolean;
  file: ComponentChildren;
  children: ComponentChildren;
}

export function Banner({ look: { tone, title, verdict }, word, overall, file, children }: BannerProps): VNode {
  const heading = useRef<HTMLHeadingElement>(null);
  // A screen reader hears the first verdict by its focus, and later ones by the live region.
  useEffect(() => {
    if (!document.activeElement?.matches("input, textarea, form button"))
      heading.current!.focus({ preventScroll: true });
  }, []);
  useTitle(overall ? title : undefined);
  return (
    <div class={`banner ${tone}`} role="status" data-verdict={word ?? verdict} data-tone={tone}>
      <span class="seal">
        <Icon name={tone} />
      </span>
      <div>
        <h1 ref={heading} tabIndex={-1}>
          {title}
        </h1>
        {children}
      </div>
      <p class="file">{file}</p>
    </div>
  );
}

/** A message of the verifier's as a sentence, with what it has between backticks as code. */
export const Reason = ({ of }: { of: string }): VNode => (
  <>
    {sentence(of)
      .split(/`([^`]+)`/)
      .map((part, index) =>
        index % 2 ? (
          <code key={index}>
            <Text of={part} />
          </code>
        ) : (
          <Text key={index} of={part} />
        ),
      )}
  </>
);

/** Ticks the option that accepts a reason, if there is one. */
export const Accept = (props: { option?: OptionName; change(edit: (given: Given) => Given): void }): VNode | null =>
  props.option ? (
    <button type="button" class="link accept" onClick={() => props.change(withOption(props.option!, true))}>
      {{ ...PROOF_OPTIONS, ...RECEIPT_OPTIONS }[props.option]}
    </button>
  ) : null;

export const Notice = ({ error }: { error: string }): VNode => (
  <p class="notice bad" role="alert">
    <Text of={error} />
  </p>
);

export const Working = ({ progress }: { progress: Progress | undefined }): VNode => (
  <div class="card working">
    <h1>Verifying…</h1>
    <progress value={progress?.share ?? 0} aria-label="Share of the file that is checked" />
    <p class="quiet">{progress && <Text of={`${progress.name}, ${Math.floor(progress.share * 100)}%`} />}</p>
  </div>
);

export const Fact = ({ name, children }: { name: string; children: ComponentChildren }): VNode => (
  <div>
    <dt>{name}</dt>
    <dd>{children}</dd>
  </div>
);
