import type { Agent } from "../agent.ts";

export const openClaw: Agent = { name: "OpenClaw" };
