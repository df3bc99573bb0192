import { reasonOf } from "../../src/lib/errors.ts";
import type { WorkerReply, WorkerRequest } from "../protocol.ts";
import { OpenedEvidence } from "./opened-evidence.ts";

const PROGRESS_EVERY_MS = 200;

const send = (reply: WorkerReply): void => postMessage(reply);

let reportedAt = 0;
const evidence = new OpenedEvidence((progress) => {
  if (performance.now() - reportedAt < PROGRESS_EVERY_MS) return;
  reportedAt = performance.now();
  send({ progress });
});

addEventListener("message", async ({ data: { id, method, args } }: MessageEvent<WorkerRequest>) => {
  try {
    send({ id, value: await Reflect.apply(evidence[method as keyof OpenedEvidence], evidence, args) });
  } catch (error) {
    const unreadable = error instanceof DOMException;
    const advice = "The file cannot be read: it is a folder, or was changed or moved. Open it again.";
    send({ id, error: unreadable ? advice : reasonOf(error) });
  }
});
send({ ready: true });
