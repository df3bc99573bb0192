// `runproof mcp --replay`.

import { resolve } from "node:path";
import { serveReplay } from "../capture/adapters/mcp/replay.ts";
import { openReplay } from "../review/replay/replay.ts";
import { proofNamed } from "./folders.ts";
import { EXIT, note } from "./terminal.ts";
import { type VerifyFlags, verifyOptionsOf } from "./verifying.ts";

export async function replayOverMcp(named: string, flags: VerifyFlags): Promise<void> {
  const { file, runId } = await proofNamed(named);
  const replay = await openReplay(resolve(file), await verifyOptionsOf({ runId, ...flags }));
  replay.signal.addEventListener("abort", () => {
    for (const line of replay.signal.reason.message.split("\n")) note(line);
    process.exitCode = EXIT.failed;
  });
  await serveReplay(replay);
  try {
    replay.end();
    note(`replayed every call of ${file}`);
  } catch {
    // The listener above has already told the user why.
  }
}
