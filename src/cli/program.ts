// What every command shares: the version, exit codes, and errors without stack traces.
import { Command, CommanderError } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { codeOf, RunProofError, reasonOf, UsageError } from "../errors.ts";
import { printable, printableJson } from "../printable.ts";

export const EXIT = { ok: 0, failed: 1, usage: 2, unproven: 3 } as const;

let programName = "runproof";

export function createProgram(name: string): Command {
  programName = name;
  return new Command(name).version(manifest.version).exitOverride().showHelpAfterError("(--help shows how to use it)");
}

/** Results go to standard output. Whatever is in the line stays text. */
export const print = (line = ""): void => void process.stdout.write(`${printable(line)}\n`);

export const printJson = (value: unknown): void => void process.stdout.write(`${printableJson(value, 2)}\n`);

/** Progress and warnings go to standard error. */
export const note = (message: string): void => void process.stderr.write(`${programName}: ${printable(message)}\n`);

export const warn = (message: string): void => note(`warning: ${message}`);

export async function runProgram(program: Command): Promise<void> {
  // A reader that has gone, such as `head`, changes neither the work nor the exit status.
  process.stderr.on("error", () => {});
  process.stdout.on("error", (error) => {
    if (codeOf(error) === "EPIPE") return;
    note(`cannot write the output: ${reasonOf(error)}`);
    process.exitCode ||= EXIT.failed;
  });
  try {
    await program.parseAsync();
  } catch (error) {
    process.exitCode = report(error);
  }
}

/** Says what went wrong, and returns the exit status for it. */
export function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.usage;
  const expected = error instanceof RunProofError || codeOf(error) !== undefined;
  note(`${expected ? "" : "unexpected error: "}${error instanceof Error ? error.message : error}`);
  return error instanceof UsageError ? EXIT.usage : EXIT.failed;
}
