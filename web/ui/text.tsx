// The one way in which text from evidence reaches the page.
import type { ComponentChildren, VNode } from "preact";
import { MARKER } from "../../src/format/marker.ts";
import { printable } from "../../src/lib/printable.ts";
import { patternOf } from "../pattern.ts";

interface TextProps {
  of: string;
  /** Keep line breaks and tabs. */
  lines?: boolean;
  sought?: string;
}

/** `split` puts what the pattern captured at the odd places. */
const alternate = (parts: string[], plain: (text: string) => ComponentChildren, found: (text: string) => VNode) =>
  parts.map((part, index) => (index % 2 ? found(part) : plain(part)));

/** Control codes and direction overrides are spelt out, and nothing in it can reorder the words around it. */
export function Text({ of, lines, sought }: TextProps): VNode {
  const text = lines ? of.replaceAll("\r\n", "\n").replace(/[^\n\t]+/g, printable) : printable(of);
  const highlighted = (part: string): ComponentChildren =>
    sought ? alternate(part.split(patternOf(sought)), String, (match) => <mark>{match}</mark>) : part;
  return (
    <bdi dir="ltr">
      {alternate(text.split(MARKER), highlighted, (kind) => (
        <span class="masked">masked: {kind}</span>
      ))}
    </bdi>
  );
}

/** Capitalises a message and ends it with a full stop. A member's name at its start keeps its case. */
export const sentence = (text: string): string =>
  `${text.replace(/^[a-z](?=[a-z]*[ :])/, (first) => first.toUpperCase())}.`;

export const grouped = (count: number): string => count.toLocaleString("en");

export const linkTo = (event: number): string => `#event-${event}`;
