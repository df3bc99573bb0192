// Withholding content from a proof. It needs no key: the signature covers the content's salted hash, not the content.

import type { ProofDocument } from "../../format/document.ts";
import { RunProofError, UsageError } from "../../lib/errors.ts";
import type { ByteWriter } from "../../lib/json/bytes.ts";
import { canonicalView, inspect, namesOf } from "../../lib/json/canonical.ts";
import { indexOfSpelling, Json, parseStrictly, stringAt } from "../../lib/json/json.ts";
import { ENTRY } from "../../lib/json/scan.ts";
import { eventIn, type LoneEvent, type TypedEvent, typeEvent } from "../../model/events.ts";
import { readRun } from "../../model/reader.ts";
import { clip } from "../../model/text.ts";
import type { IntactProof } from "../../verify/result.ts";
import { entryOf } from "../timeline/entry.ts";
import { CallCopies, type Copy, relayedValues, relayIn } from "./copies.ts";
import { type ByteStore, type HeldEvent, HeldEvents, writeWithoutContent } from "./held.ts";
import { type Repeat, type RepeatFinder, type RepeatPlace, Repeats } from "./repeats.ts";
import { type Selection, Selector, valuesOf } from "./selection.ts";
import { type WithheldText, WithheldTexts } from "./withheld-texts.ts";

/** The proof that is being written. */
interface ProofCopy {
  nextEvent(): ByteWriter;
  finish(document: ProofDocument): Promise<unknown>;
}

/** The report of a redaction. It quotes what is withheld, so it is for the sender alone. */
export interface Redaction {
  /** What this redaction withholds. `before` counts the events that had been withheld already. */
  withheld: { events: number; outputs: boolean; before: number };
  /** The first of those events, and the first of those that go as built-in copies. */
  events: { seq: number; label: string; text: string; copy?: Copy }[];
  /** How many of the events go as built-in copies, and why the outputs do. */
  copies: { events: number; outputs?: Copy };
  /** How many events still have their content. */
  kept: number;
  repeats: Repeat[];
  /** There was too much text to look for every repeat. */
  repeatsPartial: boolean;
  /** Members that a pattern matches, but that are signed in the clear and cannot be withheld. */
  matchesInClear: string[];
  unmatchedPatterns: string[];
}

const EVENTS_LISTED = 1000;
const NAMES_KEPT = 10_000;
/** With everything withheld, only names in the clear can repeat it. Only this many bytes are compared with those. */
const COMPARED_WITH_NAMES = 16 * 2 ** 20;
/** Content that is no longer than this may be just one short text. */
const SMALL_BYTES = 128;
const IDS = ["call_id", "parent_call_id"];
/** Members that hold no free text, and the ids, which logs repeat as a matter of course. */
const UNNAMED = [
  ...["seq", "type", "timestamp", "log_time", "status", "role", "usage", "exit_code", "by", "cause", "content"],
  ...["content_hash", "prev_hash", "payload_hash", "entry_hash", ...IDS],
];

/** Give `listen` to the verifier, and call `finish` once the proof has proved intact. Publish nothing before that. */
export class Redactor {
  readonly #selector: Selector;
  readonly #hasPatterns: boolean;
  readonly #all: boolean;
  readonly #held: HeldEvents;
  readonly #copy: ProofCopy | undefined;
  readonly #callCopies = new CallCopies();
  readonly #texts = new WithheldTexts();
  readonly #repeats: RepeatFinder;
  readonly #listed: Redaction["events"] = [];
  readonly #counts = { selected: 0, copies: 0, kept: 0 };
  #root: string | undefined;
  /** Each text in the clear, and the name of a member that has it. */
  readonly #names = new Map<string, string>();
  readonly #matchesInClear = new Set<string>();
  #toCompare: number;

  /** `store` holds the events until all that is withheld is known. Without `copy` it only previews. */
  constructor(selection: Selection, store: ByteStore, copy?: ProofCopy, repeats: RepeatFinder = new Repeats()) {
    this.#repeats = repeats;
    this.#selector = new Selector(selection);
    this.#hasPatterns = Boolean(selection.patterns?.length);
    this.#all = Boolean(selection.all);
    this.#held = new HeldEvents(store);
    this.#copy = copy;
    this.#toCompare = selection.all ? COMPARED_WITH_NAMES : Infinity;
  }

  readonly listen = readRun((event) => {
    const { json, content } = event.raw;
    const selected = this.#selector.selects(event);
    this.#root = event.root;
    this.#noteNames(json);
    if (selected && content.present) this.#withhold(event, selected === true ? undefined : selected);
    if (this.#all) {
      if (this.#copy) writeWithoutContent(this.#copy.nextEvent(), json);
      return;
    }
    this.#callCopies.view(event, Boolean(selected));
    if (selected || !content.present) this.#held.addWithoutContent(json);
    else this.#held.add(json, content, relayIn(event));
  });

  async finish(proof: IntactProof): Promise<Redaction> {
    if (proof.dialect === "substr8") {
      throw new RunProofError(
        "nothing can be withheld from a Substr8 proof: its hashes have no salt, so content can be guessed",
      );
    }
    const given = inspect(proof.outputs);
    const selected = this.#selector.selectsOutputs(given);
    this.#refuseMistakes();
    if (selected) {
      this.#repeats.withhold(given.source, "outputs");
      this.#texts.add(given, "outputs", "relay");
    }
    const copy = selected ? undefined : this.#textCopyIn([given], true, Infinity);
    const outputs = (selected || copy !== undefined) && !proof.withheld.outputs;
    if (!outputs) this.#search(given.source, "outputs");
    this.#searchClear(proof);
    const seeks = selected || this.#counts.selected + this.#counts.copies > 0;
    await this.#held.read((event) => this.#settle(event, seeks));
    const without = { outputs: null, commitments: { ...proof.commitments, outputs_salt: undefined } };
    await this.#copy?.finish(outputs ? { ...proof, ...without } : proof);
    const repeats = this.#repeats.finish();
    return {
      withheld: { events: this.#counts.selected + this.#counts.copies, outputs, before: proof.withheld.events },
      events: this.#listed.sort((a, b) => a.seq - b.seq),
      copies: { events: this.#counts.copies, outputs: copy },
      kept: this.#counts.kept,
      repeats: repeats.all,
      repeatsPartial: (repeats.partial || this.#texts.partial) && (this.#counts.kept > 0 || !selected),
      matchesInClear: [...this.#matchesInClear],
      unmatchedPatterns: this.#selector.unused.patterns,
    };
  }

  #withhold(event: TypedEvent, copy: Copy | undefined): void {
    const { content } = event.raw;
    this.#list(event, copy);
    if (this.#toCompare <= 0) return;
    this.#toCompare -= content.length;
    const values = valuesOf(content);
    this.#repeats.withhold(canonicalView(values), event.seq);
    const relayed = relayedValues(content, relayIn(event)).map(({ entry }) => entry);
    const own = event.type === "message" ? "message" : "other";
    for (const value of values) this.#texts.add(value, event.seq, relayed.includes(value.entry) ? "relay" : own);
  }

  #list(event: LoneEvent, copy: Copy | undefined): void {
    if (this.#counts[copy ? "copies" : "selected"]++ >= EVENTS_LISTED) return;
    const { seq, label, text, outcome } = entryOf(event);
    this.#listed.push({ seq, label: clip(label, 100), text: clip(text || (outcome?.output ?? ""), 200), copy });
  }

  /** Withholds an event that was not selected if it is a copy, and otherwise looks for repeats in it. */
  #settle({ seq, source, content, relay }: HeldEvent, seeks: boolean): void {
    const out = this.#copy?.nextEvent();
    if (seeks && content.length > 0) {
      const wholes = this.#texts.within(content);
      const { short } = this.#texts;
      const mayRelay = relay
        ? wholes.size > 0 || short.any
        : (short.relayed && content.length <= SMALL_BYTES) || [...wholes].some(({ relayed }) => relayed);
      let copy = this.#callCopies.of(seq);
      if (copy || mayRelay) {
        const raw = eventIn(parseStrictly(source), seq);
        copy ??= this.#textCopyIn(
          relayedValues(raw.content, relay || true),
          Boolean(relay),
          relay === "input" ? Infinity : seq,
        );
        if (copy) {
          this.#list(typeEvent(raw, this.#root), copy);
          if (out) writeWithoutContent(out, raw.json);
          return;
        }
      }
      this.#repeats.search(content, seq, wholes);
    }
    if (content.length > 0) this.#counts.kept++;
    out?.copy(source);
  }

  /**
   * A relay is a copy if it has a withheld text, or among other words a passage from `before` it. Any other event is one
   * if it is where a selected relay got its text.
   */
  #textCopyIn(values: Json[], isRelay: boolean, before: number): Copy | undefined {
    const isQuoted = ({ passage, from }: WithheldText): boolean => passage && from !== "outputs" && from < before;
    for (const value of values) {
      const text =
        this.#texts.equalIn(value).find(({ relayed }) => isRelay || relayed) ??
        (isRelay ? [...this.#texts.within(value.source)].find(isQuoted) : undefined);
      if (text) return { of: text.from, same: "text" };
    }
    return undefined;
  }

  #search(json: Uint8Array, place: RepeatPlace): void {
    this.#repeats.search(json, place, this.#texts.within(json));
  }

  #noteNames(json: Json): void {
    for (const name of namesOf(json.text, json.entry)) {
      if (indexOfSpelling(json.text, name, UNNAMED) >= 0) continue;
      const value = new Json(json.text, name + ENTRY);
      const text = value.string();
      if (text === undefined || this.#names.has(text)) continue;
      const member = stringAt(json.text, name);
      this.#matchClear(member, value);
      if (this.#names.size < NAMES_KEPT) this.#names.set(clip(text, 1000), member);
    }
    if (this.#hasPatterns) for (const id of IDS) this.#matchClear(id, json.get(id));
  }

  #matchClear(member: string, value: Json): void {
    if (this.#selector.matches([value]) && this.#matchesInClear.size < 20) this.#matchesInClear.add(clip(member, 100));
  }

  #searchClear({ header, identity, context }: IntactProof): void {
    const { proof_id, run_id, started_at, ended_at, status, profile, ...named } = header;
    const { capture, ...circumstances } = context;
    const parts = { header: named, context: circumstances, identity: { issuer: identity.signer.issuer } };
    for (const [part, members] of Object.entries(parts)) {
      for (const [name, value] of inspect(members).members()) {
        this.#matchClear(`${part}.${name}`, value);
        if (!value.is(header.runtime) && !value.is("runproof")) this.#search(canonicalView(value), `${part}.${name}`);
      }
    }
    for (const [text, member] of this.#names) {
      // Models and plain tool names are repeated in any log. An odd tool name may hold a garbled call's input.
      const usual = member === "model" || (member === "tool" && /^[a-z_.-]+$/i.test(text));
      if (!usual) this.#search(canonicalView(text), `an event's ${member}`);
    }
  }

  /** A misspelt tool or a wrong number would select nothing, and the copy would hold what was meant to be withheld. */
  #refuseMistakes(): void {
    const { tools, events } = this.#selector.unused;
    const known = [...this.#names].flatMap(([text, member]) => (member === "tool" ? [clip(text, 60)] : []));
    if (events.length > 0) throw new UsageError(`the proof has no event ${events[0]}`);
    if (tools.length === 0) return;
    throw new UsageError(`the proof has no call of ${tools[0]}. Its tools: ${known.slice(0, 30).join(", ") || "none"}`);
  }
}
