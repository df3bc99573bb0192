// One proof: verified once, and then read, searched and charted.
import { decode } from "../../src/lib/json/bytes.ts";
import { parseStrictly } from "../../src/lib/json/json.ts";
import { eventIn, typeEvent } from "../../src/model/events.ts";
import { readRun } from "../../src/model/reader.ts";
import { Summarizer } from "../../src/model/summary.ts";
import { clip } from "../../src/model/text.ts";
import { collectDelegations, type Delegated } from "../../src/review/delegation/tree.ts";
import { addResult, entryOf, type TimelineEntry } from "../../src/review/timeline/entry.ts";
import type { ProofEvent } from "../../src/verify/event.ts";
import { checkIntegrity, type Integrity } from "../../src/verify/integrity.ts";
import { patternOf, sievesOf } from "../pattern.ts";
import type { Filter, Matches, Overview, PageStep } from "../protocol.ts";
import { chartOf, pathOf } from "./chart.ts";
import { EventFile, partsOf } from "./events.ts";
import { BRIEF, excerptOf, WHOLE } from "./excerpt.ts";
import { Outline, type OutlineRow } from "./outline.ts";

/** A search answers this often, so that matches show as they are found and other questions get their turn. */
const SEARCH_TURN_MS = 80;

const fits = (row: OutlineRow, only: Filter["only"]): boolean =>
  only === "failed"
    ? row.failed && row.type !== "node_started"
    : only === "hidden"
      ? row.hidden
      : !only || row.kind === only;

export class OpenedProof {
  readonly delegations: Delegated[] = [];
  readonly file: Blob;
  readonly #events: EventFile;
  readonly #outline = new Outline();
  #times: number[] | undefined;

  constructor(file: Blob) {
    this.file = file;
    this.#events = new EventFile(file);
  }

  /** The four checks. There is an overview only if they pass. */
  async check(onProgress: (share: number) => void): Promise<{ integrity: Integrity; overview?: Overview }> {
    const summarizer = new Summarizer();
    const collect = collectDelegations(this.delegations);
    const read = readRun(summarizer.view, this.#outline.view);
    const integrity = await checkIntegrity(partsOf(this.file, onProgress), (event) => {
      this.#events.add(event);
      read(event);
      collect(event);
    });
    const { proof } = integrity;
    if (!proof) return { integrity };

    const summary = summarizer.summary(proof);
    const times = this.#outline.times(proof);
    const { durationMs } = summary;
    const start = times.reduce((earliest, time) => Math.min(earliest, time));
    if (durationMs !== undefined) this.#times = times.map((time) => time - start);
    const counts: Overview["counts"] = {};
    for (const row of this.#outline.rows) {
      for (const only of [row.kind, "failed", "hidden"] as const)
        if (fits(row, only)) counts[only] = (counts[only] ?? 0) + 1;
    }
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
    const { rows } = this.#outline;
    if (!text) return { seqs: rows.filter((row) => fits(row, only)).map(({ seq }) => seq) };
    const sought = patternOf(text);
    const { phrase, word } = sievesOf(text);
    // Messages and results are shown as written, so their JSON must hold the whole phrase. A call is rearranged, so
    // only a word is sure to be there. Other events are shown in our own words, and cannot be ruled out by their JSON.
    const sieves = new Map([
      ["message", phrase],
      ["tool_result", phrase],
      ["tool_called", word],
    ]);
    const holds = async (seq: number, type: string): Promise<boolean> => {
      const source = await this.#events.source(seq);
      if (sieves.get(type)?.test(decode(source)) === false) return false;
      const entry = this.#entryOf(eventIn(parseStrictly(source), seq));
      return [entry.label, entry.text, entry.detail, entry.outcome?.output].some((part) => sought.test(part ?? ""));
    };
    const seqs: number[] = [];
    const until = performance.now() + SEARCH_TURN_MS;
    for (let at = from; at < rows.length; at++) {
      if (at > from && performance.now() > until) return { seqs, rest: { from: at, share: at / rows.length } };
      const row = rows[at]!;
      if (!fits(row, only)) continue;
      const result = resultOf(row);
      if (sought.test(row.name) || (await holds(row.seq, row.type)) || (result && (await holds(result, "tool_result"))))
        seqs.push(row.seq);
    }
    return { seqs };
  }

  /** The step that an event belongs to, or else the nearest before it. */
  stepOf(event: number): number | undefined {
    const { rowOf } = this.#outline;
    return event < rowOf.length ? rowOf.findLast((row, seq) => row && seq <= event)?.seq : undefined;
  }

  async step(seq: number, text: string, whole: boolean): Promise<PageStep> {
    const row = this.#outline.rowOf[seq]!;
    const entry = this.#entryOf(await this.#events.read(seq));
    const resultSeq = resultOf(row);
    if (resultSeq) addResult(entry, this.#entryOf(await this.#events.read(resultSeq)));
    const { outcome } = entry;
    const [size, sought] = [whole ? WHOLE : BRIEF, text ? patternOf(text) : undefined];
    const atMs = this.#times?.[seq - 1];
    return {
      ...entry,
      label: clip(entry.label, BRIEF.characters),
      kind: row.kind,
      depth: row.depth,
      parent: row.parent,
      text: excerptOf(entry.text, size, sought),
      detail: entry.detail ? excerptOf(entry.detail, size, sought) : undefined,
      outcome: outcome && { ...outcome, output: excerptOf(outcome.output, size, sought, row.kind === "command") },
      result: row.type === "tool_called" && !outcome ? (entry.result ?? "never") : undefined,
      atMs,
      tookMs:
        atMs !== undefined && row.end !== undefined && row.end > seq ? this.#times![row.end - 1]! - atMs : undefined,
    };
  }

  #entryOf(event: ProofEvent): TimelineEntry {
    return entryOf(typeEvent(event, this.#outline.root));
  }
}

const resultOf = ({ type, end }: OutlineRow): number | undefined => (type === "tool_called" ? end : undefined);

/** An agent's outputs are mostly its last message alone, which reads badly as JSON. */
function textOf(outputs: unknown): string {
  if (outputs === null || typeof outputs === "string") return outputs ?? "";
  const { summary, ...others } = outputs as { summary?: unknown };
  return typeof summary === "string" && Object.keys(others).length === 0 ? summary : JSON.stringify(outputs, null, 2);
}
