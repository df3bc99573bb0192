import { serveChunks } from "../../lib/files/read-ahead.ts";

serveChunks();
