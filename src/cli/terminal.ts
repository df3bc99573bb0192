// What every command shares: its output, its exit status, and errors without stack traces.
import { basename } from "node:path";
import { CannotStartError, codeOf, RunProofError, reasonOf, UsageError } from "../lib/errors.ts";
import { defused, printable, printableJson } from "../lib/printable.ts";

export const EXIT = { ok: 0, failed: 1, usage: 2, unproven: 3, cannotStart: 127 } as const;

const programName = basename(process.argv[1] ?? "runproof", ".js");

let watchingOutput = false;

/** For a program to read, exactly as given. A reader that has gone, such as `head`, does not change the exit status. */
export function writeData(text: string): void {
  if (!watchingOutput) {
    watchingOutput = true;
    process.stdout.on("error", () => {});
    process.stdout.once("error", (error) => {
      if (codeOf(error) !== "EPIPE") failAtExit(`cannot write the output: ${reasonOf(error)}`);
    });
  }
  process.stdout.write(text);
}

/** The command may yet set its status, and success must not be the last word. */
function failAtExit(message: string): void {
  note(message);
  process.prependOnceListener("exit", () => {
    process.exitCode ||= EXIT.failed;
  });
}

let gathered: string[] | undefined;

/** For a person to read: text that is ours, or was made printable. In a CI job's log it gives no commands. */
export const write = (text: string): void => (gathered ? void gathered.push(defused(text)) : writeData(defused(text)));

/** Makes one write of all that is printed here, since a write costs more than to compose a line. */
export function together(printAll: () => void): void {
  gathered = [];
  try {
    printAll();
  } finally {
    writeData(gathered.join(""));
    gathered = undefined;
  }
}

/** Writes data at the reader's pace. A reader that has gone, such as `head`, ends it. */
export async function publish(chunks: AsyncIterable<Uint8Array | string>): Promise<void> {
  writeData("");
  for await (const chunk of chunks) {
    if (await new Promise((written) => process.stdout.write(chunk, written))) return;
  }
}

/** Results go to standard output. Whatever is in the line stays text. */
export const print = (line = ""): void => write(`${printable(line)}\n`);

export const printJson = (value: unknown): void => writeData(`${printableJson(value, 2)}\n`);

/** Progress and warnings go to standard error. */
export const note = (message: string): void =>
  void process.stderr.write(defused(`${programName}: ${printable(message)}\n`));

export const warn = (message: string): void => note(`warning: ${message}`);

/** How a command speaks where its words may be for another process to print. */
export type Voice = { note(line: string): void; print(line: string): void; printJson(value: unknown): void };

export const TERMINAL: Voice = { note, print, printJson };

/** By the system call that failed, of which Node's own message tells little more than the name. */
const MISSING = new Map([
  ["uv_cwd", "the working folder has been deleted"],
  ["uv_os_homedir", "this user has no home folder: set HOME"],
]);

function describe(error: unknown): string {
  const { syscall = "", path } = (error ?? {}) as NodeJS.ErrnoException;
  if (MISSING.has(syscall)) return MISSING.get(syscall)!;
  if (path && /^\w+$/.test(syscall)) return `cannot use ${path}: ${reasonOf(error)}`;
  const message = error instanceof Error ? error.message : String(error);
  if (error instanceof RunProofError || codeOf(error) !== undefined) return message;
  return `unexpected error: ${message} (RUNPROOF_DEBUG=1 shows where, for a bug report)`;
}

/** Says what went wrong, and returns the exit status for it. */
export function reportError(error: unknown, { note }: Voice = TERMINAL): number {
  note(describe(error));
  if (process.env.RUNPROOF_DEBUG && error instanceof Error)
    for (const line of error.stack?.split("\n") ?? []) note(line);
  if (error instanceof CannotStartError) return EXIT.cannotStart;
  return error instanceof UsageError || codeOf(error)?.startsWith("ERR_PARSE_ARGS") ? EXIT.usage : EXIT.failed;
}

export function runMain(main: () => Promise<void>): void {
  process.stderr.on("error", () => {});
  // Unheard, it would open Node's debugger, and so the key, to any process of this user's, even one in a shield.
  process.on("SIGUSR1", () => {});
  // With nothing left to wait for, Node would end as if the command had succeeded.
  const stalled = (): void => failAtExit("unexpected error: the command stopped before its work was done");
  process.once("beforeExit", stalled);
  void main()
    .catch((error) => {
      process.exitCode = reportError(error);
    })
    .finally(() => process.off("beforeExit", stalled));
}
