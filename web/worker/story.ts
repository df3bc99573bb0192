// One proof: verified once, and then read, searched and charted.
import { decode } from "../../src/json/bytes.ts";
import { parseStrictly } from "../../src/json/json.ts";
import { checkIntegrity, type Integrity } from "../../src/proof/integrity.ts";
import type { ProofEvent } from "../../src/proof/result.ts";
import { type Entry, entryOf } from "../../src/review/entry.ts";
import { Summarizer } from "../../src/review/summary.ts";
import { clip } from "../../src/review/text.ts";
import { collectDelegations, type Delegated } from "../../src/review/tree.ts";
import { patternOf } from "../pattern.ts";
import type { Filter, Overview, Step } from "../protocol.ts";
import { chartOf, pathOf } from "./chart.ts";
import { EventFile } from "./events.ts";
import { BRIEF, excerptOf, WHOLE } from "./excerpt.ts";
import { Outline, type Row } from "./outline.ts";

const fits = (row: Row, only: Filter["only"]): boolean =>
  only === "failed"
    ? row.failed && row.type !== "node_started"
    : only === "hidden"
      ? row.hidden
      : !only || row.kind === only;

export class Story {
  readonly delegations: Delegated[] = [];
  readonly file: Blob;
  readonly #events: EventFile;
  readonly #summarizer = new Summarizer();
  readonly #outline = new Outline();
  #times: number[] | undefined;
  #searches = 0;

  constructor(file: Blob) {
    this.file = file;
    this.#events = new EventFile(file);
  }

  /** The four checks. There is an overview only if they pass. */
  async check(onProgress: (share: number) => void): Promise<{ integrity: Integrity; overview?: Overview }> {
    const collect = collectDelegations(this.delegations);
    const integrity = await checkIntegrity(this.#events.chunks(onProgress), (event) => {
      this.#events.add(event);
      this.#summarizer.listen(event);
      this.#outline.listen(event);
      collect(event);
    });
    const { proof } = integrity;
    if (!proof) return { integrity };

    const summary = this.#summarizer.summary(proof);
    const times = this.#outline.end(proof);
    const { durationMs } = summary;
    const start = times.reduce((earliest, time) => Math.min(earliest, time));
    if (durationMs !== undefined) this.#times = times.map((time) => time - start);
    const counts: Overview["counts"] = {};
    for (const row of this.#outline.rows) {
      for (const only of [row.kind, "failed", "hidden"] as const)
        if (fits(row, only)) counts[only] = (counts[only] ?? 0) + 1;
    }
    const charts = {
      order: chartOf(this.#outline, (seq) => seq, 1, times.length - 1),
      time: durationMs ? chartOf(this.#outline, (seq) => times[seq - 1]!, start, durationMs) : undefined,
    };
    const { outputs } = proof;
    const outputsText =
      outputs === null ? "" : typeof outputs === "string" ? outputs : JSON.stringify(outputs, null, 2);
    const startedAt = this.#times && new Date(start).toJSON();
    const path = pathOf(this.#outline);
    return {
      integrity,
      overview: { summary, counts, charts, path, startedAt, outputs: clip(outputsText, WHOLE.characters) },
    };
  }

  /** The steps that pass the filter, by their first events. Undefined if another search has begun meanwhile. */
  async find({ text, only }: Filter): Promise<number[] | undefined> {
    const search = ++this.#searches;
    const rows = this.#outline.rows.filter((row) => fits(row, only));
    if (!text) return rows.map(({ seq }) => seq);
    const sought = patternOf(text);
    // Most events are ruled out unparsed, by the longest word sought. A `\u` escape could be hiding it.
    const [word = ""] = (text.match(/\w+/g) ?? []).sort((a, b) => b.length - a.length);
    const likely = new RegExp(`${word}|\\\\u00[3-7]`, "i");
    const holds = async (seq: number, type: string): Promise<boolean> => {
      const source = await this.#events.source(seq);
      if (!likely.test(decode(source))) return false;
      const json = parseStrictly(source);
      const entry = this.#entryOf({ seq, type, timestamp: "", json, content: json.get("content"), withheld: false });
      return [entry.label, entry.text, entry.detail, entry.outcome?.output].some((part) => sought.test(part ?? ""));
    };
    const found: number[] = [];
    for (const row of rows) {
      if (search !== this.#searches) return undefined;
      const result = resultOf(row);
      if ((await holds(row.seq, row.type)) || (result && (await holds(result, "tool_result")))) found.push(row.seq);
    }
    return found;
  }

  /** The step that an event belongs to, or else the nearest before it. */
  stepOf(event: number): number | undefined {
    const { rowOf } = this.#outline;
    return event < rowOf.length ? rowOf.findLast((row, seq) => row && seq <= event)?.seq : undefined;
  }

  async step(seq: number, text: string, whole: boolean): Promise<Step> {
    const row = this.#outline.rowOf[seq]!;
    const entry = this.#entryOf(await this.#events.read(seq));
    const resultSeq = resultOf(row);
    const result = resultSeq ? this.#entryOf(await this.#events.read(resultSeq)) : undefined;
    const outcome = result?.outcome ?? entry.outcome;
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
      result: row.type === "tool_called" && !result ? "never" : undefined,
      masked: entry.masked + (result?.masked ?? 0),
      withheld: entry.withheld || Boolean(result?.withheld),
      atMs,
      tookMs:
        atMs !== undefined && row.end !== undefined && row.end > seq ? this.#times![row.end - 1]! - atMs : undefined,
    };
  }

  #entryOf(event: ProofEvent): Entry {
    return entryOf(event, this.#outline.root);
  }
}

const resultOf = ({ type, end }: Row): number | undefined => (type === "tool_called" ? end : undefined);
