// Imported before all else. Whatever nothing has caught ends the program with one line: an error while it loads or in
// a callback, a rejected promise, or the failure of a thread.
import { reportError } from "./terminal.ts";

process.on("uncaughtException", (error) => process.exit(reportError(error)));
