import type { Agent } from "../agent.ts";

export const droid: Agent = { name: "Droid" };
