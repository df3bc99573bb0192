import { existsSync, statSync } from "node:fs";
import { type Command, InvalidArgumentError } from "commander";
import { counted } from "../../lib/counted.ts";
import { reasonOf, UsageError } from "../../lib/errors.ts";
import { redact } from "../../review/redact/file.ts";
import type { Redaction } from "../../review/redact/redactor.ts";
import { cautionsOf, describeCopy, describeRedaction, describeRepeat, namePlace } from "../../review/redact/wording.ts";
import type { Verification } from "../../verify/accepted.ts";
import { fit, terminalWidth } from "../columns.ts";
import { proofNamed } from "../folders.ts";
import { tidyWhenInterrupted } from "../interruption.ts";
import { collect, rangeOf } from "../option-values.ts";
import { note, print, printJson, warn } from "../terminal.ts";
import { acceptOrRefuse, addVerifyFlags, PROOF_ARGUMENT, type VerifyFlags, verifyFile } from "../verifying.ts";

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

/** Whole texts matter most, so far more of those are printed. */
const PRINTED = { wholes: 100, parts: 10, places: 20 };

const HELP = `
A call takes its result with it, and a text its built-in copies, as the last reply takes the outputs.
--tool, --event and --match can be repeated.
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
  const { file, runId } = await proofNamed(named);
  const verification: Verification = async (onEvent) =>
    acceptOrRefuse(file, await verifyFile(file, { runId, ...flags, allowWithheld: true }, onEvent));
  const size = existsSync(file) ? statSync(file).size : undefined;
  const redaction = await redact(verification, { all, tools, events, patterns, outputs }, out, size);
  if (flags.json) return printJson({ path: out, ...redaction });
  if (out === undefined) printPreview(redaction);
  else {
    note(`withheld ${describeRedaction(redaction)}`);
    print(out);
  }
  for (const caution of cautionsOf(redaction)) warn(caution);
  if (redaction.repeats.length > 0) warnOfRepeats(redaction);
}

function warnOfRepeats({ repeats }: Redaction): void {
  const wholes = repeats.filter(({ whole }) => whole);
  const parts = repeats.filter(({ whole }) => !whole);
  for (const [all, most, kind] of [
    [wholes, PRINTED.wholes, "more whole text"],
    [parts, PRINTED.parts, "more part"],
  ] as const) {
    for (const repeat of all.slice(0, most)) {
      const places = repeat.places.slice(0, PRINTED.places).map(namePlace);
      const more = repeat.count > places.length ? ` and ${repeat.count - places.length} more` : "";
      warn(`${describeRepeat(repeat)} ${places.join(", ")}${more}`);
    }
    if (all.length > most) warn(`and ${counted(all.length - most, kind)}`);
  }
  note("--match, --event or --outputs withholds a repeat too; --json lists them");
}

function printPreview(redaction: Redaction): void {
  for (const { seq, label, text, copy } of redaction.events) {
    print(fit(`${String(seq).padStart(5)}  ${label.padEnd(9)} ${text}`, terminalWidth ?? 120));
    if (copy) print(`       (${describeCopy(copy)})`);
  }
  const unlisted = redaction.withheld.events - redaction.events.length;
  if (unlisted > 0) print(`       and ${unlisted} more`);
  if (redaction.copies.outputs) print(`       the outputs (${describeCopy(redaction.copies.outputs)})`);
  print(`Would withhold ${describeRedaction(redaction)}.`);
}
