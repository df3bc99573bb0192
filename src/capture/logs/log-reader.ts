import { createSha256 } from "#platform";
import type { FormatReader, LogFormat, LogSink } from "../../agents/format.ts";
import { FORMAT_NAMES, FORMATS, formatNamed } from "../../agents/formats.ts";
import { AGENTS, LOOK_ALIKES } from "../../agents/index.ts";
import type { LogDigest } from "../../format/events.ts";
import { UsageError } from "../../lib/errors.ts";
import { ReadAhead } from "../../lib/files/read-ahead.ts";
import { canonical, inspect, type Value } from "../../lib/json/canonical.ts";
import { type Json, MAX_LINE_BYTES } from "../../lib/json/json.ts";
import { Lines } from "../../lib/json/lines.ts";
import { Records } from "./records.ts";

/** Input that has shown no known format by now never will. */
const MAX_UNRECOGNISED_LINES = 10_000;

/** The formats of particular programs, which a proof must not name on a guess. */
const OF_PROGRAMS = new Set(AGENTS.flatMap(({ formats = [], folders }) => (folders ? formats : [])));

/** After these, no agent is refused by name, and a guess gives way only to a format with the same reader. */
const OPENING_RECORDS = 200;
const REFUSING = [...AGENTS, ...LOOK_ALIKES].filter(({ unread }) => unread);

/** Ask for the `digest` only where one `read` gives the whole log. */
export const logReadAhead = (options?: { digest: boolean }): ReadAhead => new ReadAhead("scan-worker.js", options);

export interface LogListener extends LogSink {
  unreadable(text: Value): void;
}

const NO_KNOWN_FORMAT =
  "is in no known log format. A log is JSON in UTF-8 (not UTF-16, not gzip), " +
  `in one of these formats: ${FORMAT_NAMES.join(", ")}`;

/** Input that is no log stays so until it changes, unlike a full disk or a lost mount. */
export class UnknownFormatError extends UsageError {
  constructor(name = "the input", problem = NO_KNOWN_FORMAT) {
    super(`${name} ${problem}`);
  }
}

/** A database's pages hold lines of JSON, and its logins beside them. Read as a log, they would go into a proof. */
function refuseDatabase(start: Uint8Array): void {
  const magic = Buffer.from(start.subarray(0, 8)).toString("hex");
  // The database, its write-ahead log, and its rollback journal.
  if (!/^(53514c6974652066|377f068[23]|d9d505f920a163d7)/.test(magic)) return;
  throw new UnknownFormatError(
    undefined,
    "is a SQLite file, not a log. Give `runproof import` the database's own path",
  );
}

/** Reads one log from its bytes, however they arrive: recognises its format, and tells a listener what it holds. */
export class LogReader {
  /** The format so far. It can still change until a record has marked it. */
  format: LogFormat | undefined;
  /** Read the log's file through this, and a second core helps if it is large. */
  readonly ahead: ReadAhead;
  readonly #listener: LogListener;
  readonly #records: Records;
  readonly #lines: Lines;
  readonly #hash = createSha256();
  readonly #named: LogFormat | undefined;
  #bytes = 0;
  #reader: FormatReader | undefined;
  #marked = false;
  #asked = 0;
  /** Whether the reader has made anything of the log, and whether it has failed to understand a record. */
  #gained = false;
  #puzzled = false;
  #confirmed = false;
  #rival: LogFormat | undefined;
  /** Records and unreadable lines wait for a format, so that input which is no log at all leaves nothing behind. */
  readonly #held: ({ record: Json } | { text: Value })[] = [];

  /** A format's name rules out the others. */
  constructor(listener: LogListener, formatName?: string, ahead = logReadAhead()) {
    this.ahead = ahead;
    this.#listener = listener;
    this.#named = formatName === undefined ? undefined : formatNamed(formatName);
    this.#records = new Records(
      {
        record: (record) => this.#record(record),
        unreadable: (text) => this.#unreadable(text),
      },
      ahead,
    );
    this.#lines = new Lines(this.#records);
  }

  /** How many bytes have been read. */
  get bytes(): number {
    return this.#bytes;
  }

  push(chunk: Uint8Array): void {
    if (this.#bytes === 0) refuseDatabase(chunk);
    this.#bytes += chunk.length;
    if (!this.ahead.sha256) this.#hash.update(chunk);
    this.#lines.push(chunk);
  }

  /** Tells whatever is held back, as at the end of the log. Reading may go on. */
  settle(): void {
    this.#lines.end();
    this.#records.end();
    this.#reader?.end?.();
  }

  /** Reads what is left, and gives the digest of it all. Undefined if it was no log. */
  end(): LogDigest | undefined {
    this.settle();
    if (this.#rival) throw this.#wrongFormat();
    if (this.format && this.#fits()) {
      const isGuess = !this.#marked && OF_PROGRAMS.has(this.format);
      if (isGuess) this.#listener.conversation?.session({ runtime: "unknown" });
      return { format: this.format.name, bytes: this.#bytes, sha256: this.ahead.sha256 ?? this.#hash.hex() };
    }
    // Nobody refuses a session for a sub-agent's log, so what that held must be in the session's record.
    if (this.#listener.subAgent) this.#release();
    return undefined;
  }

  /** A guess stands only if every record bears it out. A mark is not enough if nothing at all could be read. */
  #fits(): boolean {
    return !this.#puzzled || (this.#marked && this.#gained);
  }

  #record(record: Json): void {
    if (!this.#marked) this.#recognise(record);
    if (this.#named && !this.#confirmed) this.#confirm(this.#named, record);
    if (!this.#reader) this.#hold({ record: inspect(canonical(record)) });
    else this.#read(this.#reader, record);
  }

  #read(reader: FormatReader, record: Json): void {
    if (!reader.read(record)) {
      this.#puzzled = true;
      // Under a wrong `--format` nothing is understood, and that must leave nothing behind.
      if (this.#rival) this.#hold({ text: canonical(record) });
      else this.#listener.unreadable(record);
    } else this.#gained = true;
  }

  /** The listener, with a note taken of calls and messages: a log of one document may be understood only in part. */
  #sink(): LogSink {
    const listener = this.#listener;
    const { conversation } = listener;
    return {
      ...listener,
      call: (call, result) => {
        this.#gained = true;
        listener.call(call, result);
      },
      conversation: conversation && {
        ...conversation,
        message: (message) => {
          this.#gained = true;
          conversation.message(message);
        },
      },
    };
  }

  #recognise(record: Json): void {
    const isOpening = this.#asked++ < OPENING_RECORDS;
    const stranger = isOpening && REFUSING.find((agent) => agent.unread?.(record));
    if (stranger) throw new UnknownFormatError(undefined, `is a log of ${stranger.name} that RunProof cannot read`);
    const guessed = isOpening ? undefined : this.format?.reader;
    const marked = this.#named ?? FORMATS.find(({ reader, owns }) => (guessed ?? reader) === reader && owns(record));
    this.#marked = marked !== undefined;
    const format = marked ?? this.format ?? FORMATS.find((candidate) => candidate.mayOwn?.(record));
    if (!format) return;
    if (format.reader !== this.format?.reader) {
      this.#reader?.end?.();
      this.#reader = format.reader(this.#sink());
    }
    this.format = format;
    this.#release();
  }

  #release(): void {
    for (const held of this.#held.splice(0)) {
      if ("text" in held) this.#listener.unreadable(held.text);
      else if (this.#reader) this.#read(this.#reader, held.record);
      else this.#listener.unreadable(held.record);
    }
  }

  /** A wrong `--format` would read no calls, and that must not pass for a run that made none. */
  #confirm(named: LogFormat, record: Json): void {
    const isKin = (format: LogFormat): boolean => format.reader === named.reader || format === named.resembles;
    this.#confirmed = FORMATS.some((format) => isKin(format) && format.owns(record));
    this.#rival = this.#confirmed ? undefined : (this.#rival ?? FORMATS.find((format) => format.owns(record)));
    if (this.#confirmed) this.#release();
  }

  #wrongFormat(): UsageError | undefined {
    return this.#rival && new UsageError(`the log is in the format ${this.#rival.name}, not ${this.#named?.name}`);
  }

  #unreadable(text: Value): void {
    if (this.format) this.#listener.unreadable(text);
    else this.#hold({ text });
  }

  #hold(held: { record: Json } | { text: Value }): void {
    const isHopeless = this.#held.length >= MAX_UNRECOGNISED_LINES || this.#bytes > 2 * MAX_LINE_BYTES;
    if (isHopeless) throw this.#wrongFormat() ?? new UnknownFormatError();
    this.#held.push(held);
  }
}
