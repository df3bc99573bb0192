import { accessSync, constants, mkdirSync, readdirSync, realpathSync, renameSync, statSync } from "node:fs";
import { link } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, reasonOf, UsageError } from "../lib/errors.ts";
import { lock } from "../lib/files/lock.ts";
import { readChunks, readOpenFile } from "../lib/files/read.ts";
import { syncFolder, writeAtomically } from "../lib/files/write.ts";
import { homePaths, makePrivateFolder } from "./folders.ts";
import type { ProofStore } from "./proof-store.ts";

export class FolderStore implements ProofStore {
  readonly location: string;
  readonly draftFolder: string;

  constructor(location: string) {
    this.location = location;
    this.draftFolder = location;
  }

  pathOf(name: string): string {
    return join(this.location, name);
  }

  async *list(): AsyncGenerator<string[]> {
    try {
      const names = readdirSync(this.location).filter((name) => /(^|\.)runproof\.json$/.test(name));
      yield names.map((name) => this.pathOf(name));
    } catch (error) {
      if (codeOf(error) !== "ENOENT") throw new UsageError(`cannot read ${this.location}: ${reasonOf(error)}`);
    }
  }

  async stat(path: string): ReturnType<ProofStore["stat"]> {
    return statSync(path, { throwIfNoEntry: false });
  }

  read(path: string, { start, end, ahead }: Parameters<ProofStore["read"]>[1] = {}): AsyncIterable<Uint8Array> {
    return readChunks(path, (fd) => ahead?.read(fd, start, end) ?? readOpenFile(fd, start, end));
  }

  prepare(): void {
    const folder = this.location;
    try {
      if (folder === homePaths().proofs) makePrivateFolder(folder);
      else mkdirSync(folder, { recursive: true });
      accessSync(folder, constants.W_OK);
    } catch (error) {
      throw new UsageError(`cannot write in ${folder}: ${reasonOf(error)}`);
    }
  }

  async put(path: string, draft: string): Promise<boolean> {
    try {
      await link(draft, path);
    } catch {
      if (!(await moveIfFree(draft, path))) return false;
    }
    await syncFolder(this.location);
    return true;
  }

  replace(path: string, content: AsyncIterable<Uint8Array>): Promise<void> {
    return writeAtomically(realpathSync(path), content, statSync(path).mode & 0o777);
  }
}

/** A link cannot replace an empty file, such as one from `mktemp`, and some file systems have no links. */
async function moveIfFree(draft: string, path: string): Promise<boolean> {
  const held = await lock(path).catch(() => undefined);
  try {
    const found = statSync(path, { throwIfNoEntry: false });
    if (!held || (found && !(found.isFile() && found.size === 0))) return false;
    renameSync(draft, path);
    return true;
  } finally {
    held?.release();
  }
}
