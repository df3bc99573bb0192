// Fills the index with the proofs that standard input lists.
import { json } from "node:stream/consumers";
import { RunIndex } from "./run-index.ts";

await RunIndex.open((await json(process.stdin)) as string[], () => true);
