// The paths that `find`, `ls` and `which` print, as far as their arguments tell.
import { atRunTime, concat, isKnown, literal, type Program, type ShellWord, textsOf } from "./program.ts";

export const UNSEEN: ShellWord = atRunTime("$(its input)");

/** Patterns for the files that `find` may come upon. */
export function foundBy(args: ShellWord[]): ShellWord[] {
  const texts = textsOf(args);
  const first = texts.findIndex((text) => !/^-[HLP]$/.test(text));
  const end = texts.findIndex((text, at) => at >= first && /^[-(!]/.test(text));
  const tops = end === first ? [literal(".")] : args.slice(first, end < 0 ? undefined : end);
  const isWanted = (at: number): boolean =>
    /^-i?(name|path)$/.test(texts[at - 1] ?? "") &&
    !/^(!|-not)$/.test(texts[at - 2] ?? "") &&
    texts[at + 1] !== "-prune";
  const names = args.filter((_, at) => isWanted(at)).slice(0, 20);
  return tops.slice(0, 100).flatMap((top) => {
    const paths = names.length > 0 ? names.map((name) => concat(concat(top, literal("/")), name)) : [top];
    return paths.map(({ text }) => ({ ...atRunTime(text), glob: true }));
  });
}

/** The items that a program may pipe into `xargs` or `read`. */
export function listedBy(feeder: Program | undefined): ShellWord[] {
  if (feeder?.name === "find") return foundBy(feeder.args);
  const named = /^(ls|printf)$/.test(feeder?.name ?? "") ? feeder!.args.filter(({ text }) => !/^-|%/.test(text)) : [];
  return named.length > 0 ? named.map((word) => ({ ...atRunTime(word.text), glob: word.glob })) : [UNSEEN];
}

const LOOKS_UP =
  /^(?:which|command -v|type -[pP]|find \S+(?: -(?:type|m..depth) \w+)* -name) (\w[\w.+-]*)(?: -type f)?$/;
const PICKS_LINES = /^((head|tail)( -n)?( -?\d+)?|sort|(grep|rg)( -v)? [^-\s]\S*)$/;

/** The last part of every path that a pipeline prints, if it looks for one name. */
export function nameFoundBy([first, ...filters]: Program[]): string | undefined {
  const lineOf = ({ words }: Program): string => textsOf(words).join(" ");
  if (!first?.words.every(isKnown) || !filters.every((one) => PICKS_LINES.test(lineOf(one)))) return undefined;
  return LOOKS_UP.exec(lineOf(first))?.[1];
}
