// From the arguments that started a process to the text that its shell got.

/** Only in the system's folders: a project's own `./bash` could be anything. */
const SHELL = /^((\/usr(\/local)?|\/opt\/homebrew)?\/bin\/)?(ba|z|da)?sh$/;

const quote = (word: string): string => (/^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

const scriptIn = ([shell = "", flag = "", ...rest]: string[]): string | undefined =>
  SHELL.test(shell) && /^-l?c$/.test(flag) && rest.length === 1 ? rest[0] : undefined;

export const commandOf = (argv: string[]): string => scriptIn(argv) ?? argv.map(quote).join(" ");

/** What `/bin/bash -c '…'` runs. Any other line is itself. */
export const unwrapShell = (line: string): string => scriptIn(wordsOf(line) ?? []) ?? line;

/** Undefined if a shell would do more with the line than remove its quotes. */
function wordsOf(line: string): string[] | undefined {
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
