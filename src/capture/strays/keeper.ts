// The process that keeps a shield's note when its recorder cannot: after a kill, while the recorder is suspended, and
// for as long as a process that the run left behind lives. Without it, every session in that time would be in doubt.
import { setTimeout as sleep } from "node:timers/promises";
import { type Process, processes } from "../process/processes.ts";
import { occupantsOf, shieldOf } from "../shield/occupants.ts";
import { closeIfVacant, lookIfDue } from "./lookout.ts";
import { ShieldNote } from "./notes.ts";

/** At a logout or a shutdown, those inside are ended at about the same time. */
const LAST_WAIT_MS = 2000;

const runId = process.argv[2]!;
const note = ShieldNote.open(runId);
let [occupants, gap, giveUpAt]: [Process[], number, number] = [[], 0, Infinity];
process.on("SIGUSR1", () => {});
process.on("SIGTERM", () => {
  giveUpAt = Math.min(giveUpAt, performance.now() + LAST_WAIT_MS);
});

while (note?.refresh() && performance.now() < giveUpAt) {
  gap = lookIfDue(note, gap);
  if (!occupants.some(({ pid }) => processes.find(pid) && shieldOf(pid) === runId)) occupants = occupantsOf(runId);
  if (occupants.length === 0) await closeIfVacant(note);
  if (note.refresh()) await sleep(gap);
}
