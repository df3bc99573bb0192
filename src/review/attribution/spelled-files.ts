// The files whose text a command spells, as with a here-document.
import type { FileChange } from "../../agents/actions.ts";
import { patches } from "../../agents/patch.ts";
import { literal, type Program, pathFrom, type ShellWord } from "../../model/shell/program.ts";
import { outputOf } from "../../model/shell/redirections.ts";

/** A path, and either the text that is put there or what a patch does to it. */
export type SpelledFile = { path: ShellWord } & ({ text: string; appends: boolean } | { change: FileChange });

export function filesSpelledBy(program: Program): SpelledFile[] {
  const { name, args, input, folder, redirections } = program;
  if (/^apply_?patch$/.test(name ?? "")) {
    const patch = patches((args[0] ?? input)?.text);
    const changes = patch?.kind === "edit" ? patch.changes : [];
    return changes.map((change) => ({
      change,
      path: pathFrom(folder, literal(change.movedTo ?? change.path)),
    }));
  }
  const text = (name === "tee" ? input : outputOf(program))?.text;
  if (text === undefined) return [];
  const teed = name === "tee" ? args.filter((arg) => !arg.text.startsWith("-")) : [];
  const teeAppends = args.some((arg) => /^-(a|-append)$/.test(arg.text));
  const sent = redirections.filter(({ kind, descriptor }) => kind !== "input" && descriptor === 1);
  return [
    ...teed.map((path) => ({ path: pathFrom(folder, path), text, appends: teeAppends })),
    ...sent.map(({ path, kind }) => ({ path: pathFrom(folder, path), text, appends: kind === "append" })),
  ];
}
