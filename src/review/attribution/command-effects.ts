// What a command does to files: the text that it spells, and the files that it may change without spelling how.
import type { FileChange } from "../../agents/actions.ts";
import { patches } from "../../agents/patch.ts";
import { isReader, splitGit } from "../../model/shell/effects.ts";
import { HERE, isKnown, type Program, pathFrom, type ShellWord, textsOf } from "../../model/shell/program.ts";
import { outputOf } from "../../model/shell/redirections.ts";
import { SHELLS } from "../../model/shell/starters.ts";
import { INTERPRETER, pathsGiven } from "../gate/given-paths.ts";

/** A path, and either the text that is put there or what a patch does to it. */
export type SpelledFile = { path: ShellWord } & ({ text: string; appends: boolean } | { change: FileChange });

export function filesSpelledBy(program: Program): SpelledFile[] {
  const { name, args, input, folder, redirections } = program;
  if (/^apply_?patch$/.test(name ?? "")) {
    const patch = patches((args[0] ?? input)?.text);
    const changes = patch?.kind === "edit" ? patch.changes : [];
    return changes.map((change) => ({
      change,
      path: pathFrom(folder, { ...HERE, text: change.movedTo ?? change.path }),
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

export interface Reach {
  /** Files that it may change. */
  names: ShellWord[];
  /** Folders and patterns in which it may change any file. */
  sweeps: ShellWord[];
  /** Files and folders in which it throws away what was not committed. */
  discards: ShellWord[];
  commits: boolean;
  /** It runs a script of the project's, which the command does not show. */
  isScript: boolean;
}

const words = (list: string): RegExp => new RegExp(`(^|[^a-z])(${list.split(" ").join("|")})($|[^a-z])`);

/** What formatters, fixers and generators are called, and the options that make others into one. */
const REWRITES = words(
  "[a-z]*fmt gofumpt format(ter)? prettier black isort yapf autopep8 goimports fix write [a-z]*gen generate generator makemigrations protoc scaffold",
);
const ONLY_LOOKS = words(
  "[a-z]*tests? specs? jest mocha (type)?check lint [a-z]*lint vet tsc mypy pyright diff dry-run",
);
const PACKAGE_MANAGER = /^(npm|pnpm|yarn|bun|go|cargo|uv|poetry|bundle|composer)$/;
const INSTALLS = /^(i|install|add|remove|rm|uninstall|update|upgrade|get|mod|lock|sync|init|require|version)$/;
const MANIFESTS = "package.json *lock* go.mod go.sum Cargo.toml pyproject.toml Gemfile composer.json".split(" ");
/** To these a folder means the files in it. */
const TAKES_FOLDERS = /^(rm|mv|cp|rsync|find|git|chmod)$/;
const RUNS_SCRIPTS = /^(make|just|npm|pnpm|yarn|mise|task)$/;

export function reachOf(program: Program): Reach {
  const { name = "", folder, words: all } = program;
  const reach: Reach = { names: [], sweeps: [], discards: [], commits: false, isScript: false };
  const args = name === "git" ? splitGit(program.args)[1] : program.args;
  const [task = "", ...rest] = textsOf(args);
  reach.commits = name === "git" && task === "commit";
  if (program.starts || isReader(program)) return { ...reach, names: pathsGiven(program, "changes") };

  // An interpreter's first operand is what it runs.
  const script =
    INTERPRETER.test(name) || SHELLS.has(name) ? args.find(({ text }) => /^[\w./][\w./-]*$/.test(text)) : undefined;
  const given = pathsGiven({ ...program, args: program.args.filter((arg) => arg !== script) }, "changes");
  const redirected = pathsGiven({ ...program, name: "" }, "changes");
  // Of its arguments only the options and the names of tasks say what it does. A file may be called anything.
  const says = (pattern: RegExp): boolean =>
    [name, script?.text ?? "", ...textsOf(args).filter((text) => /^[\w:-]+$/.test(text))].some((text) =>
      pattern.test(text),
    );
  const isTool = TAKES_FOLDERS.test(name) || /^(sed|perl|tee|touch|mkdir|patch)$/.test(name);

  if (PACKAGE_MANAGER.test(name) && INSTALLS.test(task)) {
    reach.names = [...redirected, ...MANIFESTS.map((text) => pathFrom(folder, { ...HERE, text }))];
  } else if (!isTool && says(REWRITES) && !rest.concat(task).some((text) => /^--(check|dry-run)$/.test(text))) {
    const targets = given
      .slice(redirected.length)
      .filter(({ text }) => /[./]/.test(text.slice(folder === HERE ? 0 : folder.text.length + 1)));
    reach.names = given;
    reach.sweeps = targets.length > 0 && !says(/gen|protoc/) ? targets : [folder];
  } else if (!isTool && says(ONLY_LOOKS)) reach.names = redirected;
  else {
    reach.names = given;
    if (TAKES_FOLDERS.test(name)) reach.sweeps = given;
    // As in `xargs sed -i`.
    else if (/^(sed|perl)$/.test(name) && args.some((arg) => !isKnown(arg) && !arg.glob)) reach.sweeps = [folder];
    reach.isScript = script !== undefined || RUNS_SCRIPTS.test(name) || all[0]?.text.startsWith("./") === true;
  }
  if (name === "rm") reach.discards = given;
  // To take a file back to its last commit leaves nothing of the call's own in it.
  const fromElsewhere =
    task === "checkout" ? rest.indexOf("--") > 0 : rest.some((text) => /^(-s|--source|--staged)/.test(text));
  const restores = name === "git" && /^(checkout|restore)$/.test(task) && !fromElsewhere;
  if (restores) return { ...reach, names: [], sweeps: [], discards: given };
  if (name === "git" && task === "reset")
    return { ...reach, names: [], sweeps: [], discards: rest.includes("--hard") ? [folder] : [] };
  return reach;
}
