// The receipt commands start for every run and have no subcommands, so they use Node's own parser: a library would
// add a fifth to their start-up.
import { type ParseArgsConfig, parseArgs } from "node:util";
import manifest from "../../package.json" with { type: "json" };
import { write } from "./terminal.ts";

/** The arguments; or undefined, having answered `--help` or `--version`. */
export function parseArguments<const T extends ParseArgsConfig>(
  help: string,
  config: T,
): ReturnType<typeof parseArgs<T>> | undefined {
  const asked = (...flags: string[]): boolean => flags.some((flag) => process.argv.includes(flag));
  if (asked("--help", "-h")) write(`${help}\n`);
  else if (asked("--version", "-V")) write(`${manifest.version}\n`);
  else return parseArgs(config);
  return undefined;
}
