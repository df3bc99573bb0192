import { realpathSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { JOURNAL_SUFFIX } from "../../seal/journal.ts";
import { homePaths } from "../../store/folders.ts";
import { closePathFor } from "../../store/receipt-paths.ts";
import { ifThere } from "../process/processes.ts";

const realPathOf = (path: string): string => join(ifThere(() => realpathSync(dirname(path))) ?? "", basename(path));

/** Tells the files that this recorder is writing, which a signed tree leaves out, by their real paths. */
export function ownFiles(run: { runId: string; out?: string; receipts?: string }): (path: string) => boolean {
  const { journals, state } = homePaths();
  const receipts = run.receipts === undefined ? [] : [run.receipts, closePathFor(run.receipts)];
  // An empty file at `out` will be replaced; one that the agent has filled will not.
  const out = run.out !== undefined && ifThere(() => statSync(run.out!).size) === 0 ? [run.out] : [];
  const files = [join(journals, run.runId + JOURNAL_SUFFIX), ...receipts, ...out].map(realPathOf);
  const lockFolders = [...files, realPathOf(join(state, "locks/any"))].map(dirname);
  const lock = new RegExp(`/\\.[^/]+\\.lock-${process.pid}-[0-9a-f]{8}$`);
  return (path) => files.includes(path) || (lock.test(path) && lockFolders.includes(dirname(path)));
}
