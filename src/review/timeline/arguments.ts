// What a call was given beyond what its entry tells. An argument is left out only if the entry shows its very value.
import type { Action } from "../../agents/actions.ts";
import { patches } from "../../agents/patch.ts";
import { canonicalText } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import { imageOf } from "../../model/images.ts";

type Argument = [name: string, value: Json];
type Told = string | typeof PATCH | undefined;

/** Stands for a text that is shown as the diff that it spells. */
const PATCH = Symbol();

/** The values that the entry of such a call shows. Undefined where it shows the whole input. */
function toldOf(action: Action): Told[] | undefined {
  switch (action.kind) {
    case "command":
      return [action.command, action.cwd];
    case "edit":
      return action.changes
        .flatMap(({ path, movedTo, content, diff, replacements = [] }): Told[] => [
          ...[path, movedTo, diff, content?.string()],
          ...replacements.flatMap(({ before, after }) => [before.string(), after.string()]),
        ])
        .concat(action.cwd, action.changes.some(({ diff }) => diff !== undefined) ? PATCH : undefined);
    case "read":
      return [action.pattern, ...action.paths];
    case "poll":
      return [action.process];
    case "type":
      return [action.text, action.process];
    case "script":
      return [action.source];
    case "agent":
      return [action.task];
    case "fileless":
    case "unknown":
      return undefined;
  }
}

function argumentsIn(value: Json, name: string): Argument[] {
  const inner = [
    ...value.members().map(([member, item]): Argument => [name ? `${name}.${member}` : member, item]),
    ...value.items().map((item, index): Argument => [`${name}[${index}]`, item]),
  ];
  return inner.length > 0 ? inner.flatMap(([name, item]) => argumentsIn(item, name)) : name ? [[name, value]] : [];
}

const tally = (values: Told[]): Map<Told, number> =>
  values.reduce((counts, value) => counts.set(value, (counts.get(value) ?? 0) + 1), new Map<Told, number>());

/** A line for each, as `name: value`. Further lines of a value are indented, so that they cannot pass for another. */
export function otherArguments(action: Action, input: Json): string | undefined {
  const values = toldOf(action);
  if (!values) return undefined;
  const told = tally(values);
  const all = argumentsIn(input, "");
  const keys = all.map(([, value]): Told => {
    const text = value.string() ?? canonicalText(value);
    return told.has(PATCH) && !told.has(text) && patches(text) ? PATCH : text;
  });
  // Where more arguments have a value than the entry shows, there is no telling which it shows, so all are listed.
  const given = tally(keys);
  const lines = all
    .filter((_, at) => given.get(keys[at])! > (told.get(keys[at]) ?? 0))
    .map(([name, value]) => `${name}: ${imageOf(value) ? "[image]" : value.string() || canonicalText(value)}`);
  return lines.map((line) => line.replaceAll("\n", "\n  ")).join("\n") || undefined;
}
