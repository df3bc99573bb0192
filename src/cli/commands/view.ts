import { spawn } from "node:child_process";
import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Command } from "commander";
import { newId } from "../../seal/random.ts";
import { ownAccount } from "../../store/account.ts";
import { homePaths, makePrivateFolder } from "../../store/folders.ts";
import { findProofOrCommit, PROOF_OR_COMMIT } from "../proof-or-commit.ts";
import { addRangeFlags, OR_RANGE, rangeNamed } from "../range.ts";
import type { ReportFlags } from "../report-contents.ts";
import { writeReport } from "../reporting.ts";
import { note } from "../terminal.ts";
import { addVerifyFlags } from "../verifying.ts";

const KEPT_MS = 24 * 3600_000;
const OPENERS: Record<string, string> = { darwin: "open", win32: "explorer" };

export function define(command: Command): void {
  command
    .description("open a run or a change in the browser, with this machine's trusted keys applied")
    .argument("[proof]", `${PROOF_OR_COMMIT}. ${OR_RANGE}`)
    .option("--no-open", "only write the page and print its path")
    .option("--json", "print the page's path and the verdict as JSON");
  addVerifyFlags(addRangeFlags(command))
    .addHelpText("after", "\nBROWSER names the program to open it with.")
    .action(view);
}

async function view(named: string | undefined, flags: ReportFlags & { open: boolean }): Promise<void> {
  const found = rangeNamed(named) ?? (await findProofOrCommit(named));
  const subject = "commit" in found ? await (await import("../commit-runs.ts")).proofBehind(found) : found;
  const path = join(viewsFolder(), `${newId("view")}.html`);
  await writeReport(subject, flags, path, decodeURIComponent(pathToFileURL(path).pathname));
  if (flags.open) openInBrowser(path);
}

/** The browser reads a page after this command has gone, so each is removed by a later one. */
function viewsFolder(): string {
  const folder = makePrivateFolder(join(homePaths().state, "views"));
  for (const path of readdirSync(folder).map((name) => join(folder, name))) {
    const written = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Date.now() - written > KEPT_MS) rmSync(path, { force: true });
  }
  return folder;
}

function openInBrowser(path: string): void {
  const opener = process.env.BROWSER || (OPENERS[process.platform] ?? "xdg-open");
  spawn(opener, [pathToFileURL(path).href], { detached: true, stdio: "ignore", env: ownAccount().env })
    .on("spawn", () => {
      // The system's opener fails in silence where there is no browser, and may not end until the browser does.
      if (!process.env.BROWSER) note("if no browser appears, open that file in one yourself, or set BROWSER");
    })
    .on("error", () => note(`cannot start ${opener}: open that file in a browser yourself, or set BROWSER`))
    .unref();
}
