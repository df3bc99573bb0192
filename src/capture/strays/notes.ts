// The kernel does not say who wrote a file. So each shield has a note of when it was up, and of the agents that ran
// outside it meanwhile. The note is open for as long as anything lives inside, and then shrinks to one line.
import {
  appendFileSync,
  closeSync,
  constants,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { PRIVATE } from "../../lib/files/write.ts";
import { homePaths, makePrivateFolder } from "../../store/folders.ts";
import { ifThere } from "../process/processes.ts";

/** All times here are Unix milliseconds. */
export type ShieldSpan = { runId: string; from: number; until: number };

/** A process of an agent that logs where this shield's agents do, and that is not in this shield. */
export interface Outsider {
  pid: number;
  agent: string;
  /** Other namespaces than the recorder's may be a container's, or may have been made inside. */
  place: "outside" | "unknown" | "another shield";
  folders: string[];
  /** The sessions that it has shown to be its own. */
  names: string[];
  /** The look before the first that saw it, and the first that no longer did. */
  from: number;
  until?: number;
}

interface Opening extends Omit<ShieldSpan, "until"> {
  /** By each agent's name, where it logs. */
  roots: Record<string, string[]>;
  /** The stamps of the sessions in databases, which have no time of their own but the one that they claim. */
  stored: string[];
}

/** `blind` is a time in which nobody looked. */
export type NoteEntry = { outsider?: Outsider; blind?: [from: number, until: number] };

const SUFFIX = ".open";
/** About a thousand shields. The older half goes when there are twice as many. */
const PAST_BYTES = 100_000;

const notesFolder = (): string => join(homePaths().state, "shields");
const pastPath = (): string => join(notesFolder(), "past.jsonl");

/** Several processes may append to such a file, and a crash may cut its last line. */
export const linesIn = <T>(path: string): T[] =>
  (ifThere(() => readFileSync(path, "utf8")) ?? "")
    .split("\n")
    .flatMap((line) => (line && ifThere(() => JSON.parse(line))) || []);

export const asLines = (entries: object[]): string => entries.map((entry) => `${JSON.stringify(entry)}\n`).join("");

export function replaceFile(path: string, text: string): void {
  writeFileSync(`${path}.${process.pid}`, text, { mode: PRIVATE });
  renameSync(`${path}.${process.pid}`, path);
}

export class ShieldNote implements ShieldSpan {
  readonly runId: string;
  readonly from: number;
  until = Infinity;
  readonly roots: Opening["roots"];
  readonly stored: Set<string>;
  outsiders: Outsider[] = [];
  /** When the processes were last looked at. It is the file's time, so that a note does not grow while nothing happens. */
  lookedAt = 0;
  #blind: NonNullable<NoteEntry["blind"]>[] = [];
  #size = 0;
  readonly #path: string;

  static create(opening: Opening): ShieldNote {
    const path = join(makePrivateFolder(notesFolder()), opening.runId + SUFFIX);
    replaceFile(path, asLines([opening]));
    const note = new ShieldNote(path, opening);
    note.add([], opening.from);
    return note;
  }

  static open(runId: string): ShieldNote | undefined {
    const path = join(notesFolder(), runId + SUFFIX);
    const [opening] = linesIn<Opening>(path);
    return opening?.runId === runId ? new ShieldNote(path, opening) : undefined;
  }

  private constructor(path: string, { runId, from, roots, stored }: Opening) {
    this.#path = path;
    this.runId = runId;
    this.from = from;
    this.roots = roots;
    this.stored = new Set(stored);
  }

  /** Learns what others have added. False once the note is closed. */
  refresh(): boolean {
    const stats = ifThere(() => statSync(this.#path));
    if (!stats) return false;
    this.lookedAt = stats.mtimeMs;
    if (stats.size === this.#size) return true;
    this.#size = stats.size;
    const entries = linesIn<NoteEntry>(this.#path);
    const outsiders = entries.flatMap(({ outsider }) => outsider ?? []);
    this.outsiders = [...new Map(outsiders.map((one) => [`${one.pid} ${one.from}`, one])).values()];
    this.#blind = entries.flatMap(({ blind }) => (blind ? [blind] : []));
    return true;
  }

  /** What a look that began at this time has found. */
  add(entries: NoteEntry[], lookedAt: number): void {
    if (entries.length > 0) {
      // Without O_CREAT, since another process may have just closed the note.
      const fd = openSync(this.#path, constants.O_WRONLY | constants.O_APPEND);
      try {
        writeFileSync(fd, asLines(entries));
      } finally {
        closeSync(fd);
      }
    }
    utimesSync(this.#path, lookedAt / 1000, lookedAt / 1000);
    this.refresh();
  }

  /** Whether an agent that ran outside at this time would have been seen. */
  wasWatched(at: number): boolean {
    return at <= this.lookedAt + 1 && !this.#blind.some(([from, until]) => from <= at && at <= until);
  }

  close(): void {
    const { runId, from, until } = this;
    appendFileSync(pastPath(), asLines([{ runId, from, until }]), { mode: PRIVATE });
    this.discard();
    if (statSync(pastPath()).size < 2 * PAST_BYTES) return;
    const spans = pastSpans();
    replaceFile(pastPath(), asLines(spans.slice(spans.length / 2)));
  }

  discard(): void {
    rmSync(this.#path, { force: true });
  }
}

let opened = new Map<string, ShieldNote | undefined>();

export function openNotes(): ShieldNote[] {
  const names = (ifThere(() => readdirSync(notesFolder())) ?? []).filter((name) => name.endsWith(SUFFIX));
  const runIds = names.map((name) => name.slice(0, -SUFFIX.length));
  opened = new Map(runIds.map((runId) => [runId, opened.get(runId) ?? ShieldNote.open(runId)]));
  return [...opened.values()].flatMap((note) => (note?.refresh() ? note : []));
}

let past = { stamp: "", spans: [] as ShieldSpan[] };

/** Ask after `openNotes`: a note that closes in between is then in both, and never in neither. */
export function pastSpans(): ShieldSpan[] {
  const stats = ifThere(() => statSync(pastPath(), { throwIfNoEntry: false }));
  const stamp = stats ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : "";
  if (stamp !== past.stamp) past = { stamp, spans: linesIn(pastPath()) };
  return past.spans;
}
