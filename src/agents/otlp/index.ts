import type { Agent } from "../agent.ts";
import { otlp as format } from "./log.ts";

export const otlp: Agent = { name: "OpenTelemetry", formats: [format] };
