// What a call says of the secrets in it and in its result: `cat .env` makes a secret of a value with any name.
import { actionOf } from "../../agents/actions.ts";
import type { RunEvent } from "../../format/events.ts";
import { canonicalView, inspect, type Value } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import { PAIR, type Paired } from "../call-seqs.ts";
import { COMMAND_KEYWORDS, isAskFor, readCommand } from "./asks.ts";
import { isSecretValue } from "./names.ts";
import { Prefilter } from "./prefilter.ts";
import { FILE_KEYWORDS, layoutsOfFile } from "./secret-files.ts";
import type { Source } from "./source.ts";

type BothSources = { call?: Source; result?: Source };

const MAX_PATH_LENGTH = 1024;
/** Calls that are never answered must not pile up. */
const MAX_OPEN_CALLS = 10_000;

let clues: Prefilter | undefined;

export class CallSources {
  /** For each open call that asks for secrets, its result's source. */
  readonly #open = new Map<unknown, Source>();

  /** Takes each event of a run, in order. */
  of(event: RunEvent & Paired): Source | undefined {
    if (event.type === "check") return readCommand(event.command);
    if (event.type === "tool_called") {
      const { call, result } = sourcesOf(event.tool ?? "", event.input ?? null);
      if (result?.layouts.length || result?.written) this.#open.set(event[PAIR] ?? event.call_id, result);
      if (this.#open.size > MAX_OPEN_CALLS) this.#open.delete(this.#open.keys().next().value);
      return call?.layouts.length || call?.written?.length ? call : undefined;
    }
    if (event.type !== "tool_result" || this.#open.size === 0) return undefined;
    const key = event[PAIR] ?? event.call_id;
    const source = this.#open.get(key);
    this.#open.delete(key);
    return source;
  }
}

function sourcesOf(tool: string, given: Value): BothSources {
  clues ??= new Prefilter([{ clues: [{ keywords: [...FILE_KEYWORDS, ...COMMAND_KEYWORDS] }], find: () => [] }]);
  const asks = /secret|token|passw|cred|key/i.test(tool) && isAskFor(tool);
  if (!asks && !clues.hits(canonicalView(given))) return {};

  const input = inspect(given).unwrap();
  const action = actionOf(tool, input);
  if (action.kind === "command") return ofCommand(action.command);
  if (action.kind === "type") return ofCommand(action.text);
  if (action.kind === "script") return { result: { layouts: readCommand(action.source).layouts } };
  if (action.kind === "edit") return ofFiles(action.changes.flatMap(({ path, movedTo }) => [path, movedTo ?? ""]));
  if (action.kind !== "read" && action.kind !== "unknown") return {};

  // A search's filter, and the arguments of a tool that is not known, such as an MCP server's.
  const command = input.get("command").or(input.get("cmd")).string();
  if (command?.includes(" ")) return ofCommand(command);
  const typed = typedSecret(input);
  if (typed) return { call: { layouts: [], written: [typed] }, result: { layouts: [], written: [typed] } };
  const named = input
    .members()
    .flatMap(([name, value]) => (/path|file|glob|include|uri/i.test(name) ? [value, ...value.items()] : []))
    .flatMap((value) => (value.length < MAX_PATH_LENGTH && value.string()) || []);
  const sources = ofFiles([...named, ...(action.kind === "read" ? action.paths : [])]);
  if (action.kind === "read") return { result: sources.result };
  return asks ? { ...sources, result: { layouts: ["answer", ...sources.result!.layouts] } } : sources;
}

/** What a browser's tool types into a field for a password. */
function typedSecret(input: Json): string | undefined {
  const isForPassword = ["element", "selector", "label"].some((name) => /passw/i.test(input.get(name).string() ?? ""));
  const typed = isForPassword ? input.get("text").or(input.get("value")).string() : undefined;
  return typed && isSecretValue("password", typed) ? typed : undefined;
}

function ofCommand(command: string): BothSources {
  const { layouts, written } = readCommand(command);
  return { call: { layouts: [], written }, result: { layouts } };
}

/** The result of an edit often shows the lines around it. */
function ofFiles(paths: string[]): BothSources {
  const source = { layouts: [...new Set(paths.flatMap(layoutsOfFile))] };
  return { call: source, result: source };
}
