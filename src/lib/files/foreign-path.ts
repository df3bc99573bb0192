// Following a path that another process named, such as one in a log or a proof.
import { lstatSync, readlinkSync, realpathSync } from "node:fs";
import { isAbsolute, join } from "node:path";

/** Linux follows no more. */
const MOST_LINKS = 40;

/** Under `/proc/self` and `/dev/fd` each process finds its own folder and files. `/dev/shm` is an ordinary folder. */
const DIFFERS_BY_PROCESS = /^\/(proc|dev(?!\/shm(\/|$)))\/./;

/** The absolute path without its links, or as it is if they would lead to this process's own. Undefined if it leads nowhere. */
export function followForeignPath(path: string): string | undefined {
  try {
    return differsByProcess(path) ? path : realpathSync.native(path);
  } catch {
    return undefined;
  }
}

function differsByProcess(path: string): boolean {
  const rest = path.split("/").reverse();
  for (let reached = "/", links = 0; rest.length > 0 && links <= MOST_LINKS; ) {
    const next = join(reached, rest.pop()!);
    if (DIFFERS_BY_PROCESS.test(next)) return true;
    const target = targetOf(next);
    if (target === undefined) reached = next;
    else {
      links++;
      if (isAbsolute(target)) reached = "/";
      rest.push(...target.split("/").reverse());
    }
  }
  return false;
}

function targetOf(path: string): string | undefined {
  try {
    return lstatSync(path).isSymbolicLink() ? readlinkSync(path) : undefined;
  } catch {
    return undefined;
  }
}
