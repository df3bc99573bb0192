// The paths that a program is given. An argument that looks like one may be one, unless the program is known to take
// it otherwise. A bare word, such as `test`, is one only to a program that is known to take paths.
import { patches } from "../../agents/patch.ts";
import { checkerOf } from "../../model/shell/checkers.ts";
import { pathsBuiltIn, pathsQuotedIn, withoutReads } from "../../model/shell/code-paths.ts";
import { isReader, OPENS_NOTHING, READERS, splitGit } from "../../model/shell/effects.ts";
import { foundBy } from "../../model/shell/found.ts";
import { inlineCodeOf } from "../../model/shell/inline-code.ts";
import {
  concat,
  isKnown,
  literal,
  nameSet,
  type Program,
  pathFrom,
  type ShellWord,
  textsOf,
  wordFrom,
} from "../../model/shell/program.ts";
import { SHELLS } from "../../model/shell/starters.ts";
import { LONGEST_PATH, withChoices } from "./path-patterns.ts";

export type PathUse = "changes" | "reads";

/** These show nothing of what a file holds. */
const BLIND = nameSet("find tree rm rmdir unlink mkdir touch tee truncate chmod chown remove-item new-item");
const BLIND_GIT = nameSet("check-ignore check-attr ls-files ls-tree rm clean branch rev-parse");
/** Git's options that sum a change up in place of showing it, and those that only choose commits or say how to list them. */
const SUMS_UP = /^(-s|--((short|num)?stat(=[\d,]+)?|name-(only|status)|no-patch|quiet|summary))$/;
const LISTS = new RegExp(
  `^(-n?\\d+|-[ni]|--(${[
    "oneline|all|branches|follow|graph|reverse|full-history|first-parent|(no-)?(merges|decorate|color)|abbrev-commit",
    "cached|staged|count|(format|pretty|date|since|until|after|before|author|grep|max-count|diff-filter)(=.*)?",
  ].join("|")}))$`,
  "s",
);
/** These read their operands but the last, which they write. */
const COPIES = nameSet("cp mv ln install rsync scp");
/** Their first operand is the name of a task, such as `test`, and not a folder. */
const HAS_TASKS = nameSet("git gh npm pnpm yarn bun deno cargo go make just docker kubectl mvn gradle gradlew dotnet");
const TAKES_PATHS = new Set([
  ...BLIND,
  ...READERS,
  ...nameSet(`
    rg ag awk gawk sed yq perl sort uniq patch shred rimraf trash tar zip unzip 7z gzip gunzip bzip2 xz zstd zcat base64
    xxd bat vi vim nano ed code source . black isort autopep8 yapf ruff biome gofmt goimports rustfmt clang-format
    dos2unix del erase rd ren move copy xcopy robocopy set-content add-content out-file move-item copy-item rename-item`),
]);
const GIT_TAKES_PATHS = nameSet("add rm mv restore checkout clean stash apply diff log show grep blame archive");
/** Options whose value is a path, whatever the program: any path, and one that is written. */
const PATH_OPTION = /^--([\w-]*(file|dir|directory|folder|path)|out|output)$/i;
const OUTPUT_OPTION = /^(-o|--(out[\w-]*|[\w-]*(output|report|junit|cache|coverage|log-)[\w-]*|basetemp|html))$/i;
export const INTERPRETER: RegExp = /^(python[\d.]*|node|deno|bun|tsx|ruby|perl|php)$/;

/** Programs whose first operand is a pattern or a script, each with its common options that take a value. */
const TAKES_SCRIPT = new Map<string, RegExp>([
  ...["grep", "egrep", "fgrep", "git grep"].map((name): [string, RegExp] => [name, /^-[a-zA-Z]*[ABCm]$/]),
  ...["rg", "ag"].map((name): [string, RegExp] => [name, /^-[a-zA-Z]*[ABCmtTM]$|^--type$/]),
  ...["awk", "gawk"].map((name): [string, RegExp] => [name, /^-[Fv]$/]),
  ...["sed", "jq", "yq"].map((name): [string, RegExp] => [name, /^--indent$/]),
]);
/** Options whose value is prose, or names what to leave out. */
const TEXT_OPTION = /^--(message|title|body|notes|grep|exclude(-dir)?|ignore(-pattern|-dir)?)$/;
const TEXT_OPTIONS = new Map<string, RegExp>([
  ["git", /^-[a-z]*m$/],
  ...["log", "show", "diff", "reflog", "whatchanged"].map((task) => [`git ${task}`, /^-[SG]$/] as const),
  // To these, `-m` means to merge, and takes no value.
  ...["checkout", "restore"].map((task) => [`git ${task}`, /^--conflict$/] as const),
  ["gh", /^(-[tb]|--(head|base|branch))$/],
]);
/** Git's commands whose operands are branches, as `secrets/rotate` may be. A remote comes first, and may be a folder. */
const TAKES_BRANCHES = /^((push|fetch|pull) \w[\w-]*|switch|merge|rebase|cherry-pick|checkout -[bB])( |$)/;
/** Their options that take no file and no command. */
const BRANCH_OPTION =
  /^(-[cCdfpqtuv]|--(set-upstream|force(-with-lease)?|delete|tags|prune|quiet|track|create|rebase|onto|squash|ff-only|no-[\w-]+))$/;
const COUNTS = /^--((after-|before-)?context|max-count)$/;
const GLOB_OPTION = /^(-g|--(i?glob|include))$/;

export function pathsGiven(program: Program, use: PathUse): ShellWord[] {
  if (use === "reads" && program.name === "wc" && isBlind("wc", program.args)) return [];
  const redirected = program.redirections.filter(({ kind }) => (kind === "input") === (use === "reads"));
  const paths = [...redirected.map(({ path }) => path), ...(use === "reads" ? readBy(program) : changedBy(program))];
  return paths.map((path) => pathFrom(program.folder, path));
}

function readBy(program: Program): ShellWord[] {
  const { name = "", words, args } = program;
  if (name === "" || OPENS_NOTHING.has(name) || isBlind(name, args)) return [];
  if (COPIES.has(name)) return copied(program).sources.flatMap(pathsIn);
  const script = /^[^/].*\//.test(words[0]!.text) ? [words[0]!] : [];
  return [...script, ...named(program, "reads")];
}

function isBlind(name: string, args: ShellWord[]): boolean {
  // Its `--files0-from` prints what a file holds, as names that were not found.
  if (name === "wc") return !args.some(({ text }) => text.startsWith("--f"));
  if (name !== "git") return BLIND.has(name);
  const [own, [task, ...rest]] = splitGit(args);
  const options = textsOf(rest).filter((text) => text.startsWith("-") && text !== "--");
  if (task?.text === "status") return !options.some((text) => /^(-\w*v|--v)/.test(text));
  if (BLIND_GIT.has(task?.text ?? "")) return true;
  if (!/^(log|shortlog|rev-list|diff|show)$/.test(task?.text ?? "") || textsOf(own).includes("-c")) return false;
  const end = textsOf(rest).indexOf("--");
  const before = end < 0 ? rest : rest.slice(0, end);
  if (!before.every(isKnown) || !options.every((text) => SUMS_UP.test(text) || LISTS.test(text))) return false;
  // `git show HEAD:.env` prints the file whatever the options.
  if (task!.text === "show" && before.some(({ text }) => /^(?!-).*:/.test(text))) return false;
  return !/^(diff|show)$/.test(task!.text) || options.some((text) => SUMS_UP.test(text));
}

function changedBy(program: Program): ShellWord[] {
  const { name = "", args, input, starts } = program;
  if (name === "" || isReader(program)) return [];
  if (name === "find") return foundBy(args);
  if (starts || SHELLS.has(name) || name === "source" || name === ".") return [];
  if (/^apply_?patch$/.test(name)) {
    const patch = patches((args[0] ?? input)?.text);
    const changes = patch?.kind === "edit" ? patch.changes : [];
    return changes.flatMap(({ path, movedTo }) => (movedTo ? [path, movedTo] : [path])).map(literal);
  }
  if (input && (name === "patch" || (name === "git" && args.some(({ text }) => text === "apply")))) {
    const headers = [...input.text.matchAll(/^(?:---|\+\+\+) (?:[ab]\/)?([^\t\n]+)/gm)];
    return [...headers.map(([, path]) => literal(path!)), ...named(program, "changes")];
  }
  if (checkerOf(program) === "checks") {
    const apart = withoutText(args, undefined);
    return apart.filter((_, at) => OUTPUT_OPTION.test(apart[at - 1]?.text ?? "")).flatMap(pathsIn);
  }
  // To run a script, such as a test, is not to change it.
  const script = INTERPRETER.test(name) && /^[^-].*\.\w+$/.test(program.words[1]?.text ?? "") && program.words[1];
  if (!COPIES.has(name)) return named({ ...program, args: args.filter((arg) => arg !== script) }, "changes");
  const { sources, target } = copied(program);
  if (!target) return [];
  const isFolder = /(^|\/)\.{0,2}$/.test(target.text) && !target.text.startsWith("/tmp/");
  const arrivals = (isFolder ? sources : []).map((path) => concat(target, concat(literal("/"), baseOf(path))));
  return [target, ...arrivals, ...(name === "mv" ? sources : [])];
}

const baseOf = (path: ShellWord): ShellWord => wordFrom(path, path.text.lastIndexOf("/") + 1);

function copied(program: Program): { sources: ShellWord[]; target: ShellWord | undefined } {
  const args = withoutText(program.args, undefined);
  const at = args.findIndex(({ text }) => /^(-t|--target-directory)$/.test(text));
  const operands = args.filter(({ text }) => !text.startsWith("-"));
  const target = at >= 0 ? args[at + 1] : operands.at(-1);
  return { sources: operands.filter((word) => word !== target), target };
}

function named(program: Program, use: PathUse): ShellWord[] {
  const { name = "", assignments } = program;
  const [own, rest] = name === "git" ? splitGit(program.args) : [[], program.args];
  const code = inlineCodeOf(program);
  const textOption = TEXT_OPTIONS.get(`${name} ${rest[0]?.text}`) ?? TEXT_OPTIONS.get(name);
  let args = withoutText(code ? rest.filter((word) => !code.args.includes(word)) : rest, textOption);
  if (name === "git" && namesOnlyBranches(rest)) args = [];
  if (name === "gh" && args[0]?.text === "api") args = args.flatMap(endpointOf);
  const valued = TAKES_SCRIPT.get(name) ?? TAKES_SCRIPT.get(`${name} ${args[0]?.text}`);
  const takesPaths =
    name === "git" ? GIT_TAKES_PATHS.has(args[0]?.text ?? "") : TAKES_PATHS.has(name) || checkerOf(program) === "fixes";
  if (HAS_TASKS.has(name) && /^\w+$/.test(args[0]?.text ?? ""))
    args = args.slice(args[0]!.text === "run" && /^[\w:-]+$/.test(args[1]?.text ?? "") ? 2 : 1);
  // BSD's `sed -i` takes an empty word.
  if (name === "sed") args = args.filter(({ text }, at) => text !== "" || args[at - 1]?.text !== "-i");
  if (valued) args = withoutScript(args, valued);
  if (!takesPaths) args = args.filter((word, at, all) => !isBare(word) || PATH_OPTION.test(all[at - 1]?.text ?? ""));
  const texts = (code?.texts ?? []).map((text) => (use === "changes" ? withoutReads(text) : text));
  const paths = [
    ...[...args, ...assignments].flatMap(pathsIn),
    ...[...texts, code?.data ?? ""].flatMap(quotedIn),
    ...texts.flatMap(pathsBuiltIn).map(literal),
  ];
  // Git matches wildcards itself, and takes its paths from the folder of `-C`.
  if (name !== "git") return paths;
  const folder = own.findLast((_, at) => own[at - 1]?.text === "-C") ?? literal(".");
  return paths.map((path) => ({ ...pathFrom(folder, path), glob: /[*?[]/.test(path.text) }));
}

/** To `gh api`, a whole address means the same as its path. A forge's settings, such as `actions/secrets`, are no files. */
function endpointOf(word: ShellWord): ShellWord[] {
  const path = wordFrom(word, /^https:\/\/[^/]+\/(api\/v3\/)?/.exec(word.text)?.[0].length ?? 0);
  return FORGE_SETTINGS.test(path.text) ? [] : [path];
}

const FORGE_SETTINGS = /^\/?(repos\/[^/]+|orgs)\/[^/]+\/(actions|environments|dependabot|codespaces|branches)\/[^.]*$/;

function namesOnlyBranches(args: ShellWord[]): boolean {
  const line = textsOf(args)
    .filter((text) => !BRANCH_OPTION.test(text))
    .join(" ");
  return args.every(isKnown) && TAKES_BRANCHES.test(line) && !line.replace(TAKES_BRANCHES, " ").includes(" -");
}

const isBare = ({ text, glob }: ShellWord): boolean => !glob && !/[./\\]/.test(text);

/** The arguments, with `--name=value` as two, and without the values that are text. */
function withoutText(args: ShellWord[], option: RegExp | undefined): ShellWord[] {
  const apart = args.flatMap((word) => {
    if (/^-\w./s.test(word.text) && option?.test(word.text.slice(0, 2))) return attached(word);
    const name = /^--[\w-]+(?==)/.exec(word.text)?.[0];
    return name ? [literal(name), wordFrom(word, name.length + 1)] : [word];
  });
  const takesText = (name = ""): boolean => TEXT_OPTION.test(name) || Boolean(option?.test(name));
  return apart.filter(({ text }, at) => !takesText(apart[at - 1]?.text) && !/^(!|:[!^]|:\(exclude)/.test(text));
}

function withoutScript(given: ShellWord[], valued: RegExp): ShellWord[] {
  const args = given.flatMap((word) => (/^-[efg]./.test(word.text) ? attached(word) : [word]));
  const isScript = (option: string): boolean => /^(-[a-zA-Z]*e|--(regexp|expression))$/.test(option);
  // To jq, `-e` takes no value, and then the script follows it all the same.
  let isPending = !args.some(({ text }) => isScript(text) || /^(-f|--file|--from-file)$/.test(text));
  return args.flatMap((word, at) => {
    const option = args[at - 1]?.text ?? "";
    if (GLOB_OPTION.test(option) && !word.text.startsWith("-")) return globsIn(word.text);
    if (word.text.startsWith("-") || isScript(option) || valued.test(option) || COUNTS.test(option)) return [];
    if (!isPending) return [word];
    isPending = false;
    return [];
  });
}

const attached = (word: ShellWord): ShellWord[] => [literal(word.text.slice(0, 2)), wordFrom(word, 2)];

/** The globs in a search's filter, such as `*.{js,ts}`. */
export const globsIn = (filter: string): ShellWord[] =>
  withChoices(filter.slice(0, LONGEST_PATH))
    .flatMap((one) => one.split(/[\s,]+/))
    .filter((text) => text !== "" && !text.startsWith("!"))
    .map((text) => ({ ...literal(text), glob: true }));

/** A word, and the paths inside it: `if=.env`, `@.env`, `HEAD:.env`, `-f.env`, `${FILE:-.env}`, `open('.env')`, `a/.env?ref=b`. */
function pathsIn(word: ShellWord): ShellWord[] {
  const { text } = word;
  if (/^[\w./*][\w./*-]*$/.test(text)) return [word];
  if (/^(-+[\w-]*|(?!file:)\w+:\/\/\S*)$/.test(text)) return [];
  const pieces = text.replace(/^-([a-zA-Z]+(?=\.)|\w)/, "").split(isKnown(word) ? /[\s=@:,;<>]+/ : /:-|[\s=@:,;<>})]+/);
  // In a glob, `?` is a wildcard, unless a query's `=` follows.
  const addressed = word.glob && !/\?.*=|#/.test(text.slice(0, LONGEST_PATH)) ? [] : pieces.map(pathOfAddress);
  const inner = [...new Set([...pieces, ...addressed])].filter((piece) => piece !== text && /[./]/.test(piece));
  return [word, ...inner.map((piece) => ({ ...literal(piece), glob: word.glob })), ...quotedIn(text)];
}

/** An address may have a query, a fragment and escapes. */
const pathOfAddress = (text: string): string => text.replace(/[?#].*/s, "").replace(/%2[EF]/gi, decodeURIComponent);

const quotedIn = (code: string): ShellWord[] => pathsQuotedIn(code).map(literal);

/** Whether what was read as a command is a sentence, such as "Never commit your .env file". */
export function isProse({ words, assignments }: Program): boolean {
  const [first = "", ...rest] = textsOf(words);
  // Windows and macOS find `cat` under the name `Cat`.
  const isProgram = [TAKES_PATHS, COPIES, HAS_TASKS, SHELLS].some((names) => names.has(first.toLowerCase()));
  if (isProgram || assignments.length > 0 || !/^[A-Z][A-Za-z]+[:,]?$/.test(first)) return false;
  return rest.some((word) => SENTENCE_WORD.test(word)) && !rest.some((word) => /^-+\w/.test(word));
}

const SENTENCE_WORD = /^(the|your|our|this|that|is|are|was|were|has|have|not|should|must|will|of|and|with)$/;
