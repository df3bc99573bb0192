import type { Agent } from "../agent.ts";

export const cline: Agent = { name: "Cline" };
