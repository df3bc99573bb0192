// Files that an agent may have replaced by links. Even a yes or no about their bytes could spell out the key.
import { closeSync, constants, fstatSync, openSync, readFileSync } from "node:fs";
import { ifThere } from "../capture/process/processes.ts";
import { refusePlantedLink } from "../capture/sessions/planted-link.ts";
import { RunProofError } from "../lib/errors.ts";
import { readOpenFile } from "../lib/files/read.ts";

function openForeign(path: string): number {
  // Opening a pipe would otherwise wait for ever.
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    if (!fstatSync(fd).isFile()) throw new RunProofError(`${path} is not a regular file`);
    refusePlantedLink(path, fd);
    return fd;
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
