// A run's tags and metadata, as the flat list that is shown and searched.
import { canonicalText } from "../lib/json/canonical.ts";
import type { Json } from "../lib/json/json.ts";
import type { TypedEvent } from "./events.ts";
import { clip } from "./text.ts";

export interface Labels {
  tags: string[];
  /** A nested member is named `user.id`, and each item of a list has the list's name. */
  metadata: [name: string, value: string][];
  /** There are more than these. */
  cut?: true;
}

const MOST = 1000;
const NAME_LENGTH = 500;

/** Each text is clipped at `length`. */
export function labelsOf(start: TypedEvent<"run_started">, length = Infinity): Labels {
  const labels: Labels = { tags: [], metadata: [] };
  const textOf = (value: Json): string => clip(value.string() ?? canonicalText(value), length);
  function hasRoom(list: unknown[]): boolean {
    if (list.length >= MOST) labels.cut = true;
    return list.length < MOST;
  }
  function add(name: string, value: Json): void {
    if (!hasRoom(labels.metadata)) return;
    const [members, items] = [value.members(), value.items()];
    if (members.length + items.length === 0) labels.metadata.push([name, textOf(value)]);
    for (const [inner, member] of members) add(clip(`${name}.${inner}`, NAME_LENGTH), member);
    for (const item of items) add(name, item);
  }
  for (const tag of start.tags.items()) if (hasRoom(labels.tags)) labels.tags.push(textOf(tag));
  for (const [name, value] of start.metadata.members()) add(clip(name, NAME_LENGTH), value);
  return labels;
}

/** Only the kinds that the run has. Metadata is spelt as `--meta` takes it. */
export function describeLabels({ tags, metadata, cut }: Labels): [kind: string, text: string][] {
  const lists = { Tags: tags, Metadata: metadata.map((pair) => pair.join("=")) };
  return Object.entries(lists)
    .filter(([, list]) => list.length > 0)
    .map(([kind, list]) => [kind, list.join(", ") + (cut && list.length === MOST ? ", …" : "")]);
}
