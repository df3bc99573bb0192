import { reasonOf } from "../../src/lib/errors.ts";
import type { Reply, Request } from "../protocol.ts";
import { Desk } from "./desk.ts";

const PROGRESS_EVERY_MS = 200;

const send = (reply: Reply): void => postMessage(reply);

let reportedAt = 0;
const desk = new Desk((progress) => {
  if (performance.now() - reportedAt < PROGRESS_EVERY_MS) return;
  reportedAt = performance.now();
  send({ progress });
});

addEventListener("message", async ({ data: { id, method, args } }: MessageEvent<Request>) => {
  try {
    send({ id, value: await Reflect.apply(desk[method as keyof Desk], desk, args) });
  } catch (error) {
    const unreadable = error instanceof DOMException;
    const advice = "The file cannot be read: it is a folder, or was changed or moved. Open it again.";
    send({ id, error: unreadable ? advice : reasonOf(error) });
  }
});
send({ ready: true });
