// The hooks that ran. Each version logs them in its own way, and often in two ways at once. A hook is a call if the
// log has its command, and otherwise a notice.
import { Fingerprints } from "../../lib/fingerprints.ts";
import type { Json } from "../../lib/json/json.ts";
import { commandBy, timeOf } from "../fields.ts";
import type { LoggedCall, LoggedResult, LogSink } from "../format.ts";

/** For each type of attachment that tells how a hook ended, whether it failed. */
const OUTCOMES = new Map<string | undefined, boolean>([
  ["hook_success", false],
  ["async_hook_response", false],
  ["hook_blocking_error", true],
  ["hook_non_blocking_error", true],
  ["hook_error_during_execution", true],
  ["hook_cancelled", true],
]);

/** Version 1.0 has only the line that it showed, with the event's name in bold. */
const SHOWN = /^\W\[1m(\S+)\W\[22m \[([\s\S]*?)\] (completed successfully|failed[^:]*|cancelled)(?:: ([\s\S]*))?$/;

const STARTED_KEPT = 256;

interface HookRun {
  /** The call or the moment that set it off. */
  occasion: string | undefined;
  /** Such as `PostToolUse:Edit`. */
  name: string | undefined;
  command?: string;
  result?: Pick<LoggedResult, "output" | "failed" | "exit_code">;
}

const printedBy = (hook: Json): string =>
  [hook.get("stdout").string(), hook.get("stderr").string()].filter(Boolean).join("\n");

/** Each method that takes a record takes one kind, and says whether it understood it. */
export class Hooks {
  readonly #log: LogSink;
  readonly #runs = new Fingerprints();
  /** Hooks that the log has named, and whose outcome may still come. */
  readonly #started = new Map<string, LoggedCall>();
  /** The latest hooks that were reported with no outcome. If one comes after all, it is a notice, not a second call. */
  #settled = new Set<string>();
  #response: string | undefined;

  constructor(log: LogSink) {
    this.#log = log;
  }

  /** The model is asked again only when the hooks have ended, but one response is several records, with hooks between. */
  responded(record: Json): void {
    const id = record.get("message").get("id").string();
    if (id === undefined || id !== this.#response) this.settle();
    this.#response = id;
  }

  /** Reports the hooks for which no outcome has come. */
  settle(): void {
    if (this.#started.size === 0) return;
    for (const call of this.#started.values()) this.#log.call({ ...call, result_logged: false });
    this.#settled = new Set([...this.#settled, ...this.#started.keys()].slice(-STARTED_KEPT));
    this.#started.clear();
  }

  attachment(record: Json): boolean {
    const hook = record.get("attachment");
    const failed = OUTCOMES.get(hook.get("type").string());
    if (failed === undefined) return false;
    const blocking = hook.get("blockingError");
    const exit_code = hook.get("exitCode").number();
    // A hook that asks a model runs nothing, and has no exit code.
    if (hook.get("type").is("hook_success") && exit_code === undefined && !hook.has("stdout")) return true;
    const output = printedBy(hook) || blocking.get("blockingError").or(hook.get("content")).string() || "";
    return this.#report(record, {
      occasion: hook.get("toolUseID").or(hook.get("processId")).or(record.get("uuid")).string(),
      name: hook.get("hookName").string(),
      command: hook.get("command").or(blocking.get("command")).string(),
      result: { output, failed: failed || Boolean(exit_code), exit_code },
    });
  }

  progress(record: Json): boolean {
    return this.#named(record, record.get("data"), record.get("data").get("hookName").string());
  }

  /** It follows the outcomes, and lists the silent `Stop` hooks too, which have none. */
  summary(record: Json): boolean {
    const name = record.get("hookLabel").string() ?? "Stop";
    for (const hook of record.get("hookInfos").items()) this.#named(record, hook, name);
    if (name === "Stop") this.settle();
    return true;
  }

  shown(record: Json): boolean {
    const [, name, command, ending = "", output = ""] = SHOWN.exec(record.get("content").string() ?? "") ?? [];
    if (name === undefined) return true;
    const failed = ending !== "completed successfully";
    const code = failed ? /status code (\d+)/.exec(ending)?.[1] : "0";
    const result = { output, failed, exit_code: code === undefined ? undefined : Number(code) };
    return this.#report(record, { occasion: record.get("uuid").string(), name, command, result });
  }

  /** The stream names no hook's command. */
  streamed(record: Json): boolean {
    const exit_code = record.get("exit_code").number();
    const failed = Boolean(exit_code) || (record.has("outcome") && !record.get("outcome").is("success"));
    return this.#report(record, {
      occasion: record.get("hook_id").or(record.get("uuid")).string(),
      name: record.get("hook_name").string(),
      result: { output: printedBy(record), failed, exit_code },
    });
  }

  #named(record: Json, hook: Json, name: string | undefined): boolean {
    const command = hook.get("command").string();
    // A prompt goes to a model, and a callback is a function inside the program.
    if (hook.has("promptText") || command === "callback") return true;
    return this.#report(record, { occasion: record.get("toolUseID").or(record.get("uuid")).string(), name, command });
  }

  #report(record: Json, { occasion = "", name = "unnamed", command, result }: HookRun): true {
    const [event = ""] = name.split(":");
    // It is written only with the first prompt, however much later, and so would look like a late record.
    const log_time = event === "SessionStart" ? undefined : timeOf(record.get("timestamp"));
    const call_id = `${event}:${occasion}`;
    const isKnown = this.#runs.repeats([call_id, command ?? record]);
    if (command === undefined) {
      if (!isKnown) this.#notice(name, result, log_time);
      return true;
    }
    const call = commandBy("hook", call_id, command, log_time);
    const key = `${call_id} ${command}`;
    if (!result) {
      if (!isKnown) this.#started.set(key, call);
      if (this.#started.size > STARTED_KEPT) this.settle();
    } else if (!this.#runs.repeats(record)) {
      this.#started.delete(key);
      if (this.#settled.delete(key)) this.#notice(name, result, log_time);
      else this.#log.call(call, { ...result, call_id, log_time });
    }
    return true;
  }

  #notice(name: string, result: HookRun["result"], log_time: string | undefined): void {
    const code = result?.exit_code === undefined ? "" : ` with exit code ${result.exit_code}`;
    const detail = result?.output ? `: ${result.output}` : "";
    const text = `A ${name} hook ${result?.failed ? "failed" : "ran"}${code}${detail}`;
    this.#log.conversation?.message({ role: "system", text, log_time });
  }
}
