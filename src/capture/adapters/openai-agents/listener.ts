// One recorded run: the agents that it follows, and how it ends.
import type { Agent, AgentOutputType, Model, Runner, RunResult } from "@openai/agents";
import type { CallId } from "../../../format/events.ts";
import type { FrameworkRun } from "../framework-run.ts";
import { hookAgent, hookSpans, watchModel, watchProvider, watchServer } from "./hooks.ts";
import type { AgentFinder } from "./installed.ts";
import { callOf, idOf } from "./items.ts";
import { Responses } from "./responses.ts";
import { currentScope, Scope } from "./scope.ts";
import { type AgentData, agentOf, DueSpans } from "./spans.ts";
import { Watches } from "./watches.ts";

export type AnyRunResult = RunResult<unknown, Agent<unknown, AgentOutputType>>;

export class RunListener {
  readonly recording: FrameworkRun;
  readonly findAgent: AgentFinder;
  /** The calls that awaited approval when this run resumed, an agent tool's among them. */
  readonly resumed: Responses;
  readonly spans = new DueSpans();
  readonly #watches = new Watches();
  readonly #agents = new Set<Agent>();
  readonly #names = new Set<string>();
  /** The spans of agents that are no strangers: one around this run, and each that a hook has told of. */
  readonly #known = new Set([agentOf()]);
  readonly #root: Scope;
  readonly #responsesBefore: number;
  readonly #isResumed: boolean;
  #wasRemoved = (): boolean => true;
  #steps = 0;

  constructor(recording: FrameworkRun, findAgent: AgentFinder, before: AnyRunResult | undefined) {
    this.recording = recording;
    this.findAgent = findAgent;
    this.resumed = new Responses(recording, undefined);
    for (const { rawItem } of before?.interruptions ?? []) this.resumed.expect(rawItem);
    this.#responsesBefore = before?.rawResponses.length ?? 0;
    this.#isResumed = before !== undefined;
    this.#root = new Scope(this, undefined);
  }

  hear<Value>({ config }: Runner, agents: (Agent | undefined)[], run: () => Value): Value {
    this.recording.guarded(() => {
      for (const agent of agents) if (agent) this.follow(agent);
      watchProvider(this.#watches, config.modelProvider);
      this.watchModel(config.model);
      this.#wasRemoved = hookSpans();
    });
    return currentScope.run(this.#root, run);
  }

  /** With those that it can hand off to, since a resumed run may be at any of them. */
  follow(agent: Agent): void {
    const known = this.#agents.has(agent);
    this.#agents.add(agent);
    this.#names.add(agent.name);
    hookAgent(agent);
    if (!known) for (const next of agent.handoffs) this.follow(("agent" in next ? next.agent : next) as Agent);
    this.watchModel(agent.model);
    for (const server of agent.mcpServers) watchServer(this.#watches, server);
  }

  /** A hook of this agent is being heard. Names do not tell agents apart, but their spans do. */
  recognise({ name }: Agent): void {
    const atWork = agentOf();
    if (atWork?.name === name) this.#known.add(atWork);
    this.spans.expectCurrent();
  }

  /** A run that is resumed tells of no start, so there the name has to do. */
  isStranger(agent: AgentData): boolean {
    return !this.#known.has(agent) && !(this.#isResumed && this.#names.has(agent.name));
  }

  watchModel(model: Model | string | undefined): void {
    if (typeof model === "object") this.recording.guarded(() => watchModel(this.#watches, model));
  }

  nextStep(): string {
    return `step_${++this.#steps}`;
  }

  async end(result: Pick<AnyRunResult, "interruptions" | "finalOutput" | "newItems" | "rawResponses">): Promise<void> {
    await this.#stopListening();
    const outputs = this.recording.guarded(() => {
      if (this.#root.responses.count < result.rawResponses.length - this.#responsesBefore)
        this.recording.missed("a model's response went unseen");
      const pending = result.interruptions.map(({ rawItem }) => callOf(rawItem));
      const answers = new Map<CallId, unknown>();
      for (const item of result.newItems)
        if (item.type === "tool_call_output_item") answers.set(idOf(item.rawItem), item.output);
      const awaited = new Set(pending.map(({ call_id }) => call_id));
      this.resumed.finish({ answers, awaited });
      this.#root.finish({ answers, awaited });
      this.#root.endTurns("interrupted");
      return pending.length > 0 ? { pending } : { output: result.finalOutput };
    });
    return this.recording.end(outputs);
  }

  async fail(error: unknown): Promise<void> {
    await this.#stopListening();
    this.recording.guarded(() => {
      this.resumed.finish({ failure: { error } });
      this.#root.finish({ failure: { error } });
      this.#root.endTurns("error", error);
    });
    return this.recording.fail(error);
  }

  async #stopListening(): Promise<void> {
    this.#watches.release();
    if (!(await this.spans.arrive(this.#wasRemoved)))
      this.recording.missed(
        "an agent may have run unseen, since the trace processors were replaced, failed or were slow",
      );
  }
}
