// A push that a recorder does for its agent. This process is outside the shield, and all of its git is inside.
import { once } from "node:events";
import type { PushJob } from "../capture/shield/push-server.ts";
import { Clone } from "../git/clone.ts";
import { confineGit } from "../git/process.ts";
import { parseOrder } from "../team/push-order.ts";
import type { Answer } from "./ask-recorder.ts";
import { carryOut } from "./push-outcome.ts";
import { EXIT, reportError, runMain, type Voice } from "./terminal.ts";

const answer = (kind: Answer[0], value: unknown): Promise<unknown> =>
  new Promise((written) => process.stdout.write(`${JSON.stringify([kind, value])}\n`, written));

const VOICE: Voice = {
  note: (line) => void answer("note", line),
  print: (line) => void answer("print", line),
  printJson: (value) => void answer("printJson", value),
};

runMain(async () => {
  // Unlike the signal's own effect, this removes the snapshots.
  const giveUp = (): never => process.exit(EXIT.failed);
  process.on("SIGTERM", giveUp).on("disconnect", giveUp).stdout.on("error", giveUp);
  const [job] = await once(process, "message");
  const status = await pushFor(job).catch((error) => reportError(error, VOICE));
  await answer("exit", status);
  process.exit(status);
});

async function pushFor({ runId, account, enter, request }: PushJob): Promise<number> {
  const order = parseOrder(request);
  // Git is always started at the root, and changes folder itself.
  confineGit({ ...account, shield: { enter: () => enter, holds: () => false } });
  return carryOut(await Clone.open(order.folder), order, VOICE, { askedBy: runId });
}
