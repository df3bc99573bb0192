import { existsSync } from "node:fs";
import type { Command } from "commander";
import { Clone } from "../../git/clone.ts";
import { counted } from "../../lib/counted.ts";
import { defused } from "../../lib/printable.ts";
import { type FetchChoice, openEvidence } from "../../team/evidence.ts";
import { type LogEntry, logOf } from "../../team/log.ts";
import { addFetchFlags } from "../fetch-flags.ts";
import { commitLines, jsonList, MARGIN, pathFromTop, quotedPrompt, shareLine, WIDTH, warnOfGaps } from "../history.ts";
import { limitOption } from "../option-values.ts";
import { publish, warn } from "../terminal.ts";
import { colours } from "../verdict.ts";

type LogFlags = FetchChoice & { limit?: number; json?: true };

export function define(command: Command): void {
  command
    .description("list commits with the runs that wrote their lines")
    .usage("[options] [range...] [[--] path...]")
    .argument("[range...]", "as git takes them, by default HEAD; then files or folders to keep to")
    .addOption(limitOption("only this many commits"))
    .option("--json", "print them as JSON");
  addFetchFlags(command).action(log);
}

async function log(words: string[], flags: LogFlags): Promise<void> {
  const clone = await Clone.open();
  const { revisions, paths } = await sortOut(clone, words);
  const opening = openEvidence(clone, flags, warn);
  const entries = logOf(clone, { revisions, paths, limit: flags.limit }, opening);
  await publish(flags.json ? jsonList(entries) : asText(entries));
  await warnOfGaps(await opening);
}

/** As with git, what follows `--` is a path, and so is a word before it that names a file and no commit. */
async function sortOut(clone: Clone, words: string[]): Promise<{ revisions: string[]; paths: string[] }> {
  const dashes = process.argv.indexOf("--");
  const before = words.length - (dashes < 0 ? 0 : process.argv.length - dashes - 1);
  const [revisions, paths]: [string[], string[]] = [[], []];
  for (const [at, word] of words.entries()) {
    if (at >= before || (existsSync(word) && !(await clone.find(word)))) paths.push(pathFromTop(clone, word));
    else revisions.push(word);
  }
  return { revisions: revisions.length > 0 ? revisions : ["HEAD"], paths };
}

async function* asText(entries: AsyncIterable<LogEntry>): AsyncGenerator<string> {
  let gap = "";
  for await (const entry of entries) {
    const lines = [...commitLines(entry)];
    for (const share of entry.runs) {
      const [prompt, ...others] = share.prompts;
      const more = others.length > 0 ? ` and ${counted(others.length, "more prompt")}` : "";
      lines.push(MARGIN + shareLine(share));
      if (prompt) lines.push(`${MARGIN}  ${quotedPrompt(prompt, WIDTH - 12 - more.length)}${colours.dim(more)}`);
    }
    yield defused(`${gap}${lines.join("\n")}\n`);
    gap = "\n";
  }
}
