// Where a command's input comes from, and where its output goes.
import type * as Bash from "unbash";
import { concat, literal, type Program, type ShellWord, spaced } from "./program.ts";
import { type Expander, unsplit, wordsOf } from "./words.ts";

export type Streams = Pick<Program, "redirections" | "input">;

const NEWLINE = literal("\n");

export function streamsOf(redirects: readonly Bash.Redirection[], expander: Expander): Streams {
  const streams: Streams = { redirections: [], input: undefined };
  for (const redirect of redirects) {
    const { operator } = redirect;
    const usual = operator.startsWith("<") ? 0 : 1;
    const descriptor = redirect.descriptor?.type === "FileDescriptor" ? redirect.descriptor.value : usual;
    if (redirect.type !== "Redirect") {
      const text = textOf(redirect, expander);
      if (descriptor === 0) streams.input = text;
      continue;
    }
    for (const path of redirect.target ? wordsOf(redirect.target, expander) : []) {
      if (operator.endsWith("&") && /^(\d+-?|-)$/.test(path.text)) continue;
      if (usual === 0) streams.redirections.push({ kind: "input", path, descriptor });
      if (!operator.includes(">")) continue;
      const keeps = operator.endsWith(">>") || operator === "<>";
      streams.redirections.push({ kind: keeps ? "append" : "overwrite", path, descriptor });
    }
  }
  return streams;
}

function textOf(redirect: Bash.HereDoc | Bash.HereString, expander: Expander): ShellWord {
  if (redirect.type === "HereString")
    return concat(unsplit(redirect.target?.parts, redirect.target?.value ?? "", expander), NEWLINE);
  const { body, delimiter, operator } = redirect;
  const plain = delimiter?.quoted ? body.text : body.text.replace(/\\(?:\n|([$`\\]))/g, "$1");
  const word = unsplit(body.parts, plain, expander);
  if (operator === "<<") return word;
  const text = word.text.replace(/^\t+/gm, "");
  return { ...word, text, knownFrom: Math.min(word.knownFrom, text.length) };
}

/** What a program prints, if the text itself says. Shells differ on what `echo` makes of a backslash. */
export function outputOf({ name, args, input }: Program): ShellWord | undefined {
  if (name === "cat") return args.length === 0 ? input : undefined;
  const isPlain = name === "echo" && !args[0]?.text.startsWith("-") && !args.some(({ text }) => text.includes("\\"));
  return isPlain ? concat(spaced(args), NEWLINE) : undefined;
}
