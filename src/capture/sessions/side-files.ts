// Reads the outputs that an agent moved out of its log. The log names them, and a log is not to be trusted.
import { closeSync, constants, fstatSync, openSync, readSync, realpathSync, type Stats, statSync } from "node:fs";
import { join, parse, resolve, sep } from "node:path";
import { reasonOf } from "../../lib/errors.ts";
import type { SideFile } from "../logs/session-events.ts";
import { headOf, type LocalAgent } from "./places.ts";

const MAX_MIB = 64;
const MAX_BYTES = MAX_MIB * 2 ** 20;
/** As JSON spells it, which leaves room in its event for the rest of the result. */
const MAX_SPELT_BYTES = 1.5 * MAX_BYTES;
const OWNER_READS = 0o400;
/** Without the last, opening a pipe would wait for ever. */
const FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;

const isBaseName = (name: string): boolean => /^(?!\.\.?$)[^/\\:\0]+$/.test(name);

/** The file of that name in the own folders of the session whose main log, or database, this is. */
export function readSideFile(log: string, name: string, head?: { id?: string; agent: LocalAgent }): SideFile {
  if (!isBaseName(name)) return { lacking: "that is not a file's name" };
  try {
    const real = realpathSync(log);
    const stats = statSync(real);
    const { id, agent } = head ?? headOf(log);
    const { dir, name: stem } = parse(real);
    const session = { id: id ?? stem, folder: dir.replaceAll(sep, "/"), stem, modified: stats.mtimeMs };
    // Both go into the folders' paths.
    if (!isBaseName(session.id) || !isBaseName(stem)) return { lacking: "the session's name is not a folder's name" };
    for (const folder of agent?.folders.sideFiles?.(session) ?? []) {
      const path = join(resolve(folder), name);
      if (statSync(path, { throwIfNoEntry: false })) return readOwn(path, stats.uid);
    }
    return { lacking: "it is not in the session's own folder" };
  } catch (error) {
    return { lacking: reasonOf(error) };
  }
}

function readOwn(path: string, owner: number): SideFile {
  if (realpathSync(path) !== path) return { lacking: "a symbolic link leads to it" };
  const fd = openSync(path, FLAGS);
  try {
    // The open file is judged, not its path, which may lead elsewhere by now.
    const stats = fstatSync(fd);
    const lacking = objectionTo(stats, owner);
    if (lacking) return { lacking };
    const bytes = Buffer.allocUnsafe(stats.size);
    const text = bytes.toString("utf8", 0, readSync(fd, bytes));
    // JSON spells a control character in six bytes.
    const fits = 6 * stats.size <= MAX_SPELT_BYTES || Buffer.byteLength(JSON.stringify(text)) <= MAX_SPELT_BYTES;
    return fits ? { text } : { lacking: "it is too long for one event" };
  } finally {
    closeSync(fd);
  }
}

function objectionTo(file: Stats, owner: number): string | undefined {
  if (!file.isFile()) return "it is not a regular file";
  if (file.nlink > 1) return "it has another name, as a hard link";
  // The importer may have more rights than the agent had, as root has.
  if (file.uid !== owner) return "it does not belong to the log's owner";
  if (!(file.mode & OWNER_READS)) return "the log's owner may not read it";
  return file.size > MAX_BYTES ? `it is larger than ${MAX_MIB} MiB` : undefined;
}
