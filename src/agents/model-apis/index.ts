import type { Agent } from "../agent.ts";
import { anthropicMessages, openaiChat, openaiResponses } from "./log.ts";

export const modelApis: Agent = {
  name: "Plain API traffic",
  formats: [anthropicMessages, openaiResponses, openaiChat],
  fallback: true,
};
