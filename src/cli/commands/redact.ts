import { type Command, InvalidArgumentError } from "commander";
import { reasonOf, UsageError } from "../../lib/errors.ts";
import { redact } from "../../review/redact/file.ts";
import type { Redaction } from "../../review/redact/redactor.ts";
import { cautionsOf, describeRedaction } from "../../review/redact/wording.ts";
import type { Verification } from "../../verify/accepted.ts";
import { fit, terminalWidth } from "../columns.ts";
import { tidyWhenInterrupted } from "../interruption.ts";
import { collect, rangeOf } from "../option-values.ts";
import { note, print, printJson, warn } from "../terminal.ts";
import { acceptNamed, addVerifyFlags, PROOF_ARGUMENT, type VerifyFlags } from "../verifying.ts";

interface RedactFlags extends VerifyFlags {
  out?: string;
  all?: true;
  tool?: string[];
  event?: [number, number][];
  match?: RegExp[];
  outputs?: true;
  preview?: true;
  json?: true;
}

const HELP = `
A call takes its result with it. --tool, --event and --match can be repeated.
Tool names, ids, times, exit codes and the project's name are signed in the clear, and stay.`;

export function define(command: Command): void {
  command
    .description("write a copy of a proof with content withheld; it still verifies, and needs no key")
    .argument("[proof]", PROOF_ARGUMENT)
    .option("--out <file>", "the copy")
    .option("--all", "withhold all content, and the outputs")
    .option("--tool <name>", "withhold this tool's calls, or this kind of call: command, edit, read, agent", collect)
    .option("--event <range>", "withhold these events, as 12, 12-40 or 12,15", addRanges)
    .option("--match <regex>", "withhold each event, and the outputs, if this is in it", addPattern)
    .option("--outputs", "withhold the run's outputs")
    .option("--preview", "list what would be withheld, and write nothing")
    .option("--json", "print what is withheld and what is repeated as JSON");
  addVerifyFlags(command).addHelpText("after", HELP).action(run);
}

const addRanges = (text: string, earlier: [number, number][] = []): [number, number][] => [
  ...earlier,
  ...text.split(",").map(rangeOf),
];

function addPattern(source: string, earlier: RegExp[] = []): RegExp[] {
  try {
    return [...earlier, new RegExp(source, "m")];
  } catch (error) {
    throw new InvalidArgumentError(reasonOf(error));
  }
}

async function run(named: string | undefined, flags: RedactFlags): Promise<void> {
  const { all, tool: tools, event: events, match: patterns, outputs, preview } = flags;
  if (!preview && !flags.out) throw new UsageError("name the copy with --out, or look first with --preview");
  const out = preview ? undefined : flags.out;
  tidyWhenInterrupted();
  const verification: Verification = (onEvent) => acceptNamed(named, { ...flags, allowWithheld: true }, onEvent);
  const redaction = await redact(verification, { all, tools, events, patterns, outputs }, out);
  if (flags.json) return printJson({ path: out, ...redaction });
  if (out === undefined) printPreview(redaction);
  else {
    note(`withheld ${describeRedaction(redaction)}`);
    print(out);
  }
  for (const caution of cautionsOf(redaction)) warn(caution);
  if (redaction.repeats.length > 0) note("--match, --event or --outputs withholds a repeat too; --json lists them");
}

function printPreview(redaction: Redaction): void {
  for (const { seq, label, text } of redaction.events) {
    print(fit(`${String(seq).padStart(5)}  ${label.padEnd(9)} ${text}`, terminalWidth ?? 120));
  }
  const unlisted = redaction.withheld.events - redaction.events.length;
  if (unlisted > 0) print(`       and ${unlisted} more`);
  print(`Would withhold ${describeRedaction(redaction)}.`);
}
