import type { Agent } from "../agent.ts";

export const openCode: Agent = { name: "OpenCode" };
