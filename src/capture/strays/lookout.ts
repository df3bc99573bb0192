// Keeps a shield's note: looks for agents outside it a few times a second, and closes the note once it is empty.
import { spawn } from "node:child_process";
import { uptime } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { reasonOf } from "../../lib/errors.ts";
import { tryLock } from "../../lib/files/lock.ts";
import type { Warn } from "../../seal/seal.ts";
import { homePaths, makePrivateFolder } from "../../store/folders.ts";
import { ifThere } from "../process/processes.ts";
import { LOCAL_AGENTS, rootsOf, sessionFiles } from "../sessions/places.ts";
import { sessionsIn } from "../sessions/stores.ts";
import { occupantsOf } from "../shield/occupants.ts";
import { markAll, unaccountedIn } from "./judge.ts";
import { type NoteEntry, openNotes, ShieldNote } from "./notes.ts";
import { outsiderNews } from "./outsiders.ts";

/** The gap between looks: this multiple of the processor time that the last one took, within these bounds. */
const LOOK_SHARE = 50;
const [MIN_GAP_MS, MAX_GAP_MS] = [100, 1000];
/** In a longer gap than this, an agent may have come and gone. */
const BLIND_MS = 2000;
/** By then a person may suspend the recorder and start another agent, so the keeper should be up. */
const WAKE_KEEPER_MS = 10_000;

function look(note: ShieldNote): void {
  const [before, at] = [note.lookedAt, Date.now()];
  const news = outsiderNews(note);
  const entries: NoteEntry[] = news.map((outsider) => ({ outsider }));
  note.add(at - before > BLIND_MS ? [...entries, { blind: [before, at] }] : entries, at);
  // An agent that has just started may resume a session, and so cover what was done to it from inside.
  if (before > note.from + 1 && news.some(({ from }) => from === before) && note.until === Infinity)
    markAll(
      unaccountedIn(note).filter(({ change }) => change.at < before),
      note,
    );
}

/** The recorder and the keeper both call this, and either stands in for the other. Gives the wait until the next. */
export function lookIfDue(note: ShieldNote, gap: number): number {
  if (!note.refresh() || Math.abs(Date.now() - note.lookedAt) < 0.9 * gap) return gap;
  const started = process.cpuUsage();
  // A look that fails leaves a blind time, in which nothing is taken for certain.
  ifThere(() => look(note));
  const { user, system } = process.cpuUsage(started);
  return Math.max(MIN_GAP_MS, Math.min(MAX_GAP_MS, ((user + system) / 1000) * LOOK_SHARE));
}

/** For the holder of the shield's lock, once nothing is left inside. */
function close(note: ShieldNote): void {
  if (!note.refresh()) return;
  const bootedAt = Date.now() - 1000 * uptime();
  note.until = note.lookedAt < bootedAt ? bootedAt : Date.now();
  const changed = unaccountedIn(note);
  if (changed.length > 0) look(note);
  markAll(changed, note);
  note.close();
}

/** Closes a note if its recorder has let go of it and nothing is left inside. */
export async function closeIfVacant(note: ShieldNote): Promise<void> {
  const held = await tryLock(join(makePrivateFolder(homePaths().inside), note.runId));
  try {
    if (held && occupantsOf(note.runId).length === 0) close(note);
  } finally {
    held?.release();
  }
}

const triedAt = new WeakMap<ShieldNote, number>();

/** For those whose recorder and keeper were both killed, as by a reboot. */
export async function closeAbandonedNotes(): Promise<void> {
  for (const note of openNotes()) {
    if (Date.now() - Math.max(note.lookedAt, triedAt.get(note) ?? 0) < BLIND_MS) continue;
    triedAt.set(note, Date.now());
    // One that stays open makes more sessions doubtful, and lets none pass.
    await closeIfVacant(note).catch(() => {});
  }
}

/** The recorder's side. It holds the lock of the shield's stand-in throughout. */
export class Lookout {
  readonly #note: ShieldNote;
  readonly #keeper: ReturnType<typeof standByKeeper>;
  readonly #stopped = new AbortController();

  /** Call before anything enters the shield. */
  constructor(runId: string, env: NodeJS.ProcessEnv) {
    const from = Date.now();
    const roots = Object.fromEntries(LOCAL_AGENTS.map((agent) => [agent.name, rootsOf(agent, env)]));
    const stored = LOCAL_AGENTS.filter(({ folders }) => folders.store === "database")
      .flatMap((agent) => sessionsIn(sessionFiles(agent, env).stored, agent))
      .map((source) => source.lastChange()?.stamp ?? source.key);
    this.#note = ShieldNote.create({ runId, from, roots, stored });
    this.#keeper = standByKeeper(runId);
    this.#keepLooking().catch(() => {});
  }

  async #keepLooking(): Promise<void> {
    for (let gap = 0; ; await sleep(gap, undefined, { ref: false, signal: this.#stopped.signal })) {
      gap = lookIfDue(this.#note, gap);
      if (Date.now() - this.#note.from > WAKE_KEEPER_MS) this.#keeper.wake();
    }
  }

  /** If processes are left inside, the keeper goes on for as long as they do. */
  stop(isVacant: boolean, warn: Warn): void {
    this.#stopped.abort();
    try {
      if (isVacant) close(this.#note);
    } catch (error) {
      warn(`the shield's note stays open, so later sessions may be in doubt (${reasonOf(error)})`);
    }
    if (this.#note.refresh()) this.#keeper.wake();
    else this.#keeper.dismiss();
  }

  /** For a shield that could not be raised. */
  discard(): void {
    this.#stopped.abort();
    this.#note.discard();
    this.#keeper.dismiss();
  }
}

/**
 * A shell that waits on a pipe, and costs next to nothing. It becomes the keeper when the pipe closes, as it also does
 * when the recorder is killed. The agent can send it SIGUSR1, so the inspector's address is kept off the network.
 */
function standByKeeper(runId: string): Record<"wake" | "dismiss", () => void> {
  const program = fileURLToPath(new URL("./keeper.js", import.meta.url));
  const command = [process.execPath, "--inspect-publish-uid=stderr", program, runId];
  const shell = spawn("/bin/sh", ["-c", 'read _; exec "$@"', "sh", ...command], {
    cwd: "/",
    env: { RUNPROOF_HOME: dirname(homePaths().state) },
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  shell.on("error", () => {}).unref();
  return {
    wake: () => shell.stdin?.destroy(),
    dismiss() {
      shell.kill("SIGKILL");
      shell.stdin?.destroy();
    },
  };
}
