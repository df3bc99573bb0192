// Which of this machine's proofs are due in another store. A proof is always stored here first, so that neither a
// recorder nor a push depends on a network. Each has a note, which moves from `waiting` to `sent`.
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { sha256 } from "#platform";
import { writeAtomically } from "../../lib/files/write.ts";
import type { Route } from "../bucket/route.ts";
import { homePaths, makePrivateFolder } from "../folders.ts";

/** A store that gets copies. A bucket has a `route`. */
export type Recipient = { location: string; route?: Route };

export interface Note {
  proof: string;
  /** The path that was asked for, in place of the proof's own name. */
  file?: string;
  /** Where it has been put. If it is waiting again, it has gained an anchor, or the store has lost it. */
  sentTo?: string;
}

type Tray = "waiting" | "sent";

const queuesFolder = (): string => join(homePaths().state, "queues");
const namesIn = (folder: string): string[] =>
  existsSync(folder) ? readdirSync(folder).filter((name) => !name.startsWith(".")) : [];

/** Undefined if another process has just taken it away. */
function readJson<T>(path: string): T | undefined {
  try {
    return JSON.parse(readFileSync(path, "utf8"));
  } catch (error) {
    if (existsSync(path)) throw new Error(`${path} is damaged`, { cause: error });
    return undefined;
  }
}

function writeJson(path: string, value: unknown): Promise<void> {
  makePrivateFolder(dirname(path));
  return writeAtomically(path, JSON.stringify(value));
}

export class Queue {
  readonly recipient: Recipient;
  readonly folder: string;

  static all(): Queue[] {
    const recipients = namesIn(queuesFolder()).map((name) => readJson<Recipient>(join(queuesFolder(), name, "to")));
    return recipients.flatMap((recipient) => (recipient ? new Queue(recipient) : []));
  }

  constructor(recipient: Recipient) {
    this.recipient = recipient;
    this.folder = join(queuesFolder(), sha256(`${recipient.route?.endpoint} ${recipient.location}`).slice(0, 16));
  }

  /** Keeps the recipient's settings, in place of those that it was last named with. */
  async open(): Promise<void> {
    const path = join(this.folder, "to");
    const isKept = existsSync(path) && readFileSync(path, "utf8") === JSON.stringify(this.recipient);
    if (!isKept) await writeJson(path, this.recipient);
  }

  /** Call it before the proof is stored, so that no kill leaves a proof without its note. None is added twice. */
  async add(note: Note): Promise<void> {
    await this.open();
    if (!existsSync(this.#pathOf("waiting", note)) && !existsSync(this.#pathOf("sent", note)))
      await writeJson(this.#pathOf("waiting", note), note);
  }

  notes(tray: Tray): Note[] {
    return namesIn(join(this.folder, tray)).flatMap((name) => readJson<Note>(join(this.folder, tray, name)) ?? []);
  }

  get waiting(): number {
    return namesIn(join(this.folder, "waiting")).length;
  }

  sentNote(proof: string): Note | undefined {
    return readJson(this.#pathOf("sent", { proof }));
  }

  async move(note: Note, to: Tray): Promise<void> {
    await writeJson(this.#pathOf(to, note), note);
    if (to === "sent") this.drop(note);
  }

  drop(note: Note): void {
    rmSync(this.#pathOf("waiting", note), { force: true });
  }

  ageOf(note: Note): number {
    return Date.now() - (statSync(this.#pathOf("waiting", note), { throwIfNoEntry: false })?.mtimeMs ?? Date.now());
  }

  /** Why the last try failed, for commands that make none of their own. */
  get fault(): string | undefined {
    return this.waiting > 0 ? readJson(join(this.folder, "fault")) : undefined;
  }

  async noteFault(fault: string | undefined): Promise<void> {
    if (fault === undefined) rmSync(join(this.folder, "fault"), { force: true });
    else await writeJson(join(this.folder, "fault"), fault);
  }

  #pathOf(tray: Tray, { proof }: Note): string {
    return join(this.folder, tray, sha256(proof).slice(0, 32));
  }
}

/** For a proof that has gained an anchor. */
export async function queueAgain(proof: string): Promise<void> {
  for (const queue of Queue.all()) {
    const note = queue.sentNote(proof);
    if (note) await queue.move(note, "waiting");
  }
}
