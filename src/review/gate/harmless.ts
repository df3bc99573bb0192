// The commands that are known to change no working file. Any other may.
import type { ShellStep } from "./shell.ts";

const names = (text: string): Set<string> => new Set(text.split(" "));

const READERS = names(
  "cat head tail nl wc ls stat du df grep egrep fgrep cut tr diff cmp comm jq od sha256sum md5sum echo printf pwd cd " +
    "basename dirname realpath readlink which type whoami id uname date ps seq tac column true false : test [ sleep wait for fi done }",
);

const GIT_RECORDS = names(
  "add commit status branch tag rev-parse ls-files describe merge-base remote show-ref check-ignore",
);
const GIT_READS = names("diff log show blame grep shortlog ls-tree rev-list reflog push fetch");
/** Whole commands that leave the working files as they are, unlike others of the same name. */
const GIT_FORMS =
  /^((checkout -b|switch -c) \w[^\s$]*|(stash|worktree) list|config (--get )?user\.\w+( .*)?|restore --staged( (?!-)\S+)+)$/;
/** Git's own options that change nothing of what it does to files. */
const GIT_OPTIONS = /^(--no-pager|-C .*|-c (user\.\w+|commit\.gpg[sS]ign|color\.\w+)=.*)$/;
/** Options that write a file or start a program. Git takes any start of a long option's name. */
const GIT_ESCAPES = /^(--(ou|ex[te]|op|upl|rece)|-\w*O)/;

const none = (option: RegExp) => (args: string[]) => !args.some((arg) => option.test(arg));
export const operandsOf = (args: string[]): string[] => args.filter((arg) => !/^-./.test(arg));

const LINE = String.raw`(\d+|\$|/[^/\\]*/)`;
const SED_PRINTS = new RegExp(`^(${LINE}(,${LINE})?[pq];?)+$`);

/** Programs that only read, unless their arguments say otherwise. */
const READERS_IF = new Map<string, (args: string[]) => boolean>([
  ["find", none(/^-(delete|exec|ok|fprint|fls)/)],
  ["rg", none(/^--(pre|hostname-bin)(=|$)/)],
  ["sort", none(/^(-\w*o|--(o|co))/)],
  ["tree", none(/^-\w*[oR]/)],
  ["uniq", (args) => operandsOf(args).length < 2],
  ["sed", (args) => none(/^-(?!n$)/)(args) && SED_PRINTS.test(operandsOf(args)[0] ?? "")],
  ["gh", (args) => /^(pr|issue|run) (create|view|list|status|checks|diff|comment)$/.test(args.slice(0, 2).join(" "))],
]);

const KEYWORDS = names("if then elif else while until do ! {");

/** Settings of how output looks. Any other variable can change what a program does. */
const COSMETIC = /^((CI|NO_COLOR|FORCE_COLOR|TERM|LANG|LC_ALL)=[\w.-]*|(GIT_)?PAGER=(cat)?)$/;

export const withoutLeading = (words: string[], skips: (word: string) => boolean): string[] => {
  const first = words.findIndex((word) => !skips(word));
  return first < 0 ? [] : words.slice(first);
};

export const isKeyword = (word: string): boolean => KEYWORDS.has(word);

/** A command without what precedes it and leaves its effect and its success as they are. */
export function plainWords(words: string[]): string[] {
  const rest = withoutLeading(words, (word) => word === "time" || COSMETIC.test(word));
  return rest[0] === "timeout" && /^[\d.]+[smh]?$/.test(rest[1] ?? "") ? rest.slice(2) : rest;
}

/** No file of a project: a device, or a scratch file directly in /tmp. */
export const isScratch = (path: string, root: string): boolean =>
  /^\/dev\/(null|stdout|stderr)$/.test(path) || (/^\/tmp\/\w[\w.-]*$/.test(path) && !/^\/(tmp)?$/.test(root));

export function isHarmless(step: ShellStep, root: string): boolean {
  const [program, ...args] = plainWords(withoutLeading(step.words, isKeyword));
  if (!step.outputs.every((path) => isScratch(path, root))) return false;
  if (!step.nested.every((steps) => steps.every((inner) => isHarmless(inner, root)))) return false;
  if (program === undefined || READERS.has(program)) return true;
  if (program === "git") return isHarmlessGit(args);
  return (!step.expands || program === "gh") && Boolean(READERS_IF.get(program)?.(args));
}

/** Git's arguments: its own options, each with its value, and then the command. */
export function splitGit(words: string[]): { options: string[]; rest: string[] } {
  const options: string[] = [];
  let at = 0;
  while (words[at]?.startsWith("-")) {
    const length = /^-[cC]$/.test(words[at]!) ? 2 : 1;
    options.push(words.slice(at, at + length).join(" "));
    at += length;
  }
  return { options, rest: words.slice(at) };
}

function isHarmlessGit(words: string[]): boolean {
  const { options, rest } = splitGit(words);
  const [command = "", ...args] = rest;
  if (!options.every((option) => GIT_OPTIONS.test(option))) return false;
  if (GIT_RECORDS.has(command) || GIT_FORMS.test(rest.join(" "))) return true;
  return GIT_READS.has(command) && none(GIT_ESCAPES)(args);
}
