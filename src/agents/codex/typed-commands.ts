// Commands that the person typed after `!`. Each is told to the model in a message; some rollouts have an event too.
import type { Json } from "../../lib/json/json.ts";
import { commandBy, idOf } from "../fields.ts";
import type { LogSink } from "../format.ts";
import { commandOf } from "../shell-words.ts";
import { endingOf, outputOf } from "./outcome.ts";

export const TYPED_COMMAND = "<user_shell_command>";

const MESSAGE =
  /^<user_shell_command>\n<command>\n(.*?)\n<\/command>\n<result>\nExit code: (-?\d+)\n.*?Output:\n(.*?)\n?<\/result>\s*<\/user_shell_command>\s*$/s;

export function typedCommandReader(log: LogSink) {
  /** Commands that an event has told, and whose message is still to come. */
  const told: string[] = [];

  return {
    event(item: Json, log_time: string | undefined): void {
      const argv = item
        .get("command")
        .items()
        .map((word) => word.string() ?? "");
      const call_id = idOf(item.get("call_id").or(item.get("id")));
      told.push(argv.at(-1) ?? "");
      const result = { call_id, output: outputOf(item), ...endingOf(item), log_time };
      log.call(commandBy("user", call_id, commandOf(argv), log_time), result);
    },

    /** False if the message has another shape than the known one. */
    message(text: string, log_time: string | undefined): boolean {
      const [, command, code, output = ""] = MESSAGE.exec(text) ?? [];
      if (command === undefined) return false;
      if (told.includes(command)) {
        told.splice(told.indexOf(command), 1);
        return true;
      }
      const call_id = `user-${log_time ?? "command"}`;
      const result = { call_id, output, failed: code !== "0", exit_code: Number(code), log_time };
      log.call(commandBy("user", call_id, command, log_time), result);
      return true;
    },
  };
}
