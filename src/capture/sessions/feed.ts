import type { RunEvent } from "../../format/events.ts";
import { isTimely, now } from "../../format/time.ts";
import { projectAt } from "../../git/project.ts";
import type { Value } from "../../lib/json/canonical.ts";
import type { ReceiptWriter } from "../../seal/receipts/writer.ts";
import type { Recorder, RunSetup } from "../../seal/recorder.ts";
import { type LogEvent, SessionEvents } from "../logs/session-events.ts";
import { projectInPath } from "./places.ts";
import type { ReadingOptions, SessionReader, SessionSource } from "./source.ts";

export const END_OF_LOG = "end of log";

/** The folder in which an importer runs says nothing of the session, so it is not the default project. */
export const IMPORTED: RunSetup = { project: "unknown", backlog: true, context: { capture: "logged" } };

export interface SessionOptions extends Omit<ReadingOptions, "onChange"> {
  /** These outrank what the log says. */
  agentId?: string;
  project?: string;
  /** In a live session, what the first `poll` finds was written before the recorder began to look. */
  backlog?: boolean;
  /** Gets a receipt for each call. Closing it is the caller's job. */
  receipts?: ReceiptWriter;
  /** The recorder knows the secrets of all that lies before the cursor. If not, it learns them from the logs. */
  recalled?: boolean;
  /** Leaves out, by returning undefined, an event that another proof holds. */
  sift?(event: LogEvent): LogEvent | undefined;
}

/** `at` is the latest event's time. */
export type Finished = ReturnType<SessionReader["end"]> & { outputs: Value; at: string | undefined };

/**
 * Records one stretch of a session, from its main log and its sub-agents'. It lowers the recorder's grade as soon as
 * an event was not seen as it happened. One `poll` or `finish` must end before the next begins.
 */
export class SessionFeed {
  /** How many events the logs have given. */
  events = 0;
  /** Whether any was a call, a result or a message, and not just a note of damage. */
  toldAnything = false;
  /** Whether a log was no longer as it had been read, so that old records may have been recorded again. */
  changed = false;
  readonly #recorder: Recorder;
  readonly #options: SessionOptions;
  readonly #logs: SessionEvents;
  readonly #name: string;
  readonly #reader: SessionReader;
  #backlog: boolean;
  #lowered = false;
  #project: string | undefined;
  #lastTime: string | undefined;
  #latestTime: string | undefined;

  constructor(recorder: Recorder, source: SessionSource, options: SessionOptions) {
    this.#name = source.name;
    this.#recorder = recorder;
    this.#options = options;
    this.#backlog = !options.live || Boolean(options.backlog);
    this.#logs = new SessionEvents({
      event: (event) => this.#event(event),
      earlier: (event) => recorder.study(event),
      wantsAllEarlier: recorder.masker !== undefined && !options.recalled,
      exchanged: options.receipts && ((exchange) => options.receipts!.add(exchange)),
    });
    const onChange = (path: string, change: string): void => {
      this.changed = true;
      this.#lowerGrade();
      this.#record({ type: "log_changed", path, change }, now());
    };
    this.#reader = source.open(this.#logs, { ...options, onChange });
  }

  /** How much of the main log has been read. */
  get bytes(): number {
    return this.#reader.main.reader.bytes;
  }

  /** The session's id, if its main log has given one. */
  get id(): string | undefined {
    return this.#reader.main.facts.id;
  }

  /** Whether a call of this stretch still awaits its result. */
  get busy(): boolean {
    return this.#logs.running.size > 0;
  }

  /** Records the whole records that are new, and says whether the logs grew. */
  async poll(): Promise<boolean> {
    const grew = await this.#reader.read("whole");
    this.#backlog = !this.#options.live;
    this.#flush();
    return grew;
  }

  /** Records the rest. If the agent `mayGoOn`, a half-written last line is left for later; else it is unreadable. */
  async finish({ mayGoOn = false } = {}): Promise<Finished> {
    await this.#reader.read(mayGoOn ? "whole" : "end", { last: true });
    const read = this.#reader.end();
    this.#logs.end();
    this.#describe();
    this.#flush();
    const summary = this.#logs.lastReply;
    return { ...read, outputs: summary === undefined ? null : { summary }, at: this.#latestTime };
  }

  #event(logged: LogEvent): void {
    const event = this.#options.sift ? this.#options.sift(logged) : logged;
    if (!event) return void this.#recorder.study(logged);
    const seenAt = now();
    this.toldAnything ||= event.type !== "unreadable";
    if (event.type === "unreadable") this.#options.receipts?.addUnreadable(event.text, seenAt);
    const claimed = event.type === "unreadable" ? undefined : event.log_time;
    // An inner call is logged when it ends, however long ago it began.
    const live = !this.#backlog && (claimed === undefined || isInner(event) || isTimely(claimed, seenAt));
    if (!live) this.#lowerGrade();
    this.#record(event, live ? seenAt : (claimed ?? this.#lastTime ?? this.#reader.firstTime ?? seenAt));
  }

  #record(event: Exclude<RunEvent, { type: "run_ended" }>, at: string): void {
    if (this.events++ === 0) this.#describe();
    if (this.#recorder.count === 0)
      this.#recorder.record({ type: "run_started", cwd: this.#reader.main.facts.cwd }, at);
    this.#recorder.record(event, at);
    this.#lastTime = at;
    if (at > (this.#latestTime ?? "")) this.#latestTime = at;
  }

  #describe(): void {
    const { agentId, project } = this.#options;
    const { facts, reader } = this.#reader.main;
    const runtime = facts.runtime ?? reader.format?.runtime;
    // Only once, since an agent may remove its worktree as it ends.
    this.#project ??= project ?? facts.repository ?? projectAt(facts.cwd ?? "");
    this.#recorder.describe({
      runtime,
      agentId: agentId ?? runtime,
      project: this.#project ?? projectInPath(this.#name),
    });
  }

  #lowerGrade(): void {
    if (!this.#lowered) this.#recorder.describe({ context: { capture: "logged" } });
    this.#lowered = true;
  }

  #flush(): void {
    this.#recorder.flush();
    this.#options.receipts?.flush();
  }
}

const isInner = (event: LogEvent): boolean => event.type === "tool_called" && event.inner === true;
