// No cryptography: what Node.js spends on reading, parsing, serialising and writing alone.
import { main, readCalls, readJsonl, writeJsonl } from "./common.js";

main({
  write: (session, out) => writeJsonl(out, readCalls(session)),
  verify(out) {
    for (const call of readJsonl(out)) if (!call.tool) return false;
    return true;
  },
});
