// The commands that people wait for many times a day, as one file with its dependencies. `team-start.ts` runs it.
import { runProgram } from "./program.ts";

void runProgram("runproof", "", {
  push: () => import("./commands/push.ts"),
  "asked-push": () => import("./asked-push.ts"),
  log: () => import("./commands/log.ts"),
  blame: () => import("./commands/blame.ts"),
});
