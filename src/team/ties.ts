// Whether a session that did not begin in a repository, or does not say where it began, has worked on it all the same.
import { existsSync } from "node:fs";
import { basename, dirname } from "node:path";
import { sha256 } from "#platform";
import { SessionEvents } from "../capture/logs/session-events.ts";
import { WRITE_AHEAD_LOG } from "../capture/sessions/database-file.ts";
import { isPacked } from "../capture/sessions/growing-file.ts";
import { LogFiles } from "../capture/sessions/log-files.ts";
import { projectInPath, subAgentLogs } from "../capture/sessions/places.ts";
import type { SessionSource } from "../capture/sessions/source.ts";
import { bytesOf } from "../git/process.ts";
import { unpacked } from "../lib/files/zstd.ts";
import { canonicalText } from "../lib/json/canonical.ts";
import { resolveFrom, rootOf } from "../review/gate/folders.ts";
import type { KnownSession } from "./catalog.ts";
import { readForeign } from "./foreign-files.ts";
import type { Worktrees } from "./places.ts";

/** A path may begin this many bytes before the repository's name. */
const PATH_BYTES = 1024;
/** What may come before a path in JSON that holds a command. A path with a space in it is tried from its quote. */
const BEFORE_PATH = [/\\[nt]|[\s"'`=(<>;,]/, /["']/];

const slugOf = (path: string): string => `${path}/`.replace(/[^a-z\d]+/gi, "-").replace(/^-/, "");

export class Ties {
  readonly #worktrees: Worktrees;
  readonly #names: Buffer[];

  constructor(worktrees: Worktrees) {
    this.#worktrees = worktrees;
    this.#names = [...new Set(worktrees.spellings.map((top) => basename(top)))]
      .filter(Boolean)
      .map((name) => Buffer.from(name));
  }

  /** Sets `tied`, and `cwd` if the log names it only further on. */
  async examine(source: SessionSource, known: KnownSession): Promise<void> {
    const [isMentioned, searched] = (await this.#search(source, known).catch(() => undefined)) ?? [];
    await this.#decide(source, known, isMentioned);
    // Only now, since the catalog may be saved at any time.
    known.searched = searched;
  }

  async #decide(source: SessionSource, known: KnownSession, isMentioned: boolean | undefined): Promise<void> {
    if (known.cwd !== undefined && isMentioned === false) {
      known.tied = false;
      return;
    }
    const calls = await this.#readCalls(source, known);
    known.cwd ??= calls.cwd;
    if (known.cwd !== undefined) known.tied = calls.nameIt ?? isMentioned ?? false;
    else if (calls.nameIt || isMentioned) known.tied = true;
    else known.tied = this.#beganHere(source.name) ?? (calls.nameIt === false || (await this.#mayBeHere(source)));
  }

  /** For a file that cannot be read as a session. One that cannot be read at all may be anyone's. */
  async #mayBeHere({ name }: SessionSource): Promise<boolean> {
    for (const file of [name, ...[name + WRITE_AHEAD_LOG].filter((journal) => existsSync(journal))])
      if (await holdsAny(file, this.#worktrees.spellings).catch(() => true)) return true;
    return false;
  }

  /** A quick search of the bytes that are new. Undefined for a session that is not kept in log files. */
  async #search(source: SessionSource, known: KnownSession): Promise<[found: boolean, sizes: number[]] | undefined> {
    if (!(source instanceof LogFiles)) return undefined;
    const files = [source.name, ...subAgentLogs(source.name)];
    const earlier = known.searched?.length === files.length ? known.searched : [];
    const searched: number[] = [];
    let isMentioned = false;
    for (const [at, file] of files.entries()) {
      let bytes = isPacked(file) ? 0 : Math.max(0, (earlier[at] ?? 0) - PATH_BYTES);
      const start = bytes;
      let text = Buffer.alloc(0);
      for await (const chunk of unpacked(readForeign(file, start), file)) {
        text = Buffer.concat([text.subarray(-PATH_BYTES), chunk]);
        isMentioned ||= this.#isNamedIn(text, known.cwd);
        bytes += chunk.length;
      }
      searched.push(bytes);
    }
    return [isMentioned, searched];
  }

  /** An output or a reply that names the repository shows no work on it. Neither is known of a log that cannot be read. */
  async #readCalls(source: SessionSource, known: KnownSession): Promise<{ cwd?: string; nameIt?: boolean }> {
    let nameIt = false;
    const events = new SessionEvents({
      event: (event) => {
        if (nameIt || event.type !== "tool_called") return;
        nameIt = this.#isNamedIn(Buffer.from(canonicalText(event.input ?? null)), known.cwd);
      },
    });
    try {
      const reader = source.open(events, { onChange() {} });
      await reader.read("whole", { last: true });
      return reader.end().source ? { cwd: reader.main.facts.cwd, nameIt } : {};
    } catch {
      // If it may be this repository's, sealing it will say what is wrong.
      return {};
    }
  }

  /** Whether some JSON text has a path that leads into a worktree. */
  #isNamedIn(text: Buffer, cwd: string | undefined): boolean {
    for (const name of this.#names) {
      for (let at = text.indexOf(name); at >= 0; at = text.indexOf(name, at + name.length)) {
        const end = at + name.length;
        if (!/[/\\]/.test(text.toString("latin1", at - 1, at)) || /[\w.-]/.test(text.toString("latin1", end, end + 1)))
          continue;
        const line = text.toString("utf8", Math.max(0, at - PATH_BYTES), end).replaceAll("\\\\", "/");
        const paths = BEFORE_PATH.map((mark) => line.split(mark).at(-1)!);
        if (paths.some((path) => this.#worktrees.has(resolveFrom(rootOf(cwd), this.#withHome(path))))) return true;
      }
    }
    return false;
  }

  #withHome(path: string): string {
    return path.replace(/^(~|\$HOME|\$\{HOME\})(?=\/)/, () => process.env.HOME ?? "~").replace(/^file:\/\//, "");
  }

  /** Many agents name a log's folder after the project: by its path, its name or its hash. Undefined for the others. */
  #beganHere(log: string): boolean | undefined {
    const project = projectInPath(log) ?? /^-.*/.exec(basename(dirname(log)))?.[0];
    if (project === undefined) return undefined;
    const slug = slugOf(project);
    return this.#worktrees.spellings.some(
      (top) =>
        slug.startsWith(slugOf(top)) ||
        slugOf(top).startsWith(slug) ||
        slug.replace(/(-\d+)?-$/, "-") === slugOf(basename(top)).toLowerCase() ||
        project === sha256(top),
    );
  }
}

/** For a file whose format is not known: whether the path of one of these folders is in its bytes. */
export async function holdsAny(file: string, folders: string[]): Promise<boolean> {
  let text = "";
  for await (const chunk of readForeign(file)) {
    text = text.slice(-PATH_BYTES) + Buffer.from(chunk).toString("latin1");
    for (const folder of folders.map(bytesOf)) {
      // In a database, the next column follows at once, and it is often a date.
      const rests = text.split(folder).slice(1);
      if (rests.some((rest) => !/^[a-z_.-]/i.test(rest))) return true;
    }
  }
  return false;
}
