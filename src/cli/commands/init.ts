import type { Command } from "commander";
import { Clone } from "../../git/clone.ts";
import { init } from "../../team/init.ts";
import { print, warn } from "../terminal.ts";

export function define(command: Command): void {
  command.description("turn RunProof on in this clone: a key, a pre-push hook, and the team's files").action(turnOn);
}

async function turnOn(): Promise<void> {
  const written = await init(await Clone.open(), warn);
  print("Added the pre-push hook.");
  for (const path of written) print(`Wrote ${path}.`);
}
