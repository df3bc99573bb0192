import { realpathSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { homePaths, privateFolders } from "../../store/folders.ts";
import { STAND_IN_NOTE } from "../../store/inside.ts";
import { closePathFor } from "../../store/receipt-paths.ts";
import { ifThere } from "../process/processes.ts";

const realPathOf = (path: string): string => join(ifThere(() => realpathSync(dirname(path))) ?? "", basename(path));

/** A test of whether a real path is one of the files that this recorder is writing, which a signed tree leaves out. */
export function ownFiles(run: {
  journal: string;
  note: string;
  out?: string;
  receipts?: string;
}): (path: string) => boolean {
  const receipts = run.receipts === undefined ? [] : [run.receipts, closePathFor(run.receipts)];
  // An empty file at `out` will be replaced; one that the agent has filled will not.
  const out = run.out !== undefined && ifThere(() => statSync(run.out!).size) === 0 ? [run.out] : [];
  const shieldNotes = privateFolders().map((folder) => join(folder, STAND_IN_NOTE));
  const files = [run.journal, run.note, ...shieldNotes, ...receipts, ...out].map(realPathOf);
  const lockFolders = [...files, realPathOf(join(homePaths().state, "locks/any"))].map(dirname);
  const lock = new RegExp(`/\\.[^/]+\\.lock-${process.pid}-[0-9a-f]{8}-\\w+-\\w+$`);
  return (path) =>
    files.includes(path) || (path.includes(".lock-") && lock.test(path) && lockFolders.includes(dirname(path)));
}
