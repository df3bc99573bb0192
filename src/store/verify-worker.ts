import { serveChunks } from "../lib/files/read-ahead.ts";
import { soundDigestOf } from "../verify/examine.ts";
import { MAX_EVENT_DEPTH } from "../verify/reader.ts";

serveChunks(MAX_EVENT_DEPTH, soundDigestOf);
