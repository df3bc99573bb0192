/** A failure that the user can act on. Its message says what is wrong and what to do; a command exits 1. */
export class RunProofError extends Error {
  override name = "RunProofError";
}

/** A wrong argument or setting, or a file that cannot be read; a command exits 2. */
export class UsageError extends RunProofError {}

/** A program that was to be recorded could not be started; a command exits 127, as a shell does. */
export class CannotStartError extends RunProofError {}

/** The `code` of a system error, such as `ENOENT`. */
export const codeOf = (error: unknown): string | undefined => (error as { code?: string } | null)?.code;

/** What went wrong, without the system call and path that Node adds. */
export function reasonOf(error: unknown): string {
  const message = error instanceof Error ? error.message : String(error);
  return /^E[A-Z]+: (.+?), \w+/.exec(message)?.[1] ?? message;
}
