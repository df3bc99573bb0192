import type { Agent } from "../agent.ts";

export const qwen: Agent = { name: "Qwen Code" };
