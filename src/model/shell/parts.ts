// The plain forms of a command. The page needs these, and `readShell` would add a third to its size. No rule of the gate
// rests on them.

/** A comment, a redirection, an operator or a word. */
const TOKEN =
  /#[^\n]*|\d*[<>]+&?|&>+|(&&|\|\||\$\(|[|;&\n()`])|((?:"(?:\\.|[^"\\])*"?|'[^']*'?|\\.|[^\s|;&()<>`"'$]|\$(?!\())+)/gs;

/** A simple command, and the operator after it. */
export type Part = { words: string[]; redirects?: true; next: string };

export function partsOf(text: string): Part[] {
  const parts: Part[] = [{ words: [], next: "" }];
  for (const [token, operator, word] of text.matchAll(TOKEN)) {
    const part = parts.at(-1)!;
    if (word) part.words.push(word.replace(/^(["'])(.*)\1$/s, "$2"));
    else if (!operator && !token.startsWith("#")) part.redirects = true;
    else if (operator && (operator !== "\n" || part.words.length > 0)) {
      part.next = operator;
      parts.push({ words: [], next: "" });
    }
  }
  return parts;
}
