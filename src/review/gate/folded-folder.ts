// Whether a pattern could cover a path that a folded folder stands for.
import { matchesWildcards } from "./command-patterns.ts";
import { withChoices } from "./path-patterns.ts";

/** What a part of a pattern surely starts and ends with. */
const startOf = (part: string): string => /^[^*?[\\]*/.exec(part)![0];
const endOf = (part: string): string => /[^*?\]\\]*$/.exec(part)![0];

/** `names` are a `FoldedFolder`'s. A name with neither a leading dot nor an ending may always be there. */
function mayBeThere(part: string, names: string[]): boolean {
  const [start, end] = [startOf(part), endOf(part)];
  const fitsDotted = (name: string): boolean => {
    if (name.endsWith("*")) return start.startsWith(name.slice(0, -1)) || name.startsWith(start);
    return start === part ? name === part : name.startsWith(start) && name.endsWith(end);
  };
  if (names.some((name) => name.startsWith(".") && fitsDotted(name))) return true;
  if (start.startsWith(".")) return false;
  return !end.includes(".") || names.includes("*.*") || names.includes(`*${end.slice(end.lastIndexOf("."))}`);
}

/** `folder` is from the top, and empty for the top itself. Undefined takes it to lie anywhere. */
export function mayCoverBelow(pattern: string, folder: string | undefined, names: string[]): boolean {
  if (pattern.startsWith("!")) return false;
  const choices = withChoices(pattern);
  // The text itself is among them, and names no file if it has choices.
  return choices.slice(choices.length > 1 ? 1 : 0).some((choice) => {
    const parts = choice.replace(/^\.\//, "/").replace(/\/$/, "").split("/");
    const wanted = parts.filter(Boolean);
    const above = folder?.split("/").filter(Boolean);
    if (!above || parts.length === 1 || wanted.includes("**"))
      return mayBeThere(wanted.at(-1) ?? "", names) && startsAlike(wanted, parts.length > 1 ? above : undefined);
    return startsAlike(wanted, above) && wanted.slice(above.length).every((part) => mayBeThere(part, names));
  });
}

function startsAlike(wanted: string[], above: string[] = []): boolean {
  const fixed = wanted.slice(0, wanted.includes("**") ? wanted.indexOf("**") : undefined).slice(0, above.length);
  return fixed.every((part, at) => /[?[\\]/.test(part) || matchesWildcards(part, above[at]!));
}
