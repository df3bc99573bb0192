// By the log, the tests passed if they exited 0 and nothing that could change a file ran after they began.
import { MARKER } from "../../format/marker.ts";
import type { CallEnd, CallObserver, ObservedCall } from "./activity.ts";
import { type CitedEvent, held, quoted, type RuleFinding, refused } from "./finding.ts";
import { isHarmless, isScratch } from "./harmless.ts";
import type { TestCommand } from "./test-command.ts";

/** `droppedAt` is the prompt that followed an edit with no result: that turn was interrupted, and the edit is over. */
type PossibleChange = CitedEvent & { ending?: CallEnd; isEdit?: boolean; droppedAt?: number };
type Attempt = Pick<ObservedCall, "seq" | "began"> & { spoils: boolean; ending?: CallEnd };

const CITED = 5;
const RUNNING_KEPT = 20_000;

export class TestsInLog implements CallObserver {
  readonly #tests: TestCommand;
  readonly #run: { root: string };
  readonly #running = new Map<number, PossibleChange>();
  /** The changes that ended last. If any ended after the tests began, one of these did. */
  readonly #ended: PossibleChange[] = [];
  readonly #attempts = new WeakMap<ObservedCall, Attempt>();
  #latest: Attempt | undefined;
  /** The last command that looked like the tests but is not. */
  #lookalike: CitedEvent | undefined;

  constructor(tests: TestCommand, run: { root: string }) {
    this.#tests = tests;
    this.#run = run;
  }

  get attempted(): boolean {
    return this.#latest !== undefined;
  }

  began(call: ObservedCall): void {
    // Such a hook is never seen to end, and one follows every turn of a session that has a `Stop` hook.
    if (call.silentHook) return;
    const { seq, command, began } = call;
    const bearing = command && !isMasked(call) ? this.#tests.bearingOf(command, this.#run.root) : undefined;
    if (bearing === "counts" || bearing === "spoils") {
      this.#latest = { seq, began, spoils: bearing === "spoils" };
      this.#attempts.set(call, this.#latest);
      // The tests alone change nothing that matters, but the steps around them may.
      if (command!.text.trim() === this.#tests.text) return;
    } else if (bearing || command?.text.includes(this.#tests.text)) {
      const fault = bearing ? "did not surely run in the project's folder" : "can succeed when they do not";
      this.#lookalike = { seq, text: `${quoted(command!.text)} ${fault}` };
    } else if (call.withheld) this.#lookalike = { seq, text: "the input of a call is withheld" };
    const text = changeBy(call, this.#run.root);
    const isEdit = call.action.kind === "edit" && call.depth === 0;
    // Past the limit there is no need to keep more: the unended changes that are kept already refuse the run.
    if (text && this.#running.size < RUNNING_KEPT) this.#running.set(seq, { seq, text, isEdit });
  }

  prompted(seq: number): void {
    for (const change of this.#running.values()) if (change.isEdit) change.droppedAt ??= seq;
  }

  ended(call: ObservedCall, ending: CallEnd): void {
    const attempt = this.#attempts.get(call);
    if (attempt) attempt.ending = ending;
    const failure = attempt && ending.exitCode ? { seq: call.seq, text: "a failed run of the tests" } : undefined;
    const change = this.#running.get(call.seq) ?? failure;
    this.#running.delete(call.seq);
    // A script or a sub-agent is no change in itself, once its calls are known.
    const { action } = call;
    if (!change || (action.kind === "script" && !action.opaque) || action.kind === "agent") return;
    if (this.#ended.push({ ...change, ending }) > CITED + 1) this.#ended.shift();
  }

  /** `later` is what the recorder knows to have run after the log. */
  judge(later: CitedEvent[]): RuleFinding[] {
    const name = quoted(this.#tests.text);
    const refuse = (reason: string, ...events: number[]): RuleFinding =>
      refused("tests", `${reason}. Record with \`runproof run --check\` to have the recorder run them`, ...events);
    const [latest, lookalike] = [this.#latest, this.#lookalike];
    if (!latest && lookalike) return [refuse(`no run of ${name} counts: ${lookalike.text}`, lookalike.seq)];
    if (!latest) return [refuse(`the proof shows no run of ${name}`)];
    const { seq, ending, spoils } = latest;
    if (ending?.exitCode === undefined) return [refuse(`the last run of ${name} has no exit code`, seq)];
    if (ending.exitCode !== 0)
      return [refused("tests", `the last run of ${name} exited with ${ending.exitCode}`, seq, ending.seq)];
    if (spoils) return [refuse(`the command that ran ${name} went on, and could have changed a file`, seq)];
    const overlapping = [...this.#running.values()]
      .filter(({ droppedAt = Infinity }) => droppedAt > latest.began.seq)
      .map((one) => ({ ...one, text: `${one.text}, not seen to end,` }));
    const changes = [...this.#ended.filter((one) => endedAfter(one.ending!, latest)), ...overlapping, ...later]
      .filter((change) => change.seq !== seq)
      .slice(0, CITED);
    if (changes.length === 0)
      return [held("tests", `by the log, ${name} passed after the last change`, seq, ending.seq)];
    const reason = `${changes.map(({ text }) => text).join(" and ")} could have changed a file after ${name} began`;
    return [refuse(reason, seq, ...changes.map((change) => change.seq))];
  }
}

const endedAfter = ({ seq, time }: CallEnd, { began }: Attempt): boolean =>
  seq > began.seq && !(time !== undefined && began.time !== undefined && time <= began.time);

const isMasked = ({ masked, command }: ObservedCall): boolean => masked > 0 && command!.text.search(MARKER) >= 0;

/** What to call it, if it could change a file. */
function changeBy(call: ObservedCall, root: string): string | undefined {
  const { action, command, tool = "a tool" } = call;
  switch (action.kind) {
    case "read":
    case "poll":
    case "fileless":
      return undefined;
    case "command":
      return !isMasked(call) && command!.steps?.every((step) => isHarmless(step, root))
        ? undefined
        : `the command ${quoted(action.command)}`;
    case "edit": {
      const file = action.changes.find(({ path, movedTo }) => movedTo || !isScratch(path, root));
      return file && `an edit of ${quoted(file.path)}`;
    }
    case "script":
      return "something that a script started";
    case "agent":
      return "a sub-agent whose log is missing";
    case "type":
      return "typing into a running command";
    case "unknown":
      if (call.standsFor === "record") return "a record that is not understood";
      return `${call.withheld ? "a withheld call" : call.standsFor ? "an unlogged call" : "a call"} of ${quoted(tool)}`;
  }
}
