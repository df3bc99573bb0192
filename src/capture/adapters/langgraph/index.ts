// `runproof/langgraph`. Every way of running a graph (invoke, stream, batch, streamEvents) ends in `_streamIterator`.
import { randomUUID } from "node:crypto";
import { getContextVariable, registerConfigureHook, setContextVariable } from "@langchain/core/context";
import core from "@langchain/core/package.json" with { type: "json" };
import { mergeConfigs, type RunnableConfig } from "@langchain/core/runnables";
import { type BaseCheckpointSaver, type BaseStore, getConfig } from "@langchain/langgraph";
import langgraph from "@langchain/langgraph/package.json" with { type: "json" };
import { UsageError } from "../../../lib/errors.ts";
import type { Labels } from "../../library/run.ts";
import { ABANDONED, FrameworkRun, type ProofOptions } from "../framework-run.ts";
import { combined } from "../rewrapping.ts";
import { requireVersion } from "../versions.ts";
import { ProofHandler } from "./handler.ts";
import { observedSaver, observedStore } from "./memory.ts";
import type { Builder } from "./routing.ts";

export { replayTools, type ToolDefinition } from "./replay.ts";
export type { ProofOptions };

type GraphConfig = RunnableConfig & { store?: BaseStore };

interface Pregel {
  config?: GraphConfig;
  store?: BaseStore;
  checkpointer?: BaseCheckpointSaver | boolean;
  builder?: Builder;
  _streamIterator(input: unknown, config?: GraphConfig): AsyncGenerator<unknown>;
}

/** What LangChain's `createAgent` returns: a front for a graph, which it builds anew in `withConfig`. */
interface Agent extends Pick<Pregel, "store" | "checkpointer"> {
  readonly graph: Pregel;
  withConfig(config: RunnableConfig): Agent;
}

type Compiled = { lg_is_pregel: boolean };

/** By the class of a wrapped graph, which the graph's copies share. */
const optionsOf = new WeakMap<object, ProofOptions>();

/** A copy of a compiled graph, or of an agent from `createAgent`, that seals a proof of each run. */
export function withProof<Target extends Compiled | { graph: Compiled }>(
  target: Target,
  options: ProofOptions = {},
): Target {
  requireVersion("@langchain/core", core.version, "1.2.0", 2);
  requireVersion("@langchain/langgraph", langgraph.version, "1.5.0", 2);
  const graph = Object(target).lg_is_pregel ? target : Object(target).graph;
  if (!graph?.lg_is_pregel) {
    throw new UsageError(
      "withProof takes a compiled graph or an agent from createAgent. For a builder, call compile() first",
    );
  }
  const all = combined(optionsOf.get(graph.constructor), options);
  return (
    graph === target ? new (provedClass(graph, all))({ ...graph }) : provedAgent(target as never, {}, all)
  ) as never;
}

function provedAgent(agent: Agent, config: RunnableConfig, options: ProofOptions): Agent {
  const copy: Agent = Object.getPrototypeOf(agent).withConfig.call(agent, config);
  // An agent takes no graph from outside, but this copy's is ours alone.
  Object.setPrototypeOf(copy.graph, provedClass(copy.graph, options).prototype);
  const withConfig = (more: RunnableConfig): Agent => provedAgent(copy, more, options);
  return Object.assign(copy, { store: agent.store, checkpointer: agent.checkpointer, withConfig });
}

/** `withConfig` copies a graph through its constructor, so a subclass outlives it. */
function provedClass(graph: Pregel, options: ProofOptions): new (fields: object) => Pregel {
  class Proved extends (graph.constructor as new (fields: object) => Pregel) {
    override async *_streamIterator(input: unknown, config: GraphConfig = {}): AsyncGenerator<unknown> {
      const inherited = [config, this.config, getConfig()].flatMap(ProofHandler.in);
      const outer = inherited.find(({ recording }) => !recording.ended);
      // A subgraph belongs to the run around it, whose handler it inherits.
      if (outer) return yield* outer.joining(super._streamIterator.call(viewOf(this, outer, []), input, config));

      const recording = await FrameworkRun.start(
        "langgraph",
        input,
        options,
        labelsOf(mergeConfigs(this.config, config)),
      );
      const handler = new ProofHandler(recording);
      overhear(handler);
      const view = viewOf(this, handler, [handler]);
      const store = config.store && observedStore(config.store, recording);
      // A run that has ended still hears this one, and would take it for an agent that no proof has.
      const runId = config.runId ?? (inherited.length > 0 ? randomUUID() : undefined);
      for (const ended of inherited) ended.contexts.disown(runId!);

      // Nothing reads a cancelled stream any more, so this generator may never go on.
      const abort = (): void => void handler.fail(config.signal?.reason);
      config.signal?.addEventListener("abort", abort);
      let finished = false;
      try {
        yield* super._streamIterator.call(view, input, { ...config, store, runId });
        await handler.end();
        finished = true;
      } catch (error) {
        await handler.fail(error);
        throw error;
      } finally {
        config.signal?.removeEventListener("abort", abort);
        if (!finished) await handler.fail(ABANDONED);
      }
    }
  }
  optionsOf.set(Proved, options);
  return Proved;
}

/**
 * Gives the handler also to whatever is invoked with `callbacks` that replace the inherited ones. Both settings hold
 * only for the rest of the current async context, so this is called after an `await`, where that is the run's alone.
 */
function overhear(handler: ProofHandler): void {
  const contextVar = "runproof_handler";
  if (!getContextVariable(contextVar)) registerConfigureHook({ contextVar });
  setContextVariable(contextVar, handler);
}

/** The frameworks mark runs for LangSmith and for themselves, which finds nothing. A thread does. */
function labelsOf({ metadata, tags, configurable }: RunnableConfig): Labels {
  const entries = Object.entries({ thread_id: configurable?.thread_id, ...metadata });
  const given = entries.filter(([name, value]) => value !== undefined && !/^(ls|langgraph)_/.test(name));
  return { metadata: Object.fromEntries(given), tags };
}

/** The graph as one run sees it, so that concurrent runs share nothing of their recording. */
function viewOf(graph: Pregel, handler: ProofHandler, callbacks: ProofHandler[]): Pregel {
  const { store, checkpointer, builder } = graph;
  const { recording } = handler;
  return Object.assign(Object.create(graph), {
    config: mergeConfigs(graph.config, { callbacks: [...callbacks, handler.introducing(builder)] }),
    store: store && observedStore(store, recording),
    checkpointer: typeof checkpointer === "object" ? observedSaver(checkpointer, recording) : checkpointer,
  });
}
