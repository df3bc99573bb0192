// The `commands` rule, on the programs that the kernel saw.
import { splitWords } from "../../format/kernel.ts";
import { MARKER } from "../../format/marker.ts";
import { describeOwner } from "../../model/kernel.ts";
import { HERE, literal, nameOf, type Program } from "../../model/shell/program.ts";
import { SHELLS } from "../../model/shell/starters.ts";
import type { KernelObserver } from "./activity.ts";
import { CommandPattern, PASSES_ON } from "./command-patterns.ts";
import { quoted, type Refusals } from "./finding.ts";

/** A program that starts another often gives its whole path. */
const SYSTEM_FOLDER = /^(\/usr(\/local)?)?\/s?bin\//;
/** The kernel's list has no variables. */
const ASSIGNMENTS = /^(\s*\w+=\S*\s+)+/;

export function programOf(texts: string[]): Program {
  const words = texts.map(literal);
  const name = words[0] && nameOf(words[0]);
  return { name, words, args: words.slice(1), assignments: [], folder: HERE, redirections: [], starts: false };
}

/** `deny` binds every program. `allow` binds the calls', since it lists what the model may ask for. */
export function kernelPrograms(
  denials: CommandPattern[],
  allow: string[] | undefined,
  refusals: Refusals,
): KernelObserver {
  const allowances = allow?.map((pattern) => new CommandPattern(pattern.replace(ASSIGNMENTS, "")));

  function isAllowed([first = "", ...args]: string[], cut: boolean): boolean {
    const name = first.replace(SYSTEM_FOLDER, "");
    // Folding keeps git's command, but not the options before it.
    const known = cut && name === "git" && args.length === 1 ? [] : args;
    const lines = [first, name].map((word) => [word, ...known].join(" "));
    return PASSES_ON.has(name) || allowances!.some((pattern) => lines.some((line) => pattern.starts(line)));
  }

  return (event, { programs }) => {
    const { seq, by } = event;
    for (const { command, file, cut = false, interpreter } of programs) {
      const words = splitWords(command);
      const spellings = [words, ...(file ? [[file, ...words.slice(1)]] : [])].map(programOf);
      const scripts = SHELLS.has(spellings[0]!.name ?? "") ? words.slice(1) : [];
      const denied = denials.find(
        (one) => spellings.some((program) => one.names(program)) || scripts.some((text) => one.spans(text)),
      );
      const ran = `${describeOwner(event)} ran ${command ? quoted(cut ? `${command} …` : command) : "other programs"}`;
      const isUnlisted = allowances && by === "call" && !interpreter && !isAllowed(words, cut);
      const mayBeDenied = (test: "mayName" | "mayNameWithMore"): boolean =>
        denials.some((one) => spellings.some((program) => one[test](program)));
      if (denied) refusals.add(seq, `${ran}, which is denied by ${quoted(denied.text)}`);
      else if (cut && (isUnlisted || mayBeDenied("mayNameWithMore")))
        refusals.undecided(seq, `${ran}, with arguments that were too many to keep`);
      else if (isUnlisted) refusals.add(seq, `${ran}, which is not allowed`);
      else if (command.search(MARKER) >= 0 && mayBeDenied("mayName"))
        refusals.undecided(seq, `${ran}, part of which is masked`);
    }
  };
}
