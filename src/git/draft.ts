// A working file as if it had been committed just now, so that its new lines are credited as any commit's are.
import { lstatSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Clone } from "./clone.ts";
import { bytesOf, textOf } from "./process.ts";

/** Only this `clone` has the commit. Its objects are in a folder that goes when the process ends. */
export type Draft = { clone: Clone; commit: string };

/** A branch that is made and dropped within one import, so no ref is written. */
const BRANCH = "refs/runproof-draft";

/** Undefined if the file is as HEAD has it, or is not a plain file on the disk. `path` starts at the top. */
export async function draftOf(real: Clone, path: string): Promise<Draft | undefined> {
  if (!real.top || !lstatSync(join(real.top, path), { throwIfNoEntry: false })?.isFile()) return undefined;
  const [working, committed] = await Promise.all([
    real.git(["hash-object", "--", path]),
    real.objects.read(`HEAD:${path}`),
  ]);
  if (working.trim() === committed?.id) return undefined;

  const folder = mkdtempSync(join(tmpdir(), "runproof-draft-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  const clone = await Clone.open(real.top, {
    GIT_OBJECT_DIRECTORY: folder,
    GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(real.folder, "objects")),
  });
  const [blob, email = "", head, merged, former] = await Promise.all([
    clone.git(["hash-object", "-w", "--", path]),
    real.userEmail(),
    real.find("HEAD"),
    real.find("MERGE_HEAD"),
    committed ? undefined : stagedRenameTo(real, path),
  ]);
  const script = [
    `commit ${BRANCH}\nmark :1\ncommitter <${email}> ${Math.floor(Date.now() / 1000)} +0000\ndata 0`,
    head && `from ${head}`,
    merged && `merge ${merged}`,
    former && `D ${quoted(former)}`,
    `M 100644 ${blob.trim()} ${quoted(path)}`,
    `\nget-mark :1\nreset ${BRANCH}\n`,
  ];
  const commit = await clone.git(["fast-import", "--quiet"], bytesOf(script.filter(Boolean).join("\n")));
  return { clone, commit: commit.trim() };
}

const quoted = (path: string): string =>
  `"${path.replace(/["\\\n]/g, (character) => JSON.stringify(character).slice(1, -1))}"`;

async function stagedRenameTo(clone: Clone, path: string): Promise<string | undefined> {
  const listed = await clone.git(["diff", "--cached", "--find-renames", "--diff-filter=R", "--name-status", "-z"]);
  const renames = [...textOf(listed).matchAll(/R\d*\0([^\0]+)\0([^\0]+)\0/g)];
  return renames.find(([, , to]) => to === path)?.[1];
}
