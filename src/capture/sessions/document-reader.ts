import type { Stats } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { sha256 } from "#platform";
import { timeOf } from "../../agents/fields.ts";
import type { LogDigest } from "../../format/events.ts";
import { toTime } from "../../format/time.ts";
import type { Json } from "../../lib/json/json.ts";
import { UnknownFormatError } from "../logs/log-reader.ts";
import type { OpenLog, SessionEvents } from "../logs/session-events.ts";
import { describe, digestsOf, lineOf, readDocument, type SessionDocument } from "./document-file.ts";
import type { ReadingOptions, SessionReader } from "./source.ts";

/** When a file had last `changed`, and how many of its messages were read, or else up to what time. */
type DocumentMark = { changed: number } & ({ messages: number; sha256?: string } | { until: number });

export type DocumentMarks = Record<string, DocumentMark>;

interface DocumentLayout {
  main: string;
  files(): Map<string, Stats>;
  cwd(): string | undefined;
  spawningTools: string[];
}

/** `digests` has one for each message that has been read. `file` is the document as it was last read. */
type FollowedDocument = { log: OpenLog; digests: string[]; changed?: number; file?: Omit<LogDigest, "format"> };

type DueMessage = { log: OpenLog; message: Json; time: number; earlier: boolean };

/** How long an agent may take to write a document again. */
const REWRITE_MS = 250;

/** Reads the messages that a session's documents gain. Only a change to a message already read counts as a change. */
export class DocumentReader implements SessionReader<DocumentMarks> {
  firstTime: string | undefined;
  readonly #layout: DocumentLayout;
  readonly #events: SessionEvents;
  readonly #options: ReadingOptions<DocumentMarks>;
  readonly #followed = new Map<string, FollowedDocument>();
  readonly #marks: DocumentMarks;

  constructor(layout: DocumentLayout, events: SessionEvents, options: ReadingOptions<DocumentMarks>) {
    this.#layout = layout;
    this.#events = events;
    this.#options = options;
    this.#marks = { ...options.cursor };
    this.#followed.set(layout.main, { log: events.open(), digests: [] });
  }

  get main(): OpenLog {
    return this.#followed.get(this.#layout.main)!.log;
  }

  async read(_until: "whole" | "end", { last = false } = {}): Promise<boolean> {
    const files = this.#layout.files();
    const due: DueMessage[][] = [];
    for (const [path, { ctimeMs }] of files) {
      if (!last && this.#followed.get(path)?.changed === ctimeMs) continue;
      const document =
        readDocument(path) ?? (last ? await sleep(REWRITE_MS).then(() => readDocument(path)) : undefined);
      if (document) due.push(await this.#take(path, document, ctimeMs));
      else if (last) this.#noteDamage(path, ctimeMs);
    }
    for (const [path, { file }] of last ? this.#followed : []) {
      if (file && !files.has(path)) this.#options.onChange(path, "removed");
    }

    const messages = due.flat().sort((a, b) => Number(b.earlier) - Number(a.earlier) || a.time - b.time);
    for (const { log, message, time, earlier } of messages) {
      if (this.#options.turn && !earlier) await this.#options.turn.wait(toTime(time));
      this.firstTime ??= timeOf(message.get("ts"));
      this.#events.catchingUp = earlier;
      log.reader.push(lineOf(message));
    }
    this.#events.catchingUp = false;
    return messages.length > 0;
  }

  end(): ReturnType<SessionReader<DocumentMarks>["end"]> {
    const [source, ...others] = [...this.#followed.values()].map(({ log, file }) => {
      const format = log.reader.end()?.format;
      return format === undefined || !file ? undefined : { format, ...file };
    });
    return { source, sources: [source, ...others].filter((one) => one !== undefined), cursor: this.#marks };
  }

  #noteDamage(path: string, changed: number): void {
    if (!this.main.reader.format) throw new UnknownFormatError(path, "is not a whole JSON document of at most 128 MiB");
    this.#marks[path] = { messages: 0, ...this.#marks[path], changed };
    this.#options.onChange(path, "cut");
  }

  /** The messages of this document that have not been pushed yet. */
  async #take(path: string, document: SessionDocument, changed: number): Promise<DueMessage[]> {
    const { bytes, head, messages } = document;
    const followed = this.#followed.get(path) ?? this.#adopt(path, document);
    const digests = followed ? digestsOf(messages) : [];
    this.#marks[path] = { changed, messages: digests.length, sha256: digests.at(-1) };
    if (!followed) return [];

    const { log } = followed;
    const isMain = log === this.main;
    const earlier = followed.file ? 0 : this.#countEarlier(path, messages, digests);
    if (!followed.file && head) log.reader.push(lineOf(head));
    if (isMain) log.facts.cwd ??= this.#layout.cwd();
    if (isMain) for await (const _ of this.#options.through?.(once(bytes)) ?? []);

    const differs = followed.digests.findIndex((digest, index) => digest !== digests[index]);
    if (differs >= 0) this.#options.onChange(path, differs < digests.length ? "rewritten" : "cut");
    const from = differs >= 0 ? differs : followed.digests.length;
    Object.assign(followed, { digests, changed, file: { bytes: bytes.length, sha256: sha256(bytes) } });

    // A document keeps its own order, whatever times it claims.
    let time = 0;
    return messages.slice(from).map((message, index) => {
      time = Math.max(time, message.get("ts").number() ?? 0);
      return { log, message, time, earlier: index < earlier };
    });
  }

  /** A document beside the main one is read only if it names this session as its parent. */
  #adopt(path: string, document: SessionDocument): FollowedDocument | undefined {
    const { parentId } = describe(document).facts;
    if (parentId === undefined || parentId !== this.main.facts.id) return undefined;
    const log = this.#events.open({ subAgent: true, spawningTools: this.#layout.spawningTools });
    return this.#followed.set(path, { log, digests: [] }).get(path);
  }

  /** How many of its first messages are in earlier proofs. */
  #countEarlier(path: string, messages: Json[], digests: string[]): number {
    const mark = this.#options.cursor?.[path];
    if (!mark) return 0;
    if ("until" in mark) return messages.findLastIndex((one) => (one.get("ts").number() ?? Infinity) < mark.until) + 1;
    if (digests[mark.messages - 1] === mark.sha256) return mark.messages;
    this.#options.onChange(path, "rewritten");
    return 0;
  }
}

async function* once(bytes: Uint8Array): AsyncGenerator<Uint8Array> {
  yield bytes;
}
