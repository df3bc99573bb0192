// The agents' processes that are not in a shield, and the sessions that they may have written.
import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import { valuesOf } from "../../agents/launcher.ts";
import { ifThere, processes } from "../process/processes.ts";
import { type AgentProcess, agentsAmong, logsUnder, systemFor } from "../run/agents.ts";
import { beganIn, isNamed, isPath } from "../run/log-owner.ts";
import { LogFiles } from "../sessions/log-files.ts";
import type { LocalAgent } from "../sessions/places.ts";
import type { SessionSource, StoredSession } from "../sessions/source.ts";
import { shieldOf } from "../shield/occupants.ts";
import type { Outsider, ShieldNote } from "./notes.ts";

/** The agent with the folders that the note names, whatever this process's own environment says. */
export const asNoted = <Agent extends LocalAgent>(agent: Agent, { roots }: ShieldNote): Agent => ({
  ...agent,
  folders: { ...agent.folders, roots: () => roots[agent.name] ?? [] },
});

/** The outsiders that are new, have shown more of themselves, or have gone, since the note's last look. */
export function outsiderNews(note: ShieldNote): Outsider[] {
  const before = new Map(note.outsiders.filter(({ until }) => until === undefined).map((one) => [one.pid, one]));
  const now = new Map<number, Outsider>();
  for (const found of agentsAmong(processes.list())) {
    const { agent, launcher: pid } = found;
    // In this order, since a process that has just gone would seem to share our mounts, but has no folder.
    const place = placeOf(found.process.pid, note);
    const folder = place && processes.folderOf(found.process.pid);
    if (!place || !folder || !logsUnder(note.roots[agent.name] ?? [], found)) continue;
    // One that is ending loses its variables with its command, and would seem to have no home but ours.
    if (!found.process.command()[0]) continue;
    const fresh = { pid, agent: agent.name, place, folders: [], names: [], from: note.lookedAt };
    const known = now.get(pid) ?? before.get(pid) ?? fresh;
    now.set(pid, {
      ...known,
      folders: [...new Set([...known.folders, folder])],
      names: [...new Set([...known.names, ...namesShownBy(found, folder, note)])],
    });
  }
  const gone = [...before.values()].filter(({ pid }) => !now.has(pid)).map((one) => ({ ...one, until: Date.now() }));
  return [...gone, ...[...now.values()].filter((one) => JSON.stringify(one) !== JSON.stringify(before.get(one.pid)))];
}

function placeOf(pid: number, { runId }: ShieldNote): Outsider["place"] | undefined {
  const shield = shieldOf(pid);
  if (shield) return shield === runId ? undefined : "another shield";
  return process.platform === "linux" && processes.surroundingsOf(pid) !== "" ? "unknown" : "outside";
}

function namesShownBy({ agent, args, process: writer }: AgentProcess, folder: string, note: ShieldNote): string[] {
  const { launcher, folders } = agent;
  const names = [
    ...valuesOf(args, launcher.sessionOptions),
    ...(launcher.writtenBy?.(writer, systemFor(asNoted(agent, note), {}), 0) ?? []),
    // A server that many sessions share is no run's own, but its open files do show what it writes.
    ...(folders.store ? [] : processes.filesWrittenBy(writer.pid)),
  ];
  return names.flatMap((name) =>
    isPath(name) ? [resolve(folder, name)].filter((log) => folders.logs.test(log)) : name,
  );
}

const factsOf = (source: SessionSource) => ifThere(() => (source as StoredSession).facts()) ?? {};

export function hasNamed({ names }: Outsider, source: SessionSource): boolean {
  if (!(source instanceof LogFiles)) return names.length > 0 && names.includes(factsOf(source).id ?? "");
  const real = ifThere(() => realpathSync(source.name)) ?? source.name;
  return names.some((name) => name === real || isNamed(source.name, name));
}

export function worksWhereItBegan({ folders }: Outsider, source: SessionSource, agent: LocalAgent): boolean {
  if (agent.launcher?.ownWorkspace) return true;
  if (!(source instanceof LogFiles)) return folders.includes(factsOf(source).cwd ?? "");
  return folders.some((folder) => ifThere(() => beganIn(agent, {}, source.name, folder)));
}
