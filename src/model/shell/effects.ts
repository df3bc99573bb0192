// What is known of the work of common programs. One that is not known may read or change anything.
import { nameSet, type Program, type ShellWord, textsOf } from "./program.ts";

/** These open no file that they are given: they take text, or look only at names. */
export const OPENS_NOTHING: Set<string> = nameSet(`
  echo printf pwd cd pushd popd ls stat du df basename dirname realpath readlink which type command whoami id uname ps
  seq tr true false : test [ sleep wait exit return break continue shift set unset read export local declare readonly
  set-location write-output write-host get-childitem dir test-path`);

export const READERS: Set<string> = nameSet(`
  cat head tail nl wc grep egrep fgrep cut diff cmp comm jq od hexdump strings file sha256sum sha1sum shasum md5sum date
  tac rev column paste fold less more get-content select-string select-object`);

const GIT_RECORDS = nameSet(
  "add commit status branch tag rev-parse ls-files describe merge-base remote show-ref check-ignore",
);
const GIT_READS = nameSet("diff log show blame grep shortlog ls-tree cat-file rev-list reflog push fetch");
/** Whole commands that leave the working files as they are, unlike others of the same name. */
const GIT_FORMS =
  /^((checkout -b|switch -c) \w[^\s$]*|(stash|worktree) list|config (--get )?user\.\w+( .*)?|restore --staged( (?!-)\S+)+)$/;
/** Settings that change nothing of what git does to files. */
const GIT_SETTINGS = /^(user\.\w+|commit\.gpg[sS]ign|color\.\w+)=/;
/** Options that write a file or start a program. Git takes any start of a long option's name. */
const GIT_ESCAPES = /^(--(ou|ex[te]|op|upl|rece)|-\w*O)/;

const none = (option: RegExp) => (args: string[]) => !args.some((arg) => option.test(arg));

const GH_READS =
  /^((pr|issue|run) (create|status|checks|diff|comment)|(pr|issue|run|repo|release|workflow) (view|list)|search \w+)$/;

/** Any other request of `gh api` may change the file on the forge. One with fields is a POST unless it says otherwise. */
function isGetRequest(args: string[]): boolean {
  const methods = [...args.join(" ").matchAll(/ (?:-i?X|--method)[ =]?(\S*)/g)].map(([, method]) => method);
  return methods.length > 0 ? methods.every((one) => one === "GET") : none(/^(-i?[fF]|--(raw-|field|input))/)(args);
}

/** Programs that only read, unless their arguments say otherwise. */
const READERS_IF = new Map<string, (args: string[]) => boolean>([
  ["find", none(/^-(delete|fprint|fls)/)],
  ["rg", none(/^--(pre|hostname-bin)(=|$)/)],
  ["sort", none(/^(-\w*o|--(o|co))/)],
  ["tree", none(/^-\w*[oR]/)],
  ["uniq", (args) => args.filter((arg) => !/^-./.test(arg)).length < 2],
  ["sed", none(/^(-\w*[if]|--(in|file))|(^|[\d$/;{}\s])[gpI]*[wWe](\s|$)/)],
  ["awk", none(/^-[if]|system|getline|print[^;}]{0,500}[>|]/)],
  ["yq", none(/^(-\w*[is]|--(in|split))/)],
  ["gh", (args) => (args[0] === "api" ? isGetRequest(args) : GH_READS.test(args.slice(0, 2).join(" ")))],
]);

/** Settings of how output looks. Any other variable can change what a program does. */
export const isCosmetic = ({ text }: ShellWord): boolean =>
  /^((CI|NO_COLOR|FORCE_COLOR|TERM|LANG|LC_ALL)=[\w.-]*|(GIT_)?PAGER=(cat)?)$/.test(text);

/** Whether a program of this name, with these arguments, changes none of the files that they name. */
export function isReader({ name = "", args }: Program): boolean {
  if (OPENS_NOTHING.has(name) || READERS.has(name)) return true;
  if (name !== "git") return READERS_IF.get(name)?.(textsOf(args)) ?? false;
  const [options, rest] = splitGit(args).map(textsOf) as [string[], string[]];
  if (options.some((option, at) => options[at - 1] === "-c" && !GIT_SETTINGS.test(option))) return false;
  if (GIT_RECORDS.has(rest[0]!) || GIT_FORMS.test(rest.join(" "))) return true;
  return GIT_READS.has(rest[0]!) && none(GIT_ESCAPES)(rest);
}

/** Git's arguments: its own options with their values, and the rest, from the command on. */
export function splitGit(args: ShellWord[]): [ShellWord[], ShellWord[]] {
  let at = 0;
  while (args[at]?.text.startsWith("-")) at += /^(-[cC]|--(git-dir|work-tree|namespace))$/.test(args[at]!.text) ? 2 : 1;
  return [args.slice(0, at), args.slice(at)];
}
