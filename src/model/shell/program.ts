// What reading a command's text gives.

/** A word as a program gets it: without quotes, and with the variables that the same text set filled in. */
export interface ShellWord {
  /** A part that is known only at run time stays as it was written. */
  text: string;
  /** Where the last such part ends, or 0 if the whole word is known. */
  knownFrom: number;
  /** The shell replaces it with the names of the files that match. */
  glob: boolean;
}

export interface Redirection {
  kind: "input" | "overwrite" | "append";
  path: ShellWord;
  /** 0 for the input, 1 for the output and 2 for errors. `&>` has 1. */
  descriptor: number;
}

/** A program that a text may run. */
export interface Program {
  /** Without its folder. It is empty where the shell only assigns or redirects, and undefined if it cannot be known. */
  name: string | undefined;
  /** The whole command, from the program's name on. */
  words: ShellWord[];
  /** Its own arguments, without a command that it only starts. */
  args: ShellWord[];
  /** The `NAME=value` words before it. */
  assignments: ShellWord[];
  /** An absolute path, or one from the folder in which the text began. */
  folder: ShellWord;
  redirections: Redirection[];
  /** The text on its input: a here-document or a here-string, or what `echo` or `cat` pipes in from one. */
  input?: ShellWord;
  /** It starts other programs, which are listed after it: it is `sudo` or `bash -c`, say. */
  starts: boolean;
  startedBy?: Program;
}

export interface ShellReading {
  /** In order. A command is listed once for each turn of a loop, and for each value or folder that it may have. */
  programs: Program[];
  /** Where the shell is left if the text succeeds. */
  folder: ShellWord;
  /** Why the list may be incomplete, as the end of a sentence about the text. */
  problem?: string;
}

export const literal = (text: string): ShellWord => ({ text, knownFrom: 0, glob: false });

export const atRunTime = (text: string): ShellWord => ({ text, knownFrom: text.length, glob: false });

export const isKnown = (word: ShellWord): boolean => word.knownFrom === 0;

export const textsOf = (words: ShellWord[]): string[] => words.map(({ text }) => text);

export const concat = (first: ShellWord, second: ShellWord): ShellWord => ({
  text: first.text + second.text,
  knownFrom: isKnown(second) ? first.knownFrom : first.text.length + second.knownFrom,
  glob: first.glob || second.glob,
});

export const spaced = (words: ShellWord[]): ShellWord =>
  words.reduce((all, word, at) => concat(at > 0 ? concat(all, literal(" ")) : all, word), literal(""));

export const wordFrom = (word: ShellWord, start: number): ShellWord => ({
  text: word.text.slice(start),
  knownFrom: Math.max(0, word.knownFrom - start),
  glob: word.glob,
});

export const HERE: ShellWord = literal(".");
export const SOMEWHERE: ShellWord = atRunTime("$PWD");

/** A path as seen from where the folder is seen. One that starts with an expansion may well be absolute. */
export function pathFrom(folder: ShellWord, path: ShellWord): ShellWord {
  const standsAlone = /^([/~]|\w:[/\\])/.test(path.text) || (!isKnown(path) && /^[$`]/.test(path.text));
  return standsAlone || folder === HERE ? path : concat(concat(folder, literal("/")), path);
}

/** `$VENV/bin/python` has a name, though its folder is not known. Windows ignores a name's case and its ending. */
export function nameOf({ text, knownFrom, glob }: ShellWord): string | undefined {
  const start = Math.max(text.lastIndexOf("/"), text.lastIndexOf("\\")) + 1;
  const name = text.slice(start);
  if ((knownFrom > 0 && knownFrom >= start) || name.includes("$") || (glob && /[*?[(]/.test(name))) return undefined;
  return /\.(exe|cmd|bat)$/i.test(name) ? name.slice(0, -4).toLowerCase() : name;
}

export const nameSet = (names: string): Set<string> => new Set(names.trim().split(/\s+/));
