import type { Agent } from "../agent.ts";
import { format } from "./log.ts";

export const mcp: Agent = { name: "MCP", formats: [format] };
