import { removeOwnDrafts } from "../seal/proof-file.ts";

/** A signal still ends the command, but leaves no half of a proof behind. */
export function tidyWhenInterrupted(): void {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.once(signal, () => {
      removeOwnDrafts();
      process.kill(process.pid, signal);
    });
  }
}
