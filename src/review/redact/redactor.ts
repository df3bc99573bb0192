// Withholding content from a proof. It needs no key: the signature covers the content's salted hash, not the content.

import type { ProofDocument } from "../../format/document.ts";
import { RunProofError, UsageError } from "../../lib/errors.ts";
import { ByteWriter, decode } from "../../lib/json/bytes.ts";
import { canonicalView, inspect, namesOf, writeCanonical, writeScannedMembers } from "../../lib/json/canonical.ts";
import { indexOfSpelling, Json, stringAt } from "../../lib/json/json.ts";
import { Lines } from "../../lib/json/lines.ts";
import { ENTRY } from "../../lib/json/scan.ts";
import type { TypedEvent } from "../../model/events.ts";
import { readRun } from "../../model/reader.ts";
import { clip } from "../../model/text.ts";
import type { IntactProof } from "../../verify/result.ts";
import { entryOf } from "../timeline/entry.ts";
import { type Repeat, Repeats } from "./repeats.ts";
import { type Selection, Selector, valuesOf } from "./selection.ts";

/** Somewhere to put bytes aside. What is written is valid only during the call. */
export interface ByteStore {
  write(bytes: Uint8Array): void;
  read(): AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

/** The proof that is being written. */
interface ProofCopy {
  nextEvent(): ByteWriter;
  finish(document: ProofDocument): Promise<unknown>;
}

/** The report of a redaction. It quotes what is withheld, so it is for the sender alone. */
export interface Redaction {
  /** What this redaction withholds. `before` counts the events that had been withheld already. */
  withheld: { events: number; outputs: boolean; before: number };
  /** The first of those events. */
  events: { seq: number; label: string; text: string }[];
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
const [SPACE, NEWLINE] = [0x20, 0x0a];
const CONTENT = ["content"];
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
  readonly #remaining: ByteStore;
  readonly #copy: ProofCopy | undefined;
  readonly #out = new ByteWriter();
  readonly #repeats = new Repeats();
  readonly #listed: Redaction["events"] = [];
  readonly #counts = { withheld: 0, kept: 0 };
  /** Each text in the clear, and the name of a member that has it. */
  readonly #names = new Map<string, string>();
  readonly #matchesInClear = new Set<string>();
  #toCompare: number;

  /** `remaining` holds what is kept until all that is withheld is known. Without `copy` it only previews. */
  constructor(selection: Selection, remaining: ByteStore, copy?: ProofCopy) {
    this.#selector = new Selector(selection);
    this.#hasPatterns = Boolean(selection.patterns?.length);
    this.#remaining = remaining;
    this.#copy = copy;
    this.#toCompare = selection.all ? COMPARED_WITH_NAMES : Infinity;
  }

  readonly listen = readRun((event) => {
    const { seq, json, content } = event.raw;
    const withhold = this.#selector.selects(event) && content.present;
    if (withhold) this.#withhold(event);
    else if (content.present) this.#keep(seq, content);
    this.#noteNames(json);
    const out = this.#copy?.nextEvent();
    if (!out) return;
    if (withhold || json.source.indexOf(NEWLINE) >= 0) {
      const isKept = (name: number): boolean => !withhold || indexOfSpelling(json.text, name, CONTENT) < 0;
      writeScannedMembers(out, json.text, namesOf(json.text, json.entry).filter(isKept));
    } else out.copy(json.source);
  });

  async finish(proof: IntactProof): Promise<Redaction> {
    if (proof.dialect === "substr8") {
      throw new RunProofError("a Substr8 proof cannot be redacted: its hashes have no salt, so content can be guessed");
    }
    const selected = this.#selector.selectsOutputs(inspect(proof.outputs));
    const outputs = selected && !proof.withheld.outputs;
    this.#refuseMistakes();
    if (outputs) this.#repeats.withhold(canonicalView(proof.outputs), "outputs");
    else this.#repeats.search(canonicalView(proof.outputs), "outputs");
    this.#searchClear(proof);
    const without = { outputs: null, commitments: { ...proof.commitments, outputs_salt: undefined } };
    await Promise.all([
      this.#copy?.finish(outputs ? { ...proof, ...without } : proof),
      (outputs || this.#counts.withheld > 0) && this.#searchRemaining(),
    ]);
    return {
      withheld: { events: this.#counts.withheld, outputs, before: proof.withheld.events },
      events: this.#listed,
      kept: this.#counts.kept,
      repeats: this.#repeats.all,
      repeatsPartial: this.#repeats.partial && (this.#counts.kept > 0 || !selected),
      matchesInClear: [...this.#matchesInClear],
      unmatchedPatterns: this.#selector.unused.patterns,
    };
  }

  #withhold(event: TypedEvent): void {
    if (this.#toCompare > 0) {
      const text = canonicalView(valuesOf(event.raw.content));
      this.#repeats.withhold(text, event.seq);
      this.#toCompare -= text.length;
    }
    if (this.#counts.withheld++ >= EVENTS_LISTED) return;
    const { seq, label, text, outcome } = entryOf(event);
    this.#listed.push({ seq, label: clip(label, 100), text: clip(text || (outcome?.output ?? ""), 200) });
  }

  #keep(seq: number, content: Json): void {
    const out = this.#out;
    out.length = 0;
    out.ascii(`${seq} `);
    writeCanonical(out, valuesOf(content));
    out.byte(NEWLINE);
    this.#remaining.write(out.view());
    this.#counts.kept++;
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
        if (!value.is(header.runtime) && !value.is("runproof"))
          this.#repeats.search(canonicalView(value), `${part}.${name}`);
      }
    }
    for (const [text, member] of this.#names) {
      // Models and plain tool names are repeated in any log. An odd tool name may hold a garbled call's input.
      const usual = member === "model" || (member === "tool" && /^[a-z_.-]+$/i.test(text));
      if (!usual) this.#repeats.search(canonicalView(text), `an event's ${member}`);
    }
  }

  async #searchRemaining(): Promise<void> {
    const lines = new Lines({
      line: (line) => {
        const space = line.indexOf(SPACE);
        this.#repeats.search(line.subarray(space), Number(decode(line, 0, space)));
      },
      oversized() {},
    });
    for await (const chunk of this.#remaining.read()) lines.push(chunk);
    lines.end();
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
