import { serveReadings } from "../../store/cache/readings.ts";
import { readRunFacts } from "./run-facts.ts";

serveReadings(readRunFacts);
