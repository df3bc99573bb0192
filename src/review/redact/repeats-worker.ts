import { serveRepeats } from "./repeats-thread.ts";

serveRepeats();
