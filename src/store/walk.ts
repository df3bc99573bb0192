// The files under a local folder.
import { type Dirent, existsSync, readdirSync, type Stats, statSync } from "node:fs";
import { join } from "node:path";
import { codeOf, reasonOf } from "../lib/errors.ts";
import type { ListOptions } from "./proof-store.ts";

/** They are large, and hold none of a project's own files. Name one to have it read. */
const NOT_ENTERED = [".git", "node_modules"];

/** A page for each folder. A link to a folder is not followed: it could lead in a circle, or over the whole disk. */
export function* filesUnder(top: string, { shallow, onSkipped = () => {} }: ListOptions = {}): Generator<string[]> {
  const folders = [top];
  for (const folder of folders) {
    const files: string[] = [];
    let entries: Dirent[] = [];
    try {
      entries = readdirSync(folder, { withFileTypes: true });
    } catch (error) {
      if (folder === top) throw error;
      onSkipped({ path: folder, kind: "unreadable", reason: reasonOf(error) });
    }
    // To `join` each name would take longer than all the rest.
    const prefix = join(folder, "_").slice(0, -1);
    for (const entry of entries) {
      const path = prefix + entry.name;
      try {
        if (entry.name.includes("\ufffd") && !existsSync(path)) throw new Error("its name is not UTF-8");
        if (entry.isFile() || (entry.isSymbolicLink() && targetOf(path)?.isFile())) files.push(path);
        else if (!entry.isDirectory()) onSkipped({ path, kind: entry.isSymbolicLink() ? "link" : "special" });
        else if (NOT_ENTERED.includes(entry.name)) onSkipped({ path, kind: "tooling" });
        else if (!shallow) folders.push(path);
      } catch (error) {
        onSkipped({ path, kind: "unreadable", reason: reasonOf(error) });
      }
    }
    yield files;
  }
}

/** Undefined for a link that leads nowhere. */
function targetOf(link: string): Stats | undefined {
  try {
    return statSync(link);
  } catch (error) {
    if (["ENOENT", "ENOTDIR", "ELOOP"].includes(codeOf(error) ?? "")) return undefined;
    throw error;
  }
}
