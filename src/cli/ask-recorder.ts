// Inside a shield there is no key worth signing with, so a push is handed to the run's recorder.
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import { LONGEST_PUSH_SECONDS } from "../capture/shield/push-server.ts";
import { sendRequest } from "../capture/shield/push-socket.ts";
import { codeOf, reasonOf } from "../lib/errors.ts";
import { homePaths } from "../store/folders.ts";
import type { PushOrder } from "../team/push-order.ts";
import { pushCommandFor } from "./pushed.ts";
import { EXIT, note, TERMINAL, type Voice } from "./terminal.ts";

/** The recorder answers with one of these on each line. The exit status is last. */
export type Answer = [keyof Voice, string] | ["exit", number];

const [GONE, BARRED] = ["it has ended, or takes no pushes", "this command's sandbox does not let it be asked"];
const BROKEN_OFF = "it did not finish the push";

const REASONS: Record<string, string> = {
  ...{ ENOENT: GONE, ECONNREFUSED: GONE },
  ...{ EROFS: BARRED, EACCES: BARRED, EPERM: BARRED },
  ...{ EPIPE: BROKEN_OFF, ECONNRESET: BROKEN_OFF },
};

/** Prints the recorder's answer, and resolves to the exit status. */
export async function askRecorder(order: PushOrder): Promise<number> {
  const limit = order.limit ?? { startedAt: performance.timeOrigin, seconds: LONGEST_PUSH_SECONDS };
  let reason = BROKEN_OFF;
  try {
    const socket = await sendRequest(dirname(homePaths().key), { ...order, limit });
    socket.setTimeout(1000 * LONGEST_PUSH_SECONDS, () => socket.destroy(new Error("it gave no answer")));
    for await (const line of createInterface({ input: socket })) {
      const answer: Answer = JSON.parse(line);
      if (answer[0] === "exit") return answer[1];
      TERMINAL[answer[0]](answer[1]);
    }
  } catch (error) {
    reason = REASONS[codeOf(error) ?? ""] ?? reasonOf(error);
  }
  note(`NO STATEMENT: inside a shielded run only its recorder can sign, and ${reason}`);
  note(`the gate refuses commits that have no statement. Outside the run, run ${pushCommandFor(order.to)}`);
  // The launcher would add advice that is wrong here.
  return order.hook ? EXIT.ok : EXIT.failed;
}
