import { serveSealing } from "./ahead.ts";

serveSealing();
