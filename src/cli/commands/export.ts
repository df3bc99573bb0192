import { type Command, Option } from "commander";
import { writeAtomically } from "../../lib/files/write.ts";
import { printableLines } from "../../lib/printable.ts";
import { EXPORTERS, type ExportFormat, exported } from "../../review/export/formats.ts";
import { checkDestination } from "../../seal/proof-file.ts";
import { print, publish } from "../terminal.ts";
import { acceptNamed, addVerifyFlags, PROOF_ARGUMENT, type VerifyFlags } from "../verifying.ts";

type ExportFlags = VerifyFlags & { format: ExportFormat; out?: string };

export function define(command: Command): void {
  const format = new Option("--format <format>", "a table, a summary, or an OpenTelemetry trace").choices(
    Object.keys(EXPORTERS),
  );
  command
    .description("verify a proof, and write it as CSV, a Markdown summary or OTLP/JSON")
    .argument("[proof]", PROOF_ARGUMENT)
    .addOption(format.makeOptionMandatory())
    .option("--out <file>", "a new file, in place of standard output");
  addVerifyFlags(command).action(run);
}

async function run(named: string | undefined, flags: ExportFlags): Promise<void> {
  const { format, out } = flags;
  const chunks = exported((onEvent) => acceptNamed(named, flags, onEvent), format);
  if (out === undefined) return publish(process.stdout.isTTY ? forTerminal(chunks) : chunks);
  checkDestination({ file: out }, "Name another file with --out.");
  await writeAtomically(out, chunks);
  print(out);
}

/** JSON leaves some control codes unescaped, which a terminal would obey. */
async function* forTerminal(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  for await (const chunk of chunks) yield printableLines(decoder.decode(chunk, { stream: true }));
}
