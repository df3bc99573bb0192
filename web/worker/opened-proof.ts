// One proof: verified once, and then read, searched and charted.
import { decode } from "../../src/lib/json/bytes.ts";
import { parseStrictly } from "../../src/lib/json/json.ts";
import { eventIn, type LoneEvent, typeEvent } from "../../src/model/events.ts";
import { FullSummarizer } from "../../src/model/full-summary.ts";
import { readRun } from "../../src/model/reader.ts";
import { clip } from "../../src/model/text.ts";
import { collectDelegations, type Delegated } from "../../src/review/delegation/tree.ts";
import { addResult, diffIn, entryOf, textsOf, wholeEntryOf } from "../../src/review/timeline/entry.ts";
import { checkIntegrity, type Integrity } from "../../src/verify/integrity.ts";
import { patternOf } from "../pattern.ts";
import { type Filter, type Matches, type Overview, type PageStep, SETBACKS } from "../protocol.ts";
import { chartOf, pathOf } from "./chart.ts";
import { EventFile } from "./events.ts";
import { BRIEF, textsToShow, WHOLE } from "./excerpt.ts";
import { NAME_LENGTH, Outline, type OutlineRow } from "./outline.ts";
import { TextIndex } from "./text-index.ts";

/** A search answers this often, so that matches show as they are found and other questions get their turn. */
const SEARCH_TURN_MS = { first: 50, later: 300 };
/** Reading the clock costs as much as searching a step, so it is read after this many. */
const CLOCKED_ROWS = 32;

const fits = (row: OutlineRow, only: Filter["only"]): boolean =>
  only === "failed"
    ? row.failed && row.type !== "node_started"
    : only === "refused" || only === "cutOff" || only === "hidden" || only === "image"
      ? row[only]
      : !only || row.kind === only;

export class OpenedProof {
  readonly delegations: Delegated[] = [];
  readonly file: Blob;
  readonly #events: EventFile;
  readonly #outline = new Outline();
  readonly #index = new TextIndex();
  /** In the order of reading. */
  #rows: OutlineRow[] = [];
  #times: number[] | undefined;
  /** The event that the summary gives as what was asked. */
  #request: number | undefined;

  constructor(file: Blob) {
    this.file = file;
    this.#events = new EventFile(file);
  }

  /** The four checks. There is an overview only if they pass. */
  async check(onProgress: (share: number) => void): Promise<{ integrity: Integrity; overview?: Overview }> {
    const summarizer = new FullSummarizer();
    const collect = collectDelegations(this.delegations);
    const read = readRun(summarizer.view, this.#outline.view, this.#index.view);
    const integrity = await checkIntegrity(this.#events.parts(onProgress), (event) => {
      this.#events.add(event);
      read(event);
      collect(event);
    });
    const { proof } = integrity;
    if (!proof) return { integrity };

    const summary = summarizer.summary(proof);
    this.#request = summary.prompts.first[0]?.seq;
    const times = this.#outline.times(proof);
    const { durationMs } = summary;
    const start = times.reduce((earliest, time) => Math.min(earliest, time));
    if (durationMs !== undefined) this.#times = times.map((time) => time - start);
    this.#rows = this.#outline.threaded();
    const counts: Overview["counts"] = {};
    for (const row of this.#outline.rows) {
      for (const only of [row.kind, ...SETBACKS, "hidden", "image"] as const)
        if (fits(row, only)) counts[only] = (counts[only] ?? 0) + 1;
    }
    // A filter shows every step that tells of a command or a failure, but counts each once, as the summary does.
    for (const only of ["command", ...SETBACKS] as const) counts[only] &&= counts[only] - this.#outline.retold[only];
    const eventCount = times.length;
    const charts = {
      order: chartOf(this.#outline, (seq) => (seq - 1) / (eventCount - 1)),
      time: durationMs ? chartOf(this.#outline, (seq) => (times[seq - 1]! - start) / durationMs) : undefined,
    };
    const startedAt = this.#times && new Date(start).toJSON();
    const path = pathOf(this.#outline);
    const outputs = clip(textOf(proof.outputs), WHOLE.characters);
    return { integrity, overview: { summary, eventCount, counts, charts, path, startedAt, outputs } };
  }

  /** The next steps that pass the filter. */
  async find({ text, only }: Filter, from: number): Promise<Matches> {
    const rows = this.#rows;
    if (!text) return { seqs: rows.filter((row) => fits(row, only)).map(({ seq }) => seq) };
    const [sought, sieve] = [patternOf(text), this.#index.sieveOf(text)];
    const shows = (seq: number, source: Uint8Array): boolean => {
      const event = typeEvent(eventIn(parseStrictly(source), seq), this.#outline.root);
      const holds = (part: string): boolean => sought.test(part);
      return (
        textsOf(entryOf(event)).some(holds) ||
        (event.type === "tool_called" && textsOf(wholeEntryOf(event)).some(holds))
      );
    };
    const seqs: number[] = [];
    const until = performance.now() + SEARCH_TURN_MS[from === 0 ? "first" : "later"];
    for (let at = from; at < rows.length; at++) {
      if (at > from && at % CLOCKED_ROWS === 0 && performance.now() > until)
        return { seqs, rest: { from: at, share: at / rows.length } };
      const row = rows[at]!;
      if (!fits(row, only)) continue;
      let found = sought.test(row.name);
      // The result is first, since its bytes mostly settle it, while a call that may match must be read.
      for (let seq = resultOf(row) ?? row.seq; !found; seq = row.seq) {
        const source = this.#events.sourceAtHand(seq) ?? (await this.#events.source(seq));
        found = (row.name.length > NAME_LENGTH ? undefined : sieve(seq, source)) ?? shows(seq, source);
        if (seq === row.seq) break;
      }
      if (found) seqs.push(row.seq);
    }
    return { seqs };
  }

  /** The step that an event belongs to, or else the nearest before it. */
  stepOf(event: number): number | undefined {
    const { rowOf } = this.#outline;
    return event < rowOf.length ? rowOf.findLast((row, seq) => row && seq <= event)?.seq : undefined;
  }

  /** What the person had last asked. A session that starts from an approved plan has only that, which nobody typed. */
  promptBefore(event: number): number | undefined {
    const said = this.#outline.rows.filter(({ seq, type, depth }) => seq < event && type === "message" && depth === 0);
    return said.findLast(({ seq, name }) => name === "user" || seq === this.#request)?.seq;
  }

  async hashOf(event: number): Promise<string | undefined> {
    return (await this.#events.read(event)).json.get("entry_hash").string();
  }

  async step(seq: number, text: string, whole: boolean): Promise<PageStep> {
    const row = this.#outline.rowOf[seq]!;
    const event = await this.#read(seq);
    const diff = diffIn(event);
    const entry = wholeEntryOf(event, diff);
    const resultSeq = resultOf(row);
    if (resultSeq) addResult(entry, entryOf(await this.#read(resultSeq)));
    const { outcome } = entry;
    const atMs = this.#times?.[seq - 1];
    return {
      ...entry,
      label: clip(entry.label, BRIEF.characters),
      kind: row.kind,
      parent: row.parent,
      ...textsToShow(entry, diff, whole ? WHOLE : BRIEF, text ? patternOf(text) : undefined),
      result: row.type === "tool_called" && !outcome ? (entry.result ?? "never") : undefined,
      atMs,
      tookMs:
        atMs !== undefined && row.end !== undefined && row.end > seq ? this.#times![row.end - 1]! - atMs : undefined,
    };
  }

  /** A step's events as the proof has them, but for their layout. */
  async raw(seq: number): Promise<string> {
    const texts: string[] = [];
    for (const one of [seq, resultOf(this.#outline.rowOf[seq]!)]) {
      const event = one && (await this.#events.read(one));
      if (event) texts.push(JSON.stringify(JSON.parse(decode(event.json.source)), null, 2));
    }
    const text = texts.join("\n");
    const beyond = text.length - WHOLE.characters;
    return beyond > 0 ? `${clip(text, WHOLE.characters)}\nThe proof's file has the other ${beyond} characters.` : text;
  }

  async #read(seq: number): Promise<LoneEvent> {
    const { root, rowOf } = this.#outline;
    return Object.assign(typeEvent(await this.#events.read(seq), root), { depth: rowOf[seq]!.depth });
  }
}

const resultOf = ({ type, end }: OutlineRow): number | undefined => (type === "tool_called" ? end : undefined);

/** An agent's outputs are mostly its last message alone, which reads badly as JSON. */
function textOf(outputs: unknown): string {
  if (outputs === null || typeof outputs === "string") return outputs ?? "";
  const { summary, ...others } = outputs as { summary?: unknown };
  return typeof summary === "string" && Object.keys(others).length === 0 ? summary : JSON.stringify(outputs, null, 2);
}
