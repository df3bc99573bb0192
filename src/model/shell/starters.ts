// The programs whose work is to start others.

import { CONTAINER_TOOL, inContainer } from "./containers.ts";
import { foundBy, listedBy, UNSEEN } from "./found.ts";
import {
  atRunTime,
  concat,
  isKnown,
  literal,
  nameSet,
  type Program,
  type ShellWord,
  spaced,
  textsOf,
  wordFrom,
} from "./program.ts";

/** What a program starts, and which of its arguments are then its own. */
export interface Started {
  own: ShellWord[];
  commands?: ShellWord[][];
  /** A text for a shell, and the arguments that it gets. */
  script?: ShellWord;
  scriptArgs?: ShellWord[];
  windows?: boolean;
  folder?: ShellWord;
}

/** How to find the command among a starter's arguments. Each option is a pattern for its whole name. */
interface Grammar {
  /** The options that take a value. */
  valued?: string;
  /** The option whose value is a text for a shell, and the one whose value is the folder to run in. */
  script?: string;
  folder?: string;
  /** With this option, nothing is started. */
  asks?: string;
  /** How many operands come before the command. */
  skips?: number;
  /** The command's words are joined and given to a shell. */
  joins?: boolean;
}

const NPX: Grammar = { valued: "-[pw]|--(package|workspace|prefix|registry|cache|filter)", script: "-c|--call" };
const UV: Grammar = {
  valued: "-[pw]|--(with(-\\w+)?|from|python|project|package|extra|group|env-file|index(-url)?)",
  folder: "--directory",
};

const GRAMMARS = new Map<string, Grammar>(
  Object.entries({
    sudo: { valued: "-[ugpCRrtTU]|--(user|group|prompt|role|type)", folder: "-D|--chdir", asks: "-[el]" },
    doas: { valued: "-[uC]" },
    su: { valued: "-[sgG]|--shell", script: "-c|--command", skips: Infinity },
    env: { valued: "-[uaP]|--unset", script: "-S|--split-string", folder: "-C|--chdir" },
    command: { asks: "-[vV]" },
    exec: { valued: "-a" },
    time: { valued: "-[fo]|--(format|output)" },
    timeout: { valued: "-[sk]|--(signal|kill-after)", skips: 1 },
    nice: { valued: "-n|--adjustment" },
    ionice: { valued: "-[cn]|--class(data)?" },
    stdbuf: { valued: "-[ioe]" },
    taskset: { skips: 1 },
    chroot: { skips: 1 },
    flock: { valued: "-[wE]|--timeout", script: "-c|--command", skips: 1 },
    strace: { valued: "-[eopsuP]" },
    watch: { valued: "-n|--interval", joins: true },
    ssh: { valued: "-[BbcDEeFIiJLlmOoPpQRSWw]", skips: 1, joins: true },
    xargs: { valued: "-[adEILnPs]|--(arg-file|delimiter|max-\\w+)" },
    "ssh-agent": { valued: "-[aEOPt]" },
    "xvfb-run": { valued: "-[nsfe]" },
    npx: NPX,
    uvx: UV,
    "uv run": UV,
    ...Object.fromEntries(
      ["bunx", "pnpx", "npm exec", "npm x", "pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx"].map((one) => [one, NPX]),
    ),
    ...Object.fromEntries(
      ["builtin", "nohup", "setsid", "busybox", "caffeinate", "cross-env", "corepack"].map((one) => [one, {}]),
    ),
    ...Object.fromEntries(["poetry run", "pipenv run", "pipx run", "bundle exec"].map((one) => [one, {}])),
  }),
);

export const SHELLS: Set<string> = nameSet("sh bash zsh dash ksh ash");
const MOST_WORDS = 100_000;

/** Commands that print a tool's own settings for the shell. Like a file that is sourced, they spell no command. */
const PRINTS_SETTINGS = new RegExp(
  `^(${[
    "ssh-agent( -[sk]| -t \\w+)*$",
    "brew shellenv|(py|rb|nod|go|j|pl)env (virtualenv-)?init|direnv (hook|export)|mise (activate|env)|(fnm|opam) env",
    "(conda|mamba|micromamba) shell(\\.\\w+)? hook|minikube docker-env|docker-machine env|luarocks path|dircolors",
  ].join("|")})( [\\w.=-]+)*$`,
);
const SUBSTITUTION = /^(?:[$<]\(|`) ?(?:(?:~|\$HOME)?\/[\w./-]*\/)?(.*?)(?: 2> ?\/dev\/null)? ?[)`]$/;
const NOTHING = literal("");

const isSetUp = (word: ShellWord): boolean =>
  !isKnown(word) && word.text.length < 200 && PRINTS_SETTINGS.test(SUBSTITUTION.exec(word.text)?.[1] ?? "");

/** `feeder` is the program that pipes into this one. */
export function startedBy(program: Program, feeder: Program | undefined): Started | undefined {
  const { name = "", args } = program;
  if (SHELLS.has(name) || name === "source" || name === ".") return byShell(program, feeder);
  if (name === "eval") return { own: [], script: isSetUp(spaced(args)) ? NOTHING : spaced(args) };
  if (name === "trap") return args.length > 1 && !/^-/.test(args[0]!.text) ? { own: [], script: args[0] } : undefined;
  if (name === "find") return byFind(args);
  if (CONTAINER_TOOL.test(name)) return inContainer(program);
  if (/^(pwsh|powershell|cmd)$/.test(name)) return byWindowsShell(name, args);
  const ofTwoWords = GRAMMARS.get(`${name} ${args[0]?.text}`);
  const grammar = ofTwoWords ?? GRAMMARS.get(name);
  const started = grammar && byGrammar(grammar, args, ofTwoWords ? 1 : 0);
  if (name === "ssh" && !started && program.input) return { own: args, script: program.input };
  if (!started?.commands) return started;
  if (name === "xargs") return filled(started, program.input ? itemsIn(program.input) : listedBy(feeder));
  if (grammar !== NPX) return started;
  // `npx tool@2` runs `tool`.
  const [tool, ...rest] = started.commands[0]!;
  return { ...started, commands: [[isKnown(tool!) ? literal(tool!.text.replace(/(?!^)@.*/, "")) : tool!, ...rest]] };
}

/** Whether a program runs in a container or on another machine, where the project's files may have other paths. */
export const runsElsewhere = ({ startedBy }: Program): boolean =>
  startedBy !== undefined &&
  (startedBy.name === "ssh" || CONTAINER_TOOL.test(startedBy.name ?? "") || runsElsewhere(startedBy));

const is = (option: string | undefined, text: string): boolean =>
  option !== undefined && new RegExp(`^(${option})$`).test(text);

/** Of a cluster such as `-rn`, the option that may take the next word. In `-Ix`, the value is there already. */
function lastOf(cluster: string, { valued }: Grammar): string {
  if (!/^-\w{2,8}$/.test(cluster) || [...cluster.slice(1, -1)].some((one) => is(valued, `-${one}`))) return cluster;
  return `-${cluster.at(-1)}`;
}

function byGrammar(grammar: Grammar, args: ShellWord[], start: number): Started | undefined {
  let { skips = 0 } = grammar;
  let folder: ShellWord | undefined;
  for (let at = start; at < args.length; at++) {
    const word = args[at]!;
    if (!word.text.startsWith("-")) {
      if (skips-- > 0) continue;
      const [own, command] = [args.slice(0, at), args.slice(at)];
      return grammar.joins ? { own, script: spaced(command) } : { own, commands: [command], folder };
    }
    const written = word.text.split("=", 1)[0]!;
    const option = lastOf(written, grammar);
    if (is(grammar.asks, option)) return undefined;
    const [isScript, isFolder] = [is(grammar.script, option), is(grammar.folder, option)];
    if (!isScript && !isFolder && !is(grammar.valued, option)) continue;
    const own = args.slice(0, at);
    const value = written === word.text ? args[++at] : wordFrom(word, written.length + 1);
    if (isScript && value) return { own, script: spaced([value, ...args.slice(at + 1)]), folder };
    if (isFolder) folder = value;
  }
  return undefined;
}

/** A script in a file is not in the text, so a shell that is given one is a program like any other. */
function byShell({ args, input, redirections }: Program, feeder: Program | undefined): Started | undefined {
  let at = 0;
  while (/^[-+]/.test(args[at]?.text ?? "")) at += /^([-+][a-z]*[oO]|--(rc|init-)file)$/.test(args[at]!.text) ? 2 : 1;
  const [own, operand] = [args.slice(0, at), args[at]];
  const has = (letter: string): boolean => own.some(({ text }) => /^-[a-zA-Z]+$/.test(text) && text.includes(letter));
  if (has("c")) return operand && { own, script: operand, scriptArgs: args.slice(at + 2) };
  if (has("n")) return undefined;
  if (operand && !has("s") && operand.text !== "/dev/stdin")
    return operand.text.startsWith("<(") ? { own, script: isSetUp(operand) ? NOTHING : UNSEEN } : undefined;
  const isFed = feeder || redirections.some(({ path }) => path.text.startsWith("<("));
  return input || isFed ? { own, script: input ?? UNSEEN, scriptArgs: args.slice(at) } : undefined;
}

function byWindowsShell(name: string, args: ShellWord[]): Started | undefined {
  const at = args.findIndex(({ text }) => /^(-c(ommand)?|\/\/?[ck]|-e(c|nc\w*)?)$/i.test(text));
  if (at < 0) {
    // Windows PowerShell takes its operands for a command, where pwsh takes them for a file.
    const isCommand = name === "powershell" && !args.some(({ text }) => /^-f(ile)?$/i.test(text));
    const first = isCommand ? args.findIndex(({ text }) => !text.startsWith("-")) : -1;
    return first < 0 ? undefined : { own: args.slice(0, first), script: spaced(args.slice(first)), windows: true };
  }
  const isEncoded = /^-e/i.test(args[at]!.text);
  return { own: args.slice(0, at), script: isEncoded ? UNSEEN : spaced(args.slice(at + 1)), windows: true };
}

function byFind(args: ShellWord[]): Started | undefined {
  const own: ShellWord[] = [];
  const commands: ShellWord[][] = [];
  let into = own;
  for (const word of args) {
    if (into === own && /^-(exec|ok)(dir)?$/.test(word.text)) {
      into = [];
      commands.push(into);
    } else if (word.text === ";" || (word.text === "+" && into.at(-1)?.text === "{}")) into = own;
    else into.push(word);
  }
  if (commands.length === 0) return undefined;
  const found = foundBy(own);
  return { own, commands: commands.map((command) => replaced(command, "{}", found)) };
}

const itemsIn = (input: ShellWord): ShellWord[] =>
  isKnown(input) ? input.text.split(/\s+/).filter(Boolean).map(literal) : [input];

/** `xargs` puts its items at the end of the command, or wherever the mark of `-I` stands. */
function filled({ own, commands }: Started, items: ShellWord[]): Started {
  const mark = /(?:^| )(?:-I ?|--replace=)(\S+)/.exec(textsOf(own).join(" "))?.[1];
  return { own, commands: commands!.map((words) => (mark ? replaced(words, mark, items) : [...words, ...items])) };
}

function replaced(words: ShellWord[], mark: string, items: ShellWord[]): ShellWord[] {
  if (words.length * items.length > MOST_WORDS) throw new RangeError();
  return words.flatMap((word) => {
    if (word.text === mark) return items;
    const [before, ...after] = word.text.split(mark);
    if (after.length === 0) return [word];
    const item = items.length === 1 && items[0]!.text.length < 200 ? items[0]! : atRunTime("$ITEM");
    return [after.reduce((all, text) => concat(concat(all, item), literal(text)), literal(before!))];
  });
}
