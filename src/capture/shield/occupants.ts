import { runOfStandInIn } from "../../store/inside.ts";
import { type Process, processes } from "../process/processes.ts";

/** The run whose shield a process is in. Unlike its parent and its variables, that is not easily shed. */
export const shieldOf = (pid: number): string | undefined => runOfStandInIn(processes.surroundingsOf(pid));

/** Processes that are older than the shield's `maker` are not asked, which spares reading every other user's mounts. */
export const occupantsOf = (runId: string, maker?: Process): Process[] =>
  processes.list().filter(({ pid, started }) => started >= (maker?.started ?? 0) && shieldOf(pid) === runId);
