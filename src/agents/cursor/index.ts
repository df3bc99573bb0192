import type { Agent } from "../agent.ts";

export const cursor: Agent = { name: "Cursor" };
