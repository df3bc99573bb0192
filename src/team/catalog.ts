// What is known of the local agents' sessions, for one repository. With it, a log that has not changed costs one stat.
import { type Stats, statSync } from "node:fs";
import { sha256 } from "#platform";
import { UnknownFormatError } from "../capture/logs/log-reader.ts";
import { ifThere } from "../capture/process/processes.ts";
import { LogFiles } from "../capture/sessions/log-files.ts";
import {
  headOf,
  isMainLog,
  LOCAL_AGENTS,
  type LocalAgent,
  mainLogs,
  recallParent,
  sessionFiles,
  subAgentLogs,
} from "../capture/sessions/places.ts";
import type { SessionSource } from "../capture/sessions/source.ts";
import { sessionsIn, storeFor } from "../capture/sessions/stores.ts";
import { stampOf } from "../lib/files/stamp.ts";
import { readCache, writeCache } from "../store/cache/files.ts";

/** A sub-agent's log is looked for among the sessions that were written this near to it. */
const NEAR_MS = 86_400_000;
const SAVE_MS = 2000;

export interface KnownSession {
  /** Absent where it is the path of its file. */
  name?: string;
  id?: string;
  cwd?: string;
  /** Whether it is tied to the repository by more than its folder. */
  tied?: boolean;
  /** For each of its files, how many bytes have been searched for the repository's name. */
  searched?: number[];
  size: number;
  writtenAt: number;
  /** The proofs that hold all of it, or why none can. Both go when it changes. */
  proofs?: string[];
  fault?: string;
}

interface KnownFile {
  path: string;
  stamp: number | null;
  sessions: KnownSession[];
  /** For a sub-agent's log: its parent's id, and its session's main log. */
  parentId?: string;
  owner?: string;
}

export interface ListedSession {
  agent: LocalAgent;
  name: string;
  known: KnownSession;
  source(): SessionSource | undefined;
}

/** A session whose calls are in no proof, and so cannot be credited. `writtenAt` is in Unix milliseconds. */
export type UnreadLog = { log: string; reason: string; writtenAt: number };

const statOf = (path: string): Stats | undefined => ifThere(() => statSync(path));

export class Catalog {
  readonly #name: string;
  readonly #before: Map<string, KnownFile>;
  readonly #files: KnownFile[] = [];
  #isDirty = false;
  #savedAt = performance.now();

  /** `repository` is its `.git` folder. */
  constructor(repository: string) {
    this.#name = `logs-${sha256(repository).slice(0, 16)}`;
    const files: KnownFile[] = JSON.parse(readCache(this.#name)?.toString() ?? "[]");
    this.#before = new Map(files.map((file) => [file.path, file]));
  }

  /** Every local session. What the caller adds to `known` is kept by `save`. */
  list(): ListedSession[] {
    return LOCAL_AGENTS.flatMap((agent) => {
      const { logs, stored } = sessionFiles(agent, process.env);
      return [...this.#listLogs(agent, logs), ...this.#listStored(agent, stored)];
    });
  }

  /** A file of an agent that is not read, as one session. */
  plainFile(path: string): KnownSession {
    const changed = new Set<KnownFile>();
    const file = this.#stamp(path, changed);
    if (changed.size > 0) {
      const { size = 0, mtimeMs: writtenAt = 0 } = statOf(path) ?? {};
      file.sessions = [{ tied: file.sessions[0]?.tied || undefined, size, writtenAt }];
    }
    return file.sessions[0]!;
  }

  /** Says that more is known of a session. Long work is saved as it goes, since the hook has a time limit. */
  touch(): void {
    this.#isDirty = true;
    if (performance.now() - this.#savedAt > SAVE_MS) this.save();
  }

  save(): void {
    if (!this.#isDirty && this.#files.length === this.#before.size) return;
    writeCache(this.#name, Buffer.from(JSON.stringify(this.#files)));
    this.#savedAt = performance.now();
  }

  /** Adds the file to `changed`, if it has. */
  #stamp(path: string, changed: Set<KnownFile>, journal?: string): KnownFile {
    const [stats, beside] = [statOf(path), journal && statOf(path + journal)];
    const stamp = stats ? stampOf(stats) + (beside ? stampOf(beside) : 0) : Number.NaN;
    const file = this.#before.get(path) ?? { path, stamp: null, sessions: [] };
    if (file.stamp !== stamp) {
      changed.add(file);
      this.#isDirty = true;
    }
    file.stamp = stamp;
    this.#files.push(file);
    return file;
  }

  #listLogs(agent: LocalAgent, logs: string[]): ListedSession[] {
    const changed = new Set<KnownFile>();
    const files = new Map(logs.map((path) => [path, this.#stamp(path, changed)]));
    if (changed.size > 0 && !agent.folders.subAgents?.own) {
      for (const file of files.values()) if (!changed.has(file)) recallParent(file.path, file.parentId);
    }
    this.#findOwners(agent, files, changed);
    return [...files.values()].flatMap((file) =>
      file.sessions.map((known) => {
        const source = () => new LogFiles(file.path);
        return { agent, name: file.path, known, source };
      }),
    );
  }

  /** Sorts the changed logs into sessions' and sub-agents'. A session changes with each of its sub-agents. */
  #findOwners(agent: LocalAgent, files: Map<string, KnownFile>, changed: Set<KnownFile>): void {
    const claim = (main: KnownFile): void => {
      for (const own of subAgentLogs(main.path).map((path) => files.get(path))) if (own) own.owner = main.path;
    };
    const renew = (main: KnownFile): void => {
      const { id, cwd } = headOf(main.path);
      const [old] = main.sessions;
      const { size = 0, writtenAt = 0 } = ifThere(() => new LogFiles(main.path).stat()) ?? {};
      // What was found holds until the log names its folder, or is cut.
      const kept = old && size >= old.size && (cwd ?? old.cwd) === old.cwd ? old : undefined;
      const tied = kept?.tied || undefined;
      main.sessions = [{ id, cwd: cwd ?? kept?.cwd, tied, searched: kept?.searched, size, writtenAt }];
    };
    const others: KnownFile[] = [];
    for (const file of [...changed]) {
      file.parentId = headOf(file.path).parentId;
      if (isMainLog(agent, file.path) === false) others.push(file);
      else {
        renew(file);
        claim(file);
      }
    }
    const tried = new Set(changed);
    for (const other of others.filter(({ owner }) => !files.has(owner!))) {
      const writtenAt = statOf(other.path)?.mtimeMs ?? 0;
      for (const main of files.values()) {
        const [known] = main.sessions;
        if (tried.has(main) || !known || (known.id !== other.parentId && known.writtenAt < writtenAt - NEAR_MS))
          continue;
        tried.add(main);
        claim(main);
      }
    }
    for (const other of others) other.sessions = [];
    const strays = others.filter(({ owner }) => !files.has(owner!)).map(({ path }) => path);
    const mains = strays.length > 0 ? mainLogs(agent, process.env, [...files.keys()], strays) : [];
    for (const path of new Set([...mains, ...others.map(({ owner }) => owner!)])) {
      if (files.has(path)) renew(files.get(path)!);
    }
  }

  /** One file can hold thousands of sessions, of which a change concerns one. */
  #listStored(agent: LocalAgent, stored: string[]): ListedSession[] {
    const changed = new Set<KnownFile>();
    const files = stored.map((path) => this.#stamp(path, changed, storeFor(agent)?.journal));
    // A sub-agent's document lies beside its session's.
    const folderOf = ({ path }: KnownFile): string => path.replace(/[^/\\]*$/, "");
    const folders = new Set([...changed].map(folderOf));
    return files.flatMap((file) => {
      let sources: Map<string, ReturnType<typeof sessionsIn>[number]> | undefined;
      const open = () => (sources ??= new Map(sessionsIn([file.path], agent).map((one) => [one.name, one])));
      const old = new Map(file.sessions.map((known) => [known.name, known]));
      if (folders.has(folderOf(file))) {
        file.sessions = [...open().values()].map((source) => {
          const { size = 0, writtenAt = 0 } = source.stat() ?? {};
          const known = old.get(source.name);
          // The fault may pass while the file stays as it is.
          if (source.fault && !(source.fault instanceof UnknownFormatError)) file.stamp = null;
          if (!source.fault && known?.size === size && known.writtenAt === writtenAt) return known;
          const { id, cwd } = source.facts();
          return {
            name: source.name,
            id,
            cwd,
            tied: (cwd === known?.cwd && known?.tied) || undefined,
            size,
            writtenAt,
          };
        });
      }
      return file.sessions.map((known) => {
        const name = known.name!;
        return { agent, name, known, source: () => open().get(name) };
      });
    });
  }
}
