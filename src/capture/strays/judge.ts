// Whether a session was written from inside a shield: it changed while one was up, and nothing else accounts for that.
import { statSync } from "node:fs";
import { resolve } from "node:path";
import { isWithin } from "../../lib/files/paths.ts";
import { ifThere } from "../process/processes.ts";
import { isPacked } from "../sessions/growing-file.ts";
import { LogFiles } from "../sessions/log-files.ts";
import { LOCAL_AGENTS, type LocalAgent, mainLogs, ownerOf, sessionFiles, subAgentLogs } from "../sessions/places.ts";
import { FILE_CLOCK_MS, type SessionChange, type SessionSource } from "../sessions/source.ts";
import { sessionsIn, storeFor } from "../sessions/stores.ts";
import { lastAccounted, markAccounted, markStray, type Stray } from "./marks.ts";
import { type Outsider, openNotes, pastSpans, type ShieldNote, type ShieldSpan } from "./notes.ts";
import { asNoted, hasNamed, worksWhereItBegan } from "./outsiders.ts";

type Changed = { source: SessionSource; change: SessionChange };

/** Undefined if no shield was up, or something accounts for the change. `closing` is a note that knows its end. */
export function strayIn(source: SessionSource, change: SessionChange, closing?: ShieldNote): Stray | undefined {
  const notes = openNotes().map((note) => (note.runId === closing?.runId ? closing : note));
  const open = notes.filter((note) => timeWithin(note, source, change) !== undefined);
  const past = pastSpans().filter(
    (span) => covers(span, change.claimedAt ?? change.at) && !notes.some(({ runId }) => runId === span.runId),
  );
  const latest = [...open, ...past].sort((a, b) => a.from - b.from).at(-1);
  if (!latest || isAccounted(source, change)) return undefined;
  const writers = open.map((note) => writerOf(source, change, note));
  if (writers.includes("outside")) return undefined;
  // Of two shields, either may have held the writer.
  const sure = past.length === 0 && writers.join() === "inside";
  return { runId: latest.runId, sure, stamp: change.stamp, at: change.at };
}

const covers = ({ from, until }: ShieldSpan, at: number): boolean => from <= at && at <= until;

function isAccounted(source: SessionSource, { stamp, at }: SessionChange): boolean {
  const accounted = lastAccounted(source);
  return accounted !== undefined && (accounted.stamp === stamp || accounted.at > at + FILE_CLOCK_MS);
}

export const agentOf = ({ name }: SessionSource, { roots }: ShieldNote): LocalAgent | undefined =>
  LOCAL_AGENTS.find((agent) => roots[agent.name]?.some((root) => isWithin(root, resolve(name))));

/** When the change was made, if that was while the shield was up. */
function timeWithin(note: ShieldNote, source: SessionSource, { stamp, at, claimedAt }: SessionChange) {
  if (claimedAt === undefined) return covers(note, at) ? at : undefined;
  if (note.stored.has(stamp)) return undefined;
  const wasListed = agentOf(source, note) && !note.stored.has(source.key.replace(/#[^#]*$/, ""));
  if (!wasListed) return covers(note, claimedAt) ? claimedAt : undefined;
  // It is not as it was when the shield went up, whatever time it claims, unless it has been written since the end.
  const isLater = note.until < claimedAt && claimedAt <= at + FILE_CLOCK_MS;
  return isLater ? undefined : Math.max(note.from, Math.min(claimedAt, at, note.until));
}

const wasAlive = ({ from, until = Infinity }: Outsider, at: number): boolean =>
  from - FILE_CLOCK_MS <= at && at <= until;

function writerOf(source: SessionSource, change: SessionChange, note: ShieldNote): "inside" | "outside" | "unknown" {
  const [agent, at] = [agentOf(source, note), timeWithin(note, source, change)!];
  // An editor's processes cannot be told for an agent's.
  if (!agent?.launcher) return "unknown";
  const alive = note.outsiders.filter(
    (one) => one.agent === agent.name && one.place !== "another shield" && wasAlive(one, at),
  );
  const outside = alive.filter(({ place }) => place === "outside");
  if (outside.some((one) => hasNamed(one, source))) return "outside";

  // A process that names no session accounts for one, in its own folder.
  const nameless = outside.filter((one) => one.names.length === 0 && worksWhereItBegan(one, source, agent));
  const isRival = (other: Changed): boolean =>
    other.source.key !== source.key &&
    !isAccounted(other.source, other.change) &&
    !note.outsiders.some((one) => hasNamed(one, other.source)) &&
    nameless.some(
      (one) =>
        wasAlive(one, timeWithin(note, other.source, other.change)!) && worksWhereItBegan(one, other.source, agent),
    );
  if (nameless.length > 0 && changedWhileUp(note, agent).filter(isRival).length < nameless.length) return "outside";

  const mayHaveMore = ({ place, names }: Outsider): boolean =>
    place === "unknown" || names.length === 0 || !agent.launcher?.writtenBy;
  // An agent packs its old logs by itself, so a packed one may be an honest session of long ago.
  return alive.some(mayHaveMore) || agent.launcher.alsoInEditor || isPacked(source.name) || !note.wasWatched(at)
    ? "unknown"
    : "inside";
}

/** This agent's sessions that last changed while the shield was up. */
function changedWhileUp(note: ShieldNote, local: LocalAgent): Changed[] {
  const agent = asNoted(local, note);
  const { logs, stored } = sessionFiles(agent, {});
  const isNew = (path: string): boolean =>
    (ifThere(() => statSync(path, { throwIfNoEntry: false })?.ctimeMs) ?? 0) >= note.from;
  const [newLogs, journal] = [logs.filter(isNew), storeFor(agent)?.journal];
  const mains = mainLogs(agent, {}, logs, newLogs);
  // A sub-agent's log is known by its main log. As a rule that has changed too, so the others need not be read.
  for (const log of mains) subAgentLogs(log);
  if (newLogs.some((log) => !mains.includes(log) && !ownerOf(log)))
    for (const log of mainLogs(agent, {}, logs)) subAgentLogs(log);
  // A document's sub-agents are files beside it.
  const files = journal
    ? stored.filter((file) => isNew(file) || isNew(file + journal))
    : stored.some(isNew)
      ? stored
      : [];
  const sources = [...newLogs.map((log) => new LogFiles(ownerOf(log) ?? log)), ...sessionsIn(files, agent)];
  return [...new Map(sources.map((source) => [source.key, source])).values()].flatMap((source) => {
    const change = ifThere(() => source.lastChange());
    return change && timeWithin(note, source, change) !== undefined ? { source, change } : [];
  });
}

/** The sessions that changed while the shield was up, and that no run has read since. */
export const unaccountedIn = (note: ShieldNote): Changed[] =>
  LOCAL_AGENTS.flatMap((agent) => changedWhileUp(note, agent)).filter(
    ({ source, change }) => !isAccounted(source, change),
  );

/** Keeps the verdicts on these changes, which a later change or the note's closing would otherwise take with it. */
export function markAll(changed: Changed[], note: ShieldNote): void {
  const strays = changed.map(({ source, change }) => strayIn(source, change, note));
  for (const [index, { source, change }] of changed.entries()) {
    if (strays[index]) markStray(source, strays[index]);
    else if (note.until < Infinity) markAccounted(source, change);
  }
}
