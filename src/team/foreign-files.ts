// Files that an agent may have replaced by links. Even a yes or no about their bytes could spell out the key, so none
// is read that turns out to be RunProof's own. The open file is judged, not its path, which may lead elsewhere by now.
import { closeSync, constants, fstatSync, openSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { ifThere } from "../capture/process/processes.ts";
import { RunProofError } from "../lib/errors.ts";
import { ancestorsOf, identityOf, isWithin } from "../lib/files/paths.ts";
import { readOpenFile } from "../lib/files/read.ts";
import { privateFolders } from "../store/folders.ts";

let own: Set<string | undefined> | undefined;

/** What a shield hides, with the processes' memory and variables. A folder that holds all the user's work is not hidden. */
function ownIdentities(): Set<string | undefined> {
  const homes = privateFolders().filter((home) => ![homedir(), process.cwd()].some((used) => isWithin(home, used)));
  const entries = homes.flatMap((home) => (ifThere(() => readdirSync(home)) ?? []).map((name) => join(home, name)));
  return new Set([...homes, ...entries, "/proc"].flatMap((path) => identityOf(path) ?? []));
}

function openForeign(path: string): number {
  // Opening a pipe would otherwise wait for ever.
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const real = realpathSync.native(process.platform === "linux" ? `/proc/self/fd/${fd}` : path);
    const [opened, { dev, ino }] = [identityOf(real), fstatSync(fd, { bigint: true })];
    own ??= ownIdentities();
    const isOwn = [opened, ...ancestorsOf(real).map(identityOf)].some((identity) => own!.has(identity));
    if (fstatSync(fd).isFile() && opened === `${dev} ${ino}` && !isOwn) return fd;
    throw new RunProofError(`${path} is not read, since it is no ordinary file`);
  } catch (error) {
    closeSync(fd);
    throw error;
  }
}

export async function* readForeign(path: string, start?: number): AsyncGenerator<Uint8Array> {
  const fd = openForeign(path);
  try {
    yield* readOpenFile(fd, start);
  } finally {
    closeSync(fd);
  }
}

/** Empty if it cannot be read. */
export function foreignText(path: string): string {
  const fd = ifThere(() => openForeign(path));
  if (fd === undefined) return "";
  const text = ifThere(() => readFileSync(fd, "utf8"));
  closeSync(fd);
  return text ?? "";
}
