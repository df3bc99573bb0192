// Applies what a call says of its secrets to the strings of an event.
import { Json } from "../../lib/json/json.ts";
import { ENTRY, type Scanned, SPAN } from "../../lib/json/scan.ts";
import { isName, textAt } from "./entries.ts";
import { secretsLaidOut } from "./layouts.ts";
import type { Secret } from "./rule.ts";
import type { Layout } from "./secret-files.ts";

/** Where an event's content comes from, as plain data that can go to another thread. */
export interface Source {
  layouts: readonly Layout[];
  /** The secrets that a call writes into a file or a form. */
  written?: readonly string[];
}

/** Bounds the search for them in the command. The other rules still apply to the rest. */
const MAX_WRITTEN = 1000;

/** For each string of an event's input, output or command, the secrets that the source gives away. */
export function secretsFrom({ layouts, written = [] }: Source, text: Scanned): Map<number, Iterable<Secret>> {
  const content = new Json(text);
  const secrets = new Map<number, Iterable<Secret>>();
  const command = content.get("command");
  if (command.present) secrets.set(command.entry, placesOf(written, command.string() ?? ""));
  const part = content.kind === "string" ? content : content.get("output").or(content.get("input"));
  if (!part.present) return secrets;

  function* secretsAt(entry: number): Iterable<Secret> {
    const value = textAt(text, entry)!;
    const name = entry > part.entry && isName(text, entry - ENTRY) ? textAt(text, entry - ENTRY) : "";
    if (layouts.length > 0) yield* secretsLaidOut(value, layouts, name);
    yield* placesOf(written, value);
  }
  for (let entry = part.entry; entry < part.entry + text.tape[part.entry + SPAN]!; entry += ENTRY) {
    if (new Json(text, entry).kind === "string" && !isName(text, entry)) secrets.set(entry, secretsAt(entry));
  }
  return secrets;
}

function* placesOf(values: readonly string[], text: string): Iterable<Secret> {
  for (const value of [...new Set(values)].slice(0, MAX_WRITTEN)) {
    for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + value.length)) {
      const end = at + value.length;
      if (!/^[A-Za-z\d]/.test(text.charAt(end))) yield { start: at, end, kind: "secret" };
    }
  }
}
