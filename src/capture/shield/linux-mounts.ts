// The mounts that make a shield on Linux.
import { constants, mkdirSync, readdirSync, readFileSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { ancestorsOf, isSameFile, isWithin, mayAccess } from "../../lib/files/paths.ts";
import { homePaths } from "../../store/folders.ts";
import type { Guarded } from "./guarded.ts";
import { type Bind, MountTable } from "./mount-table.ts";
import { rootsSshFiles } from "./ssh-config.ts";

export interface ShieldMounts {
  binds: Bind[];
  /** Given the shield's root as a path, the first file that is not guarded there as it should be. */
  firstOpen(root: string): string | undefined;
}

/** A file's owner can give itself the right. */
const mayChange = (path: string): boolean =>
  mayAccess(path, constants.W_OK) || statSync(path).uid === process.geteuid!();

/** Root can read any file from the disk itself. */
const readableDisks = (): string[] =>
  readdirSync("/dev", { withFileTypes: true })
    .flatMap((entry) => (entry.isBlockDevice() ? `/dev/${entry.name}` : []))
    .filter((path) => mayAccess(path, constants.R_OK));

/** `standIn` is a real path. What the mounts need besides is made beside it. */
export function shieldMounts(guarded: Guarded, standIn: string): ShieldMounts {
  const table = new MountTable();
  const namesOf = (paths: string[]): string[] => [
    ...new Set(paths.flatMap((path) => table.namesOf(realpathSync(path)))),
  ];
  const empty = join(dirname(standIn), "empty");
  mkdirSync(empty);
  const bind = (source: string, target = source): Bind => ({ source, target });
  const frozen = (source: string, target = source): Bind => ({ source, target, flags: table.readOnlyFlags(source) });

  const homes = namesOf(guarded.homes);
  const hidden = namesOf(guarded.hidden);
  const readOnly = namesOf(guarded.readOnly).filter(mayChange);
  const trust = join(standIn, basename(homePaths().trust));
  const sshCopies = (process.geteuid!() === 0 ? [] : rootsSshFiles()).map((file, index) => {
    const copy = join(dirname(standIn), `ssh-${index}`);
    writeFileSync(copy, readFileSync(file), { mode: 0o600 });
    return frozen(copy, file);
  });

  const above = [...homes, ...hidden, ...namesOf(guarded.readOnly)].flatMap(ancestorsOf);
  const movable = [...new Set(above)].filter((folder) => mayChange(dirname(folder))).sort();
  // The folder that holds the stand-in is covered last, as no path leads to the stand-in after that.
  const covered = homes
    .filter((home) => !homes.some((other) => other !== home && isWithin(other, home)))
    .sort((a, b) => Number(isWithin(a, standIn)) - Number(isWithin(b, standIn)));
  return {
    binds: [
      ...readOnly.map((path) => frozen(path)),
      ...hidden.map((path) => (statSync(path).isDirectory() ? frozen(empty, path) : bind("/dev/null", path))),
      ...readableDisks().map((disk) => bind("/dev/null", disk)),
      ...sshCopies,
      frozen(trust),
      ...covered.map((home) => bind(standIn, home)),
      // A folder with a mount on it cannot be renamed to make way for another, but no hard link or rename can cross into
      // it either. So a copy of the tree is laid over the root for the agent, and these go on the tree beneath.
      bind("/"),
      ...movable.map((folder) => bind(folder)),
    ],
    firstOpen: (root) =>
      [...homes, ...hidden].find((path) => isSameFile(root + path, path)) ??
      readOnly.find((path) => mayAccess(root + path, constants.W_OK)),
  };
}
