// What is known of the local agents' sessions, for one repository. With it, a log that has not changed costs one stat.
import { readFileSync, renameSync, type Stats, statSync, writeFileSync } from "node:fs";
import { sha256 } from "#platform";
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
import { temporaryBeside } from "../lib/files/write.ts";
import { cachePath } from "./cache-files.ts";

/** A sub-agent's log is looked for among the sessions that were written this near to it. */
const NEAR_MS = 86_400_000;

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
  hasChanged: boolean;
  source(): SessionSource | undefined;
}

const statOf = (path: string): Stats | undefined => ifThere(() => statSync(path, { throwIfNoEntry: false }));

export class Catalog {
  readonly #path: string;
  readonly #before: Map<string, KnownFile>;
  readonly #files: KnownFile[] = [];
  #isDirty = false;

  /** `repository` is its `.git` folder. */
  constructor(repository: string) {
    this.#path = cachePath(`logs-${sha256(repository).slice(0, 16)}`);
    const bytes = ifThere(() => readFileSync(this.#path)) ?? Buffer.alloc(0);
    const isWhole = bytes.toString("latin1", 0, 64) === sha256(bytes.subarray(64));
    const files: KnownFile[] = isWhole ? JSON.parse(bytes.toString("utf8", 64)) : [];
    this.#before = new Map(files.map((file) => [file.path, file]));
  }

  /** Every local session. What the caller adds to `known` is kept by `save`. */
  list(): ListedSession[] {
    return LOCAL_AGENTS.flatMap((agent) => {
      const { logs, stored } = sessionFiles(agent, process.env);
      return [...this.#listLogs(agent, logs), ...this.#listStored(agent, stored)];
    });
  }

  /** Says that something was added to a session whose files had not changed. */
  touch(): void {
    this.#isDirty = true;
  }

  /** Of two processes, the last one wins. Each knew only what was so when it stamped the files. */
  save(): void {
    if (!this.#isDirty && this.#files.length === this.#before.size) return;
    const [text, draft] = [JSON.stringify(this.#files), temporaryBeside(this.#path)];
    writeFileSync(draft, sha256(text) + text, { mode: 0o600 });
    renameSync(draft, this.#path);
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
        return { agent, name: file.path, known, hasChanged: changed.has(file), source };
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
      main.sessions = [{ id, cwd: cwd ?? old?.cwd, tied: old?.tied, searched: old?.searched, size, writtenAt }];
      changed.add(main);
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
          if (source.fault) file.stamp = null;
          else if (known?.size === size && known.writtenAt === writtenAt) return known;
          const { id, cwd } = source.facts();
          return { name: source.name, id, cwd, tied: source.fault ? undefined : known?.tied, size, writtenAt };
        });
      }
      return file.sessions.map((known) => {
        const name = known.name!;
        return { agent, name, known, hasChanged: old.get(name) !== known, source: () => open().get(name) };
      });
    });
  }
}
