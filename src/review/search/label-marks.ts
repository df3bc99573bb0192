// The index keeps no text, so a run's tags and metadata are there as digests, and only a whole value can match.
import { sha256 } from "#platform";
import type { Labels } from "../../model/labels.ts";

export interface LabelQuery {
  tag?: string[];
  /** Each is `name=value`. */
  meta?: string[];
}

const markOf = (kind: keyof LabelQuery, text: string): string => sha256(JSON.stringify([kind, text])).slice(0, 20);

export const marksOf = ({ tags, metadata }: Labels): string[] => [
  ...tags.map((tag) => markOf("tag", tag)),
  ...metadata.map((pair) => markOf("meta", pair.join("="))),
];

/** A run needs one mark of each list: one of the tags, and one of the values that are given for each name. */
export function marksWanted({ tag, meta = [] }: LabelQuery): string[][] {
  const nameOf = (pair: string): string => pair.split("=", 1)[0]!;
  const valuesOf = (name: string): string[] => meta.filter((pair) => nameOf(pair) === name);
  const byName = [...new Set(meta.map(nameOf))].map((name) => valuesOf(name).map((pair) => markOf("meta", pair)));
  return tag ? [tag.map((one) => markOf("tag", one)), ...byName] : byName;
}
