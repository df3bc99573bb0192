import { closeSync, fstatSync, openSync, readSync, statSync } from "node:fs";
import { ifThere } from "../process/processes.ts";
import { headOf, linkedCall } from "./places.ts";

/** The call may never show, as when another sub-agent made it. */
const PATIENCE_MS = 2000;
const TAIL_BYTES = 2 ** 20;

/** Whether a sub-agent's log has appeared before the main log has the call that started it. It should wait for that. */
export function isEarly(log: string, main: string): boolean {
  const { agent } = headOf(main);
  if (!agent?.folders.subAgents?.link?.early) return false;
  const born = statSync(log, { throwIfNoEntry: false })?.birthtimeMs ?? 0;
  if (Date.now() - born > PATIENCE_MS) return false;
  const call = linkedCall(agent, log);
  return call === undefined || !ifThere(() => tailOf(main))?.includes(call);
}

function tailOf(path: string): Buffer {
  const fd = openSync(path, "r");
  try {
    const { size } = fstatSync(fd);
    const tail = Buffer.allocUnsafe(Math.min(size, TAIL_BYTES));
    return tail.subarray(0, readSync(fd, tail, 0, tail.length, size - tail.length));
  } finally {
    closeSync(fd);
  }
}
