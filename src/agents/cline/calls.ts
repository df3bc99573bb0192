// Calls and results as Cline's messages and its `--json` output both have them.
import type { CallId } from "../../format/events.ts";
import { encode } from "../../lib/json/bytes.ts";
import { type Json, tryParse } from "../../lib/json/json.ts";
import { exitCodeIn } from "../fields.ts";
import type { LoggedCall, LoggedResult, LogSink } from "../format.ts";
import { commandsIn } from "./tools.ts";

type Reply = Omit<LoggedResult, "exit_code"> & { output: Json };

export class ClineCalls {
  readonly #log: LogSink;
  /** How many commands each open `run_commands` call has. */
  readonly #commands = new Map<CallId, number>();

  constructor(log: LogSink) {
    this.#log = log;
  }

  call(call: LoggedCall & { input: Json }): void {
    this.#log.call({ ...call });
    if (call.tool !== "run_commands") return;
    const commands = commandsIn(call.input);
    this.#commands.set(call.call_id, commands.length);
    if (commands.length === 1) return;
    for (const [index, command] of commands.entries()) {
      const call_id = innerId(call.call_id, index);
      this.#log.call({ ...call, call_id, input: { commands: [command] }, parent_call_id: call.call_id, inner: true });
    }
  }

  result(reply: Reply): void {
    const { call_id } = reply;
    const outcomes = outcomesIn(reply.output);
    const failed = reply.failed || outcomes.some((outcome) => outcome.get("success").is(false));
    const commands = this.#commands.get(call_id);
    this.#commands.delete(call_id);
    if (commands === 1 && outcomes.length === 1) {
      this.#log.result(commandResult({ ...reply, failed }, outcomes[0]!));
    } else if (commands === outcomes.length) {
      for (const [index, outcome] of outcomes.entries()) {
        this.#log.result(commandResult({ ...reply, call_id: innerId(call_id, index) }, outcome));
      }
      this.#log.result({ ...reply, failed, output: outcomes.map((outcome) => outcome.without("result")) });
    } else {
      // A call that was refused, or that failed as a whole, has one answer for all of its commands.
      for (let index = 0; failed && commands !== 1 && index < (commands ?? 0); index++) {
        this.#log.result({ ...reply, call_id: innerId(call_id, index), failed });
      }
      this.#log.result({ ...reply, failed });
    }
  }
}

const innerId = (call_id: CallId, index: number): string => `${call_id}#${index + 1}`;

/** Each thing that a built-in tool was asked for gets `{ query, result, success }`. A lone one is kept as text. */
function outcomesIn(output: Json): Json[] {
  const text = output.string() ?? "";
  const value = (/^\[?\{"query":/.test(text) && tryParse(encode(text))) || output;
  return (value.kind === "list" ? value.items() : [value]).filter((item) => item.has("query") && item.has("success"));
}

function commandResult(reply: Reply, outcome: Json): LoggedResult {
  const [result, error, success] = outcome.pick(["result", "error", "success"]);
  const failed = reply.failed || !success.is(true);
  const goesOn = !failed && result.string()?.includes("[Command is still running. ");
  const exit_code = failed
    ? exitCodeIn(error.string() ?? "", /^Command exited with code (-?\d+)/)
    : goesOn
      ? undefined
      : 0;
  return { ...reply, output: failed && exit_code === undefined ? outcome : result, failed, exit_code };
}
