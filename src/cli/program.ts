import { Command, CommanderError } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { defused, printableLines } from "../lib/printable.ts";
import { EXIT, runMain, writeData } from "./terminal.ts";

/** What a file in `commands/` exports. */
export interface CommandModule {
  define(command: Command): void;
}

/** By the heading under which help lists them, and then by name. */
type Commands = Record<string, Record<string, [summary: string, load: () => Promise<CommandModule>]>>;

/** Loads only the command that is named. Help needs none. */
export function runProgram(name: string, description: string, groups: Commands): void {
  runMain(async () => {
    const program = new Command(name)
      .description(description)
      .version(manifest.version)
      .enablePositionalOptions()
      .exitOverride()
      .configureOutput({ writeOut: writeData, outputError: (text, write) => write(defused(printableLines(text))) })
      .showHelpAfterError("(--help shows how to use it)");
    const named = process.argv.slice(2).find((word) => word !== "help" && word !== "--");
    for (const [heading, commands] of Object.entries(groups)) {
      for (const [one, [summary, load]] of Object.entries(commands)) {
        const command = program.command(one).summary(summary).helpGroup(`${heading}:`);
        if (one === named) (await load()).define(command);
      }
    }
    program.commandsGroup("Get help:").helpCommand("help [command]", "show a command's arguments and options");
    await program.parseAsync().catch((error) => {
      if (!(error instanceof CommanderError)) throw error;
      process.exitCode = error.exitCode === 0 ? EXIT.ok : EXIT.usage;
    });
  });
}
