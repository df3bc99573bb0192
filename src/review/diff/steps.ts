// A run as steps that can be compared: small numbers in memory, and the texts that they stand for in a spool.
import { hash } from "node:crypto";
import { withoutIncidentals } from "../../agents/incidental.ts";
import { Spool } from "../../lib/files/spool.ts";
import { concat, decode, encode } from "../../lib/json/bytes.ts";
import { canonicalView, type Members, type Plain } from "../../lib/json/canonical.ts";
import { remember } from "../../model/calls.ts";
import { contentOf, type TypedEvent } from "../../model/events.ts";
import { readRun } from "../../model/reader.ts";
import type { IntactProof } from "../../verify/result.ts";
import type { Alignable } from "./align.ts";

/** Gives equal texts the same number, and keeps each once. A withheld text gets a negative number of its own. */
export class TextTable {
  readonly #spool = new Spool();
  readonly #numbers = new Map<string, number>();
  readonly #ends: number[] = [];
  #unknown = 0;

  numberOf(bytes: Uint8Array): number {
    const digest = hash("sha256", bytes, "binary");
    const known = this.#numbers.get(digest);
    if (known !== undefined) return known;
    this.#numbers.set(digest, this.#ends.length);
    this.#spool.write(bytes);
    return this.#ends.push((this.#ends.at(-1) ?? 0) + bytes.length) - 1;
  }

  unknown(): number {
    return --this.#unknown;
  }

  /** Frees the memory that numbering needs. Call it once no more texts will be numbered. */
  seal(): void {
    this.#numbers.clear();
  }

  async read(numbers: number[]): Promise<Map<number, Plain>> {
    const wanted = [...new Set(numbers)].filter((number) => number >= 0).sort((a, b) => b - a);
    const values = new Map<number, Plain>();
    let [at, parts] = [0, [] as Uint8Array[]];
    for await (const chunk of this.#spool.read()) {
      for (let number = wanted.at(-1); number !== undefined; number = wanted.at(-1)) {
        const [start, end] = [(this.#ends[number - 1] ?? 0) - at, this.#ends[number]! - at];
        if (start < chunk.length) parts.push(chunk.subarray(Math.max(0, start), end));
        if (end > chunk.length) break;
        values.set(wanted.pop()!, JSON.parse(decode(concat(parts))));
        parts = [];
      }
      if (wanted.length === 0) break;
      at += chunk.length;
    }
    return values;
  }

  close(): void {
    this.#spool.close();
  }
}

export interface DiffStep extends Alignable {
  answer: number;
  /** What a sub-agent or a script did for it. */
  inside: DiffStep[] | undefined;
}

const SPEAKERS: Record<string, string> = { user: "prompt", parent: "prompt", assistant: "reply" };
/** Where the project's folder ends, as opposed to another whose name starts the same. */
const FOLDER_END = String.raw`(?![\w-]|\.\w)`;

export class RunSteps {
  /** Order counts only within a lane: parallel branches of a graph interleave their nodes, decisions and memory. */
  readonly lanes = new Map<string, DiffStep[]>();
  calls = 0;
  readonly #texts: TextTable;
  readonly #ignored: readonly RegExp[];
  readonly #nothing: number;
  /** The steps of calls and nodes, by their first event. */
  readonly #started = new Map<number, DiffStep>();
  readonly #labels = new Map<string, string>();
  #folder: RegExp | undefined;

  /** Whatever one of the global patterns in `ignored` matches in a text is left out of it. */
  constructor(texts: TextTable, ignored: readonly RegExp[] = []) {
    this.#ignored = ignored;
    this.#texts = texts;
    this.#nothing = texts.numberOf(encode("{}"));
  }

  readonly listen = readRun((event) => {
    switch (event.type) {
      case "run_started":
        this.#learnFolder(event.cwd);
        return this.#add(event, "start", { input: event.input, tree: event.git?.tree }, "start");
      case "tool_called":
        this.calls++;
        return this.#start(this.#add(event, event.tool ?? "", { tool: event.tool, ...contentOf(event) }));
      case "tool_result": {
        const result = { status: event.outcome.status, exit_code: event.outcome.exitCode, ...contentOf(event) };
        if (event.call) return this.#answer(this.#started.get(event.call.seq)!, event, result);
        return this.#add(event, event.tool ?? "", { tool: event.tool, ...result });
      }
      case "message": {
        const { role = "", text } = event;
        // An empty reply only carries the use of tokens.
        if (role === "assistant" && text.is("")) return;
        return this.#add(event, Object.hasOwn(SPEAKERS, role) ? SPEAKERS[role]! : "system", { [role]: text });
      }
      case "node_started":
        return this.#start(this.#add(event, "node", { node: event.node, input: event.input }, "nodes"));
      case "node_ended": {
        const result = { status: event.outcome.status, output: event.outcome.output };
        if (event.start) return this.#answer(this.#started.get(event.start)!, event, result);
        return this.#add(event, "node", { node: event.node, ...result }, "nodes");
      }
      case "memory_op":
        // Checkpoints are named by ids, and hold what the nodes' outputs have told already.
        if (event.op.startsWith("checkpoint_")) return;
        return this.#add(event, "memory", { op: event.op, ...contentOf(event) }, `memory ${event.op}`);
      case "check": {
        const step = this.#add(event, "check", { command: event.command });
        return this.#answer(step, event, { exit_code: event.outcome.exitCode, output: event.outcome.output });
      }
      case "kernel_saw":
        // Temporary names and timing differ between any two runs, and only one of the two may have been traced.
        return;
      case "kernel_mismatch":
        return this.#add(event, "kernel", { cause: event.cause, command: event.command }, "kernel");
      case "delegation":
        return this.#add(event, "delegation", { agent: event.agentId }, "delegation");
      case "run_ended":
        return this.#add(event, "end", { status: event.status, error: event.error, tree: event.git?.tree }, "end");
      default: {
        const { type } = event.raw;
        const node = "node" in event ? event.node : undefined;
        return this.#add(event, type, { type, node, ...contentOf(event) }, `${type} ${node ?? ""}`);
      }
    }
  });

  /** Adds the run's status and outputs, as a last step. */
  end({ header, commitments, outputs, withheld }: IntactProof): void {
    const event = { seq: commitments.event_count, withheld: withheld.outputs };
    this.#place(this.#step(event, "outcome", { status: header.status, outputs }), "outcome");
  }

  #learnFolder(folder: string | undefined): void {
    if (!folder || !/^(?:\/|[A-Za-z]:).{1,4096}$/.test(folder)) return;
    const written = Buffer.from(JSON.stringify(folder))
      .toString("latin1")
      .slice(1, -1)
      .replace(/[^\w/]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
    // Not the end of a longer path, though it may follow an escape such as \n.
    this.#folder = new RegExp(String.raw`${written}(?<=(?:[^\w.-]|\\[nrt])${written})${FOLDER_END}`, "g");
  }

  #numberOf({ withheld }: Pick<TypedEvent, "withheld">, label: string, members: Members): number {
    if (withheld) return this.#texts.unknown();
    // The bytes are read as Latin-1: the patterns need only ASCII, and decoding UTF-8 would be most of the cost.
    const view = canonicalView(members);
    const raw = Buffer.from(view.buffer, view.byteOffset, view.length).toString("latin1");
    const steady = withoutIncidentals(label, raw);
    const text = this.#folder ? steady.replace(this.#folder, "<project>") : steady;
    const bytes = text === raw ? view : Buffer.from(text, "latin1");
    if (this.#ignored.length === 0) return this.#texts.numberOf(bytes);
    return this.#texts.numberOf(encode(JSON.stringify(JSON.parse(decode(bytes)), this.#ignore)));
  }

  readonly #ignore = (_name: string, value: unknown): unknown =>
    typeof value === "string" ? this.#ignored.reduce((text, pattern) => text.replace(pattern, ""), value) : value;

  #step(event: Pick<TypedEvent, "seq" | "withheld">, name: string, members: Members): DiffStep {
    const label = this.#labels.get(name) ?? name;
    remember(this.#labels, label, label);
    const { seq } = event;
    const asked = this.#numberOf(event, label, members);
    return { seq, end: seq, label, asked, answer: this.#nothing, whole: 0, taken: false, inside: undefined };
  }

  /** An `end` of 0 marks a step that has no answer yet. */
  #start(step: DiffStep): void {
    step.end = 0;
    this.#started.set(step.seq, step);
  }

  #add(event: TypedEvent, label: string, members: Members, lane = ""): DiffStep {
    const step = this.#step(event, label, members);
    const parent = event.parent && this.#started.get(event.parent.seq);
    if (!parent) return this.#place(step, lane);
    parent.inside ??= [];
    parent.inside.push(step);
    return step;
  }

  #place(step: DiffStep, lane: string): DiffStep {
    if (!this.lanes.get(lane)?.push(step)) this.lanes.set(lane, [step]);
    return step;
  }

  #answer(step: DiffStep, event: TypedEvent, members: Members): void {
    step.end = event.seq;
    step.answer = this.#numberOf(event, step.label, members);
  }
}
