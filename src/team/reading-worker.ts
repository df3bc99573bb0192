import { serveReadings } from "../store/cache/readings.ts";
import { readForIndex } from "./run-index.ts";

serveReadings(readForIndex);
