// Microsoft's AuditLogger: a SHA-256 chain held in memory, unsigned.
import { readFileSync, writeFileSync } from "node:fs";
import { AuditLogger } from "@microsoft/agent-governance-sdk";
import { main, readCalls } from "./common.js";

main({
  write(session, out) {
    const logger = new AuditLogger({ maxEntries: Infinity }); // the default keeps only the last 10,000
    for (const { sessionId, ...call } of readCalls(session)) {
      // An entry has no payload field, so the call goes in `action`, which the hash covers.
      logger.log({ agentId: sessionId, action: JSON.stringify(call), decision: "allow" });
    }
    writeFileSync(out, logger.exportJSON());
  },
  verify(out) {
    const logger = new AuditLogger();
    logger.entries = JSON.parse(readFileSync(out, "utf8")); // the SDK exports a log but cannot import one
    return logger.verify();
  },
});
