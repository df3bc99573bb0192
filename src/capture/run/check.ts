import { once } from "node:events";
import type { Masker } from "../../seal/masking/masker.ts";
import { ShownOutput } from "../../seal/masking/shown-output.ts";
import { settlesWithin } from "../process/child.ts";
import { Job, type JobOptions } from "../process/job.ts";

/** Of a check's output a proof keeps this much from the start, and as much from the end. */
const KEPT_BYTES = 128 * 1024;

/** Runs a command in a shell. Its output is shown on standard error, since standard output is the agent's. */
export async function runCheck(
  command: string,
  options: JobOptions,
  masker: Masker | undefined,
): Promise<{ exit_code: number; output: string }> {
  // One pipe for both streams keeps their order.
  const job = await Job.start(["/bin/sh", "-c", `exec 2>&1; ${command}`], ["ignore", "pipe", "inherit"], options);
  const stream = job.child.stdout!;
  const excerpt = new OutputExcerpt();
  const shown = new ShownOutput(command, masker, (text) => process.stderr.write(text));
  const closed = once(stream, "close");
  stream.on("data", (chunk: Buffer) => {
    excerpt.add(chunk);
    shown.add(chunk);
  });
  const { code } = await job.wait(() => false);
  // A daemon that it started may hold the pipe open.
  await settlesWithin(1000, closed);
  stream.destroy();
  shown.end();
  return { exit_code: code, output: excerpt.text() };
}

class OutputExcerpt {
  #start = Buffer.alloc(0);
  #end = Buffer.alloc(0);
  #bytes = 0;

  add(chunk: Buffer): void {
    const room = KEPT_BYTES - this.#start.length;
    if (room > 0) this.#start = Buffer.concat([this.#start, chunk.subarray(0, room)]);
    this.#end = Buffer.concat([this.#end, chunk.subarray(room)]).subarray(-KEPT_BYTES);
    this.#bytes += chunk.length;
  }

  text(): string {
    if (this.#bytes <= 2 * KEPT_BYTES) return Buffer.concat([this.#start, this.#end]).toString();
    // Only whole lines, since half a secret would not be recognised and masked.
    const start = this.#start.subarray(0, this.#start.lastIndexOf("\n") + 1);
    const end = this.#end.subarray(this.#end.indexOf("\n") + 1 || KEPT_BYTES);
    return `${start}[${this.#bytes - start.length - end.length} bytes left out]\n${end}`;
  }
}
