import { runOfStandInIn } from "../../store/inside.ts";
import { type Process, processes } from "../process/processes.ts";

/** The run whose shield a process is in. Unlike its parent and its variables, that is not easily shed. */
export const shieldOf = (pid: number): string | undefined => runOfStandInIn(processes.surroundingsOf(pid));

export const occupantsOf = (runId: string): Process[] => processes.list().filter(({ pid }) => shieldOf(pid) === runId);
