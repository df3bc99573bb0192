// The files that a program may change without spelling how. To name too few leaves a gap, which is better than a guess.
import { isReader, splitGit } from "../../model/shell/effects.ts";
import { HERE, isKnown, literal, type Program, pathFrom, type ShellWord, textsOf } from "../../model/shell/program.ts";
import { SHELLS } from "../../model/shell/starters.ts";
import { INTERPRETER, pathsGiven } from "../gate/given-paths.ts";

export interface Reach {
  /** Files that it may change. */
  names: ShellWord[];
  /** Folders and patterns in which it may change any file. */
  sweeps?: ShellWord[];
  /** The same for a formatter, which changes only how files are laid out. */
  formats?: ShellWord[];
  /** Files and folders in which it throws away what was not committed. */
  discards?: ShellWord[];
  /** It commits, stages or stashes, and so may keep edits from being thrown away. */
  commits?: true;
  /** It runs a script or a task of the project's, which the command does not show. A script has a `path`. */
  runs?: { path?: ShellWord };
}

const words = (list: string): RegExp => new RegExp(`(^|[^a-z])(${list.split(/\s+/).join("|")})($|[^a-z])`);

const GENERATES = words("[a-z]*gen generate generator makemigrations protoc scaffold");
/** What formatters and fixers are called, and the options that make other programs into one. */
const REWRITES = words("[a-z]*fmt gofumpt format(ter)? prettier black isort yapf autopep8 goimports fix write");
const ONLY_LOOKS = words("[a-z]*tests? specs? jest mocha (type)?check [a-z]*lint vet tsc mypy pyright diff");
const BUILDS = /^(build|compile)$/;
const PACKAGE_MANAGER = /^(npm|pnpm|yarn|bun|go|cargo|uv|poetry|bundle|composer)$/;
const INSTALLS = /^(i|install|add|remove|rm|uninstall|update|upgrade|get|mod|lock|sync|init|require|version)$/;
const MANIFESTS = "package.json *lock* go.mod go.sum Cargo.toml pyproject.toml Gemfile composer.json".split(" ");
/** To these a folder means the files in it. */
const TAKES_FOLDERS = /^(rm|mv|cp|rsync|find|chmod)$/;
const TAKES_FILES = /^(sed|perl|tee|touch|mkdir|patch)$/;
const RUNS_TASKS = /^(make|just|npm|pnpm|yarn|mise|task)$/;

export function reachOf(program: Program): Reach {
  const { name = "", folder, args } = program;
  const given = pathsGiven(program, "changes");
  if (name === "git") return reachOfGit(program, given);
  if (program.starts || isReader(program)) return { names: given };
  if (TAKES_FOLDERS.test(name)) return { names: given, sweeps: given, discards: name === "rm" ? given : [] };
  // As in `xargs sed -i`.
  const isFed = /^(sed|perl)$/.test(name) && args.some((arg) => !isKnown(arg) && !arg.glob);
  if (TAKES_FILES.test(name)) return { names: given, sweeps: isFed ? [folder] : [] };
  if (!PACKAGE_MANAGER.test(name) || !INSTALLS.test(args[0]?.text ?? "")) return reachByName(program);
  return { names: redirectedBy(program), sweeps: MANIFESTS.map((file) => pathFrom(folder, literal(file))) };
}

const redirectedBy = (program: Program): ShellWord[] => pathsGiven({ ...program, name: "" }, "changes");

/** To take a file back to its last commit leaves nothing of the call's own in it. */
function reachOfGit(program: Program, given: ShellWord[]): Reach {
  const [task, ...rest] = textsOf(splitGit(program.args)[1]);
  const names = redirectedBy(program);
  if (task === "commit" || task === "add" || task === "stash") return { names, commits: true };
  if (task === "reset") return { names, discards: rest.includes("--hard") ? [program.folder] : [] };
  const restores =
    (task === "checkout" && (rest[0] === "--" || rest.every((text) => /\.\w*$/.test(text)))) ||
    (task === "restore" && !rest.some((text) => /^(-s|--source|--staged)/.test(text)));
  if (restores) return { names, discards: given };
  return task === "checkout" && !rest.includes("--") ? { names } : { names: given, sweeps: given };
}

/** Any other program is judged by its name, its script's, its task's and its options. A file may be called anything. */
function reachByName(program: Program): Reach {
  const {
    name = "",
    folder,
    args,
    words: [first],
  } = program;
  const takesScript = INTERPRETER.test(name) || SHELLS.has(name);
  const isLocal = /^\.?[^/]*\//.test(first?.text ?? "");
  const script = takesScript ? args.find(({ text }) => /^[\w./][\w./-]*$/.test(text)) : isLocal ? first : undefined;
  const options = textsOf(args).filter((text) => /^[\w:-]+$/.test(text));
  const says = (pattern: RegExp): boolean => [name, script?.text ?? "", ...options].some((text) => pattern.test(text));
  const operands = { ...program, folder: HERE, redirections: [], args: args.filter((arg) => arg !== script) };
  const paths = pathsGiven(operands, "changes");
  const names = [...redirectedBy(program), ...paths.map((path) => pathFrom(folder, path))];

  const isTrial = options.includes("--check") || options.includes("--dry-run");
  if (!isTrial && says(GENERATES)) return { names, sweeps: [folder] };
  if (!isTrial && says(REWRITES)) {
    const targets = paths.filter(({ text }) => /[./]/.test(text)).map((path) => pathFrom(folder, path));
    return { names, formats: targets.length > 0 ? targets : [folder] };
  }
  if (isTrial || says(ONLY_LOOKS)) return { names: redirectedBy(program) };
  // What it is given to build is its source.
  if (says(BUILDS)) return { names: redirectedBy(program), runs: {} };
  if (script) return { names, runs: { path: pathFrom(folder, script) } };
  return { names, runs: takesScript || RUNS_TASKS.test(name) ? {} : undefined };
}

/** Whether a script, without its white space, writes files, in the common languages. */
export const writesFiles = (script: string): boolean =>
  /[wW]rite_?(File|text|bytes)|open\([^)]*["'][wa]b?\+?["']|sed-i|[^=-]>["']?[\w$./-]+\.\w+["']?$/m.test(script);

/** The files that a script's output says it has written. */
export const writtenBy = (output: string): string[] =>
  [
    ...output.matchAll(/\b(?:wr[io]te|writing|written|generated|created|updated|saved)\b.{0,40}?([\w./-]*\w\.\w+)/gi),
  ].map(([, path]) => path!);
