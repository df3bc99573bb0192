import { serveExamining } from "./examining-ahead.ts";

serveExamining();
