// `runproof/langgraph`. Every way of running a graph (invoke, stream, batch, streamEvents) ends in `_streamIterator`.
import { mergeConfigs, type RunnableConfig } from "@langchain/core/runnables";
import { type BaseCheckpointSaver, type BaseStore, getConfig, type StateGraph } from "@langchain/langgraph";
import { UsageError } from "../../../lib/errors.ts";
import { ABANDONED, FrameworkRun, type ProofOptions } from "../framework-run.ts";
import { requireMethod } from "../overriding.ts";
import { ProofHandler } from "./handler.ts";
import { observedSaver, observedStore } from "./memory.ts";
import { observeRouting } from "./routing.ts";

export { replayTools, type ToolDefinition } from "./replay.ts";
export type { ProofOptions };

type GraphConfig = RunnableConfig & { store?: BaseStore };

interface Pregel {
  config?: GraphConfig;
  store?: BaseStore;
  checkpointer?: BaseCheckpointSaver | boolean;
  builder?: StateGraph<unknown>;
  _streamIterator(input: unknown, config?: GraphConfig): AsyncGenerator<unknown>;
}

/** A copy of a compiled graph that seals a proof of each run. */
export function withProof<Graph extends { lg_is_pregel: boolean }>(graph: Graph, options: ProofOptions = {}): Graph {
  if (!graph?.lg_is_pregel) throw new UsageError("withProof takes a compiled graph: call compile() first");
  requireMethod("@langchain/langgraph", graph, "_streamIterator");
  observeRouting((graph as Partial<Pregel>).builder);

  // `withConfig` copies a graph through its constructor, so a subclass outlives it.
  class Proved extends (graph.constructor as new (fields: object) => Pregel) {
    override async *_streamIterator(input: unknown, config: GraphConfig = {}): AsyncGenerator<unknown> {
      const outer = [config, this.config, getConfig()].map(ProofHandler.in).find(Boolean);
      // A subgraph belongs to the run around it, whose handler it inherits.
      if (outer) return yield* super._streamIterator.call(viewOf(this, outer.recording), input, config);

      const recording = await FrameworkRun.start("langgraph", input, options);
      const handler = new ProofHandler(recording);
      const view = viewOf(this, recording);
      view.config = mergeConfigs(this.config, { callbacks: [handler] });
      const store = config.store && observedStore(config.store, recording);

      // Nothing reads a cancelled stream any more, so this generator may never go on.
      const abort = (): void => void handler.fail(config.signal?.reason);
      config.signal?.addEventListener("abort", abort);
      try {
        yield* super._streamIterator.call(view, input, { ...config, store });
        await handler.end();
      } catch (error) {
        await handler.fail(error);
        throw error;
      } finally {
        config.signal?.removeEventListener("abort", abort);
        await handler.fail(ABANDONED);
      }
    }
  }
  return new Proved({ ...graph }) as unknown as Graph;
}

/** The graph as one run sees it, so that concurrent runs share nothing of their recording. */
function viewOf(graph: Pregel, recording: FrameworkRun): Pregel {
  const { store, checkpointer } = graph;
  return Object.assign(Object.create(graph), {
    store: store && observedStore(store, recording),
    checkpointer: typeof checkpointer === "object" ? observedSaver(checkpointer, recording) : checkpointer,
  });
}
