import { serveChunks } from "./serve-chunks.ts";

serveChunks();
