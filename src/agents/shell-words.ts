// From the arguments that started a process to the text that its shell got.

/** A program's bare name or its whole path. A project's own `./bash` could be anything. */
const PROGRAM = /^(?:(?:\/|[a-z]:[\\/])(?:.*[\\/])?)?(\w+)(?:\.exe)?$/i;

/** Each shell, with the options that may come before its script. */
const SHELLS = [
  { name: /^(ba|z|da)?sh$/, options: /^((-l|--login) )?-l?c$/, joins: false },
  {
    name: /^(pwsh|powershell)$/i,
    options: /^(-(NoProfile|NoLogo|NonInteractive|ExecutionPolicy \w+) )*-c(ommand)?$/i,
    joins: true,
  },
  { name: /^cmd$/i, options: /^(\/[dsq] )*\/c$/i, joins: true },
];
const LAST_OPTION = /^(-l?c|-command|\/c)$/i;

/** The line that Codex puts before a script for PowerShell. */
const SETS_ENCODING = /^(try \{ )?\[Console\]::OutputEncoding=\[System\.Text\.Encoding\]::UTF8(;| \} catch \{\})\s*/;

const quote = (word: string): string => (/^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** Whether a program is PowerShell or cmd. */
export const isWindowsShell = (program: string): boolean =>
  SHELLS.some(({ name, joins }) => joins && name.test(PROGRAM.exec(program)?.[1] ?? ""));

/** What `/bin/bash -c '…'` runs. */
export function scriptIn([program = "", ...args]: string[]): string | undefined {
  const name = PROGRAM.exec(program)?.[1] ?? "";
  const shell = SHELLS.find((one) => one.name.test(name));
  const start = args.findIndex((arg) => LAST_OPTION.test(arg)) + 1;
  if (!shell?.options.test(args.slice(0, start).join(" "))) return undefined;
  const words = args.slice(start);
  // Windows' shells take all the remaining words as the script.
  if (shell.joins && words.length > 0) return words.join(" ").replace(SETS_ENCODING, "");
  return words.length === 1 ? words[0] : undefined;
}

export const commandOf = (argv: string[]): string => scriptIn(argv) ?? argv.map(quote).join(" ");

/** Undefined if a shell would do more with the line than remove its quotes. */
export function wordsOf(line: string): string[] | undefined {
  const part = /( +)|([\w@%+=:,./-]+)|'([^']*)'|(")|\\([^\n])/y;
  const quotedPart = /([^"\\$`]+)|\\(["\\$`])|(\\[^\n])|"/y;
  const words: string[] = [];
  let quoted = false;
  let inWord = false;
  for (let at = 0; at < line.length; ) {
    const pattern: RegExp = quoted ? quotedPart : part;
    pattern.lastIndex = at;
    const found = pattern.exec(line);
    if (!found) return undefined;
    at = pattern.lastIndex;
    const blank: boolean = !quoted && found[1] !== undefined;
    if (!blank && !inWord) words.push("");
    inWord = !blank;
    if (found[0] === '"') quoted = !quoted;
    else if (inWord) words[words.length - 1] += found.slice(1).join("");
  }
  return quoted ? undefined : words;
}
