import { Command, CommanderError } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { defused, printableLines } from "../lib/printable.ts";
import { EXIT, runMain, writeData } from "./terminal.ts";

/** What a file in `commands/` exports. */
interface CommandModule {
  define(command: Command): void;
}

/** Loads only the command that is named; all of them only for help. */
export async function runProgram(
  name: string,
  description: string,
  commands: Record<string, () => Promise<CommandModule>>,
): Promise<void> {
  const program = new Command(name)
    .description(description)
    .version(manifest.version)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ writeOut: writeData, outputError: (text, write) => write(defused(printableLines(text))) })
    .showHelpAfterError("(--help shows how to use it)");
  const named = process.argv[2] ?? "";
  await runMain(async () => {
    for (const one of Object.hasOwn(commands, named) ? [named] : Object.keys(commands)) {
      (await commands[one]!()).define(program.command(one));
    }
    await program.parseAsync().catch((error) => {
      if (!(error instanceof CommanderError)) throw error;
      process.exitCode = error.exitCode === 0 ? EXIT.ok : EXIT.usage;
    });
  });
}
