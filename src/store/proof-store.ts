import type { ReadAhead } from "../lib/files/read-ahead.ts";

/** `stamp` changes whenever the bytes do. */
export type StoredFile = { size: number; mtimeMs: number; stamp: string };

/** What lies under a folder and is not read as a proof. Only what is `unreadable` has a `reason`. */
export type Skipped = {
  path: string;
  kind: "unreadable" | "archive" | "report" | "link" | "tooling" | "special" | "draft" | "statement" | "other";
  reason?: string;
};

export interface ListOptions {
  /** What is in subfolders is not wanted. */
  shallow?: boolean;
  /** Hears of whatever is neither listed nor entered. */
  onSkipped?(skipped: Skipped): void;
}

/**
 * Where proofs are kept. It asks for no rename, append or lock, so that a bucket can be one as well as a folder.
 * A proof's `path` is its whole address, which users see and can name to any command.
 */
export interface ProofStore {
  readonly location: string;
  /** A local folder in which to write a proof before `put`. */
  readonly draftFolder: string;
  pathOf(name: string): string;
  /** The paths of its files at any depth, by the page and in no order. Fails with `ENOENT` if there is no store. */
  list(options?: ListOptions): AsyncIterable<string[]>;
  /** Undefined if there is no such file. It must be cheap for a path that `list` has just given. */
  stat(path: string): Promise<StoredFile | undefined>;
  /** All its bytes, or those from `start` up to `end`. A store of local files reads them through `ahead`. */
  read(path: string, part?: { start?: number; end?: number; ahead?: ReadAhead }): AsyncIterable<Uint8Array>;
  /** Makes `draftFolder`. Throws `UsageError` if it cannot be written. */
  prepare(): void;
  /** Stores a finished draft, whole and durably. Resolves to false, and changes nothing, if another file has the path. */
  put(path: string, draft: string): Promise<boolean>;
  /** Only for adding anchors: the same proof takes the place of the stored one, whole or not at all. */
  replace(path: string, content: AsyncIterable<Uint8Array>): Promise<void>;
}
