import { serveChunks } from "../lib/files/serve-chunks.ts";
import { vet } from "../verify/examine.ts";

serveChunks(vet);
