// What the files in real/ have in common.
import { tmpdir } from "node:os";
import { join } from "node:path";

/** For an agent that Node compiles at each start, and which keeps no such cache of its own. */
export const SHARED_CODE = { NODE_COMPILE_CACHE: join(tmpdir(), "agents-code") };

export const API_KEY = "dummy-key";
export const finish = (text) => ({ text });
export const session = ({ resume, sessionId }) => [resume ? "--resume" : "--session-id", sessionId];
export const words = (text) => text.split(" ");
