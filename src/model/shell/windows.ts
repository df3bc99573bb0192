// PowerShell and cmd, as far as they are programs and their arguments. A backslash is no escape there.
import { atRunTime, literal, type Redirection, type ShellWord } from "./program.ts";

export interface WindowsCommand {
  words: ShellWord[];
  redirections: Redirection[];
}

const TOKEN =
  /[ \t\r,]+|#[^\n]*|(?<end>&&|\|\||[;|&\n])|(?<open>[$@]?[({])|(?<close>[)}])|[\d*]?>&\d|(?<redirect>[\d*]?>>?|<)|(?<word>(?:'[^']*'|"[^"]*"|[^\s,;|&(){}<>'"])+)/y;
/** Escapes, here-strings, and commands inside a string. */
const isBeyond = (word: string): boolean =>
  !/^'[^']*'$/.test(word) && (/`|^@['"]|\$\(/.test(word) || word.replace(/"[^"]*"/g, "").includes("^"));
/** What runs a text or a program that its arguments need not spell, and cmd's own `if` and `for`. */
const INDIRECT = /^(iex|invoke-(expression|command|item)|icm|start(-process|-job)?|saps|call|(set|new)-alias|if|for)$/;
const UNKNOWN = atRunTime("$program");

/** Undefined for a text that uses more of either language. */
export function windowsCommands(text: string): WindowsCommand[] | undefined {
  const commands: WindowsCommand[] = [];
  const outer: (WindowsCommand | undefined)[] = [];
  let command: WindowsCommand | undefined;
  let redirect: string | undefined;
  let isCalled = false;
  const begin = (...words: ShellWord[]): WindowsCommand => {
    commands.push({ words, redirections: [] });
    return commands.at(-1)!;
  };
  for (TOKEN.lastIndex = 0; TOKEN.lastIndex < text.length; ) {
    const token = TOKEN.exec(text);
    if (!token || text.startsWith("<#", token.index)) return undefined;
    const { end, open, close, word } = token.groups!;
    if (word && isBeyond(word)) return undefined;
    if (open) {
      if (isCalled) begin(UNKNOWN);
      // Followed by a bracket, these are PowerShell's, whose parts are read like any others.
      if (/^(if|for)$/.test(command?.words[0]?.text ?? "")) command!.words.length = 0;
      outer.push(command);
      command = undefined;
    } else if (close) command = outer.pop();
    else if (end || (word === "=" && command?.words[0]?.text.startsWith("$"))) command = undefined;
    else if (token.groups!.redirect) redirect = token[0];
    else if (word && redirect) {
      command ??= begin();
      const kind = redirect === "<" ? "input" : redirect.endsWith(">>") ? "append" : "overwrite";
      const descriptor = redirect === "<" ? 0 : Number.parseInt(redirect, 10) || 1;
      command.redirections.push({ kind, path: wordOf(word), descriptor });
      redirect = undefined;
    } else if (word && command) command.words.push(wordOf(word));
    else if (word) command = begin(...firstWords(word, isCalled));
    if (end || open || word) isCalled = end === "&";
  }
  for (const { words } of commands) {
    const [first, second] = words;
    if (INDIRECT.test(first?.text ?? "") || (first?.text === "." && second?.knownFrom)) words.unshift(UNKNOWN);
    else if (first?.text.startsWith("$") && first.knownFrom === 0) first.text = "write-output";
  }
  return commands;
}

function wordOf(written: string): ShellWord {
  const text = written.replace(/'([^']*)'|"([^"]*)"/g, "$1$2").replaceAll("\\", "/");
  const last = written.startsWith("'") ? undefined : [...text.matchAll(/\$[\w:]*|%\w+%/g)].at(-1);
  return { text, knownFrom: last ? last.index + last[0].length : 0, glob: /[*?]/.test(text) };
}

function firstWords(written: string, isCalled: boolean): ShellWord[] {
  const assigned = /^\$[\w:]+=(.+)/s.exec(written)?.[1];
  if (assigned) return firstWords(assigned, false);
  const word = wordOf(written);
  // Without `&`, a variable or a string is a value and runs nothing. To cmd, a quoted program is a program.
  const isValue = !isCalled && /^[$'"]/.test(written) && !/\.(exe|cmd|bat)"$/i.test(written);
  if (isValue) return written.startsWith("$") ? [literal("$")] : [literal("(value)"), word];
  return [{ ...word, text: word.text.toLowerCase(), glob: false }];
}
