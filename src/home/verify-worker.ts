import { serveChunks } from "../files/serve-chunks.ts";
import { vet } from "../proof/examine.ts";

serveChunks(vet);
