// The parts of a verdict that proofs and receipts share.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Progress } from "../protocol.ts";
import { Icon } from "./icon.tsx";
import { Text } from "./text.tsx";

export type Tone = "good" | "warn" | "bad";

interface BannerProps {
  tone: Tone;
  /** As the command line words it. */
  verdict: string;
  title: string;
  file: string;
  children: ComponentChildren;
}

export function Banner({ tone, verdict, title, file, children }: BannerProps): VNode {
  const heading = useRef<HTMLHeadingElement>(null);
  // A screen reader hears the first verdict by its focus, and later ones by the live region.
  useEffect(() => {
    if (!document.activeElement?.matches("input")) heading.current!.focus({ preventScroll: true });
  }, []);
  useEffect(() => {
    const before = document.title;
    document.title = `${title} · RunProof`;
    return () => {
      document.title = before;
    };
  }, [title]);
  return (
    <div class={`banner ${tone}`} role="status" data-verdict={verdict} data-tone={tone}>
      <span class="seal">
        <Icon name={tone} />
      </span>
      <div>
        <h1 ref={heading} tabIndex={-1}>
          {title}
        </h1>
        {children}
      </div>
      <p class="file">
        <Text of={file} />
      </p>
    </div>
  );
}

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

interface OptionsProps<Name extends string> {
  labels: Record<Name, string>;
  chosen: Partial<Record<NoInfer<Name>, boolean>>;
  choose(chosen: Partial<Record<NoInfer<Name>, boolean>>): void;
}

export function Options<Name extends string>({ labels, chosen, choose }: OptionsProps<Name>): VNode {
  return (
    <details class="options">
      <summary>Options</summary>
      {(Object.keys(labels) as Name[]).map((name) => (
        <label key={name}>
          <input
            type="checkbox"
            name={name}
            checked={chosen[name] ?? false}
            onChange={({ currentTarget }) => choose({ ...chosen, [name]: currentTarget.checked })}
          />
          {labels[name]}
        </label>
      ))}
    </details>
  );
}
