// Answers an agent's calls from a proof, so that it can run again without its tools.

import { counted } from "../../lib/counted.ts";
import { RunProofError } from "../../lib/errors.ts";
import { decode, encode } from "../../lib/json/bytes.ts";
import { canonicalText, type Plain } from "../../lib/json/canonical.ts";
import type { Input } from "../../lib/json/input.ts";
import { printable } from "../../lib/printable.ts";
import { endUnanswered, Queues, Schedule } from "../../model/schedule.ts";
import { Masker } from "../../seal/masking/masker.ts";
import { toValue } from "../../seal/values.ts";
import { type VerifyRunProofOptions, verifyPathOrProof } from "../../store/verify.ts";
import type { IntactProof } from "../../verify/result.ts";
import { diffValues } from "../diff/text.ts";
import { fitsMasked, type RecordedCall, RecordedCalls } from "./calls.ts";

export interface ReplayOptions extends VerifyRunProofOptions {
  /** Replays only these tools' calls, and expects no others. */
  only?: readonly string[];
  /** Warns of an unproven proof, instead of refusing it. */
  allowUnproven?: boolean;
  /** How long a call that comes early waits for those that were recorded before it. By default 10,000. */
  patienceMs?: number;
  /** By default a warning goes to `process.emitWarning`. */
  onWarning?(message: string): void;
}

type ReplayCode = "REFUSED" | "DIFFERS" | "WITHHELD" | "NO_RESULT" | "NOT_MADE";

/** `event` is the recorded call's place in the trace. */
type ReplayedCall = { tool: string; input: Plain | undefined; event?: number };

export class ReplayError extends RunProofError {
  override name = "ReplayError";
  readonly code: ReplayCode;
  readonly expected: ReplayedCall | undefined;
  readonly actual: ReplayedCall | undefined;

  constructor(code: ReplayCode, lines: string[], expected?: ReplayedCall, actual?: ReplayedCall) {
    super(lines.map(printable).join("\n"));
    this.code = code;
    this.expected = expected;
    this.actual = actual;
  }
}

export type RecordedResult = { status: "ok" | "error"; output: Plain };

/** Verifies a proof, given as a file's path or as `verifyRunProof` takes it, and makes it ready to stand in. */
export async function openReplay(proof: Input | object, options: ReplayOptions = {}): Promise<Replay> {
  const { only, allowUnproven, patienceMs = 10_000, onWarning = process.emitWarning } = options;
  const recorded = new RecordedCalls(only);
  const result = await verifyPathOrProof(proof, options, recorded.listen);
  const reasons = result.errors.map(({ message }) => message).join("; ");
  if (result.verdict === "failed" || (!result.valid && !allowUnproven)) {
    const verdict = result.verdict === "failed" ? "fails verification" : "is unproven";
    throw new ReplayError("REFUSED", [`the proof ${verdict}, so it is not replayed: ${reasons}`]);
  }
  if (result.proof!.dialect === "substr8")
    throw new ReplayError("REFUSED", ["a Substr8 proof is not replayed, since its events have no fixed shape"]);
  if (!result.valid) onWarning(`the proof that is replayed is unproven: ${reasons}`);
  return new Replay(result.proof!, recorded, patienceMs);
}

/** LangGraph's own answer to an unknown tool or invalid arguments. Such a call may never reach the replay. */
const REFUSAL = /^"Error: (.*)\\n Please fix your mistakes\."$/s;

export class Replay {
  readonly proof: IntactProof;
  /** The tools that were called. */
  readonly toolNames: string[];
  readonly #recorded: RecordedCalls;
  readonly #patienceMs: number;
  readonly #schedule: Schedule<RecordedCall>;
  readonly #exact = new Queues<string, RecordedCall>(({ made }) => made);
  readonly #masked = new Set<RecordedCall>();
  readonly #refused = new Set<RecordedCall>();
  /** The calls that came early, and how each is woken. */
  readonly #waiting = new Map<RecordedCall, () => void>();
  readonly #stop = new AbortController();

  constructor(proof: IntactProof, recorded: RecordedCalls, patienceMs: number) {
    this.proof = proof;
    this.#recorded = recorded;
    this.#patienceMs = patienceMs;
    endUnanswered(recorded.calls);
    for (const call of recorded.calls) {
      if (call.masked && call.input) this.#masked.add(call);
      else this.#exact.add(`${call.tool} ${call.input}`, call);
      const refusal =
        proof.header.runtime === "langgraph" && call.status === "error" && REFUSAL.exec(call.output ?? "");
      if (!refusal) continue;
      this.#refused.add(call);
      call.output = `{"message":"${refusal[1]}","name":"Error"}`;
    }
    this.#schedule = new Schedule(recorded.calls.filter((call) => !this.#refused.has(call)));
    this.toolNames = [...new Set(recorded.calls.map(({ tool }) => tool))];
  }

  /** Aborted when the replay stops. Give it to a framework that would hand the error to the model and go on. */
  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  /** A stand-in for `run.tool(name, …)`: it resolves to the recorded result, or rejects with the recorded error. */
  tool<Result = unknown>(name: string): (...args: unknown[]) => Promise<Result> {
    return async (...args) => {
      const { status, output } = await this.answer(name, args.length > 1 ? args : args[0]);
      if (status === "error") throw errorOf(output);
      return output as Result;
    };
  }

  /** What the proof has for this call. Rejects with `ReplayError` if it has nothing, and so does every later call. */
  async answer(tool: string, input: unknown): Promise<RecordedResult> {
    this.signal.throwIfAborted();
    const text = canonicalText(toValue(input));
    const call = this.#find(tool, text);
    if (!call) throw this.#differs(tool, text);
    call.made = true;
    this.#masked.delete(call);
    if (!this.#refused.has(call)) {
      if (!this.#schedule.isDue(call)) await this.#turnOf(call);
      this.signal.throwIfAborted();
      if (!this.#schedule.isDue(call)) throw this.#differs(tool, text, call);
      this.#schedule.finish(call);
      for (let due = this.#schedule.release(); due; due = this.#schedule.release()) this.#waiting.get(due)?.();
    }
    if (!call.status) throw this.#halt("NO_RESULT", `${nameOf(call)} has no result in the proof`, call);
    if (!call.output) throw this.#halt("WITHHELD", `the result of ${nameOf(call)} is withheld`, call);
    return { status: call.status, output: JSON.parse(call.output) };
  }

  /** A page of the tools that an MCP server listed, if the proof has it. */
  toolList(cursor: string | null): Plain | undefined {
    const page = this.#recorded.toolLists.get(canonicalText(cursor));
    return page && JSON.parse(page);
  }

  /** Throws if the replay stopped, even if that error was caught, or if recorded calls were never made. */
  end(): void {
    this.signal.throwIfAborted();
    const left = this.#schedule.steps.filter((call) => !call.made);
    if (left.length === 0) return;
    const first = left[0]!;
    const lead = `${counted(left.length, "recorded call was", "recorded calls were")} never made`;
    throw this.#halt("NOT_MADE", `${lead}, starting with ${nameOf(first)}`, first);
  }

  #find(tool: string, text: string): RecordedCall | undefined {
    const exact = this.#exact.first(`${tool} ${text}`);
    for (const call of this.#masked) {
      if (exact && exact.seq < call.seq) break;
      if (call.tool === tool && fitsMasked(inputOf(call)!, JSON.parse(text))) return call;
    }
    return exact;
  }

  /** Recorded results come at once, so one of two parallel branches may overtake the other. */
  #turnOf(call: RecordedCall): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.#waiting.delete(call);
        resolve();
      };
      const timer = setTimeout(wake, this.#patienceMs);
      this.#waiting.set(call, wake);
    });
  }

  #differs(tool: string, text: string, early?: RecordedCall): ReplayError {
    const bytes = encode(text);
    const actual = { tool, input: JSON.parse(decode(new Masker(process.env).mask(bytes)?.bytes ?? bytes)) };
    const due = this.#schedule.steps.filter((call) => !call.made && this.#schedule.isDue(call));
    const changes = (call: RecordedCall): string[] => diffValues(inputOf(call), actual.input);
    const size = (call: RecordedCall): number => changes(call).filter((line) => !line.startsWith(" ")).length;
    const namesakes = due.filter((call) => call.tool === tool).slice(0, 100);
    const withheld = early ? undefined : namesakes.find(({ input }) => input === undefined);
    if (withheld) {
      const problem = `the input of ${nameOf(withheld)} is withheld, so nothing can be matched to it`;
      return this.#halt("WITHHELD", problem, withheld, actual);
    }
    const expected = namesakes.sort((a, b) => size(a) - size(b))[0] ?? due[0];
    const lead = early ? `${nameOf(early)} was called too early` : `${tool} was called`;
    if (!expected) return this.#halt("DIFFERS", `${lead} after the last recorded call`, undefined, actual);
    const sameTool = expected.tool === tool && !early;
    const how = sameTool ? `with another input than at event ${expected.seq}` : `in place of ${nameOf(expected)}`;
    return this.#halt("DIFFERS", `${lead} ${how} (- recorded, + now)`, expected, actual);
  }

  /** Stops the replay. Where calls differ or are missing, the error shows the inputs. */
  #halt(code: ReplayCode, problem: string, call?: RecordedCall, actual?: ReplayedCall): ReplayError {
    const expected = call && { tool: call.tool, input: inputOf(call), event: call.seq };
    const changes = code === "DIFFERS" || code === "NOT_MADE" ? diffValues(expected?.input, actual?.input) : [];
    const lines = [`the replay stopped: ${problem}`, ...changes.map((line) => `  ${line}`)];
    this.#stop.abort(new ReplayError(code, lines, expected, actual));
    for (const wake of this.#waiting.values()) wake();
    return this.signal.reason;
  }
}

const nameOf = ({ tool, seq }: RecordedCall): string => `${tool} (event ${seq})`;

const inputOf = ({ input }: RecordedCall): Plain | undefined => input && JSON.parse(input);

/** What was thrown. An error comes back as an `Error` with its name, message and other members, not as its own class. */
export function errorOf(output: Plain): unknown {
  const { name, message } = Object(output);
  if (typeof name !== "string" || typeof message !== "string") return output;
  return Object.defineProperties(new Error(), Object.getOwnPropertyDescriptors(Object(output)));
}
