// halo-record: a SHA-256 chain, unsigned. It hashes and scans the full input and output,
// and stores the hashes with 200-character masked summaries.
import { rmSync } from "node:fs";
import { Recorder, recordToolCall, verifyLog } from "halo-record";
import { main, readCalls } from "./common.js";

const agent = { id: "claude-code", name: "Claude Code" };

main({
  write(session, out) {
    rmSync(out, { force: true }); // a Recorder appends
    const recorder = new Recorder(out);
    for (const { tool, input, output, sessionId } of readCalls(session)) {
      recordToolCall(recorder, tool, input, { response: output, sessionId, agent });
    }
  },
  verify(out) {
    const { ok, empty } = verifyLog(out);
    return ok && !empty;
  },
});
