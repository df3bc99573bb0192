// What ties a log to an agent's process: a name that the process has shown, or the folder in which it works.
import { basename, resolve } from "node:path";
import type { SessionName, Variables } from "../../agents/launcher.ts";
import { headOf, type LocalAgent } from "../sessions/places.ts";
import { systemFor } from "./agents.ts";

export const isPath = (name: SessionName): boolean => name.includes("/") || name.endsWith(".jsonl");

export const isNamed = (log: string, name: SessionName): boolean =>
  isPath(name) ? resolve(name) === log : basename(log, ".jsonl") === name || headOf(log).id === name;

export const beganIn = (agent: LocalAgent, env: Variables, log: string, folder: string): boolean =>
  agent.launcher?.beganIn?.(log, folder, systemFor(agent, env)) ?? headOf(log).cwd === folder;
