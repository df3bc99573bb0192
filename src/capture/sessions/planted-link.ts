import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import { RunProofError } from "../../lib/errors.ts";
import { ancestorsOf, isSameFile, isWithin } from "../../lib/files/paths.ts";
import { homePaths, privateFolders } from "../../store/folders.ts";
import { ifThere } from "../process/processes.ts";

/**
 * An agent can put a link in its log's place, so that the recorder copies what the agent cannot read into a proof.
 * Given the open file too, this judges what was opened, wherever the path leads by now.
 */
export function refusePlantedLink(path: string, fd?: number): void {
  const named = resolve(path);
  if (privateFolders().some((folder) => isWithin(folder, named))) return;
  const reals = [named, ...(fd === undefined ? [] : [`/proc/self/fd/${fd}`])].flatMap(
    (one) => ifThere(() => realpathSync.native(one)) ?? [],
  );
  for (const real of new Set(reals.filter((one) => one !== named))) {
    const own = [...privateFolders(), ...Object.values(homePaths())];
    const isOwn = [real, ...ancestorsOf(real)].some((one) => own.some((other) => isSameFile(one, other)));
    if (isOwn || isWithin("/proc", real)) throw new RunProofError(`it is a link to ${real}, which is no agent's log`);
  }
}
