// To callbacks, a conditional edge looks like any runnable that a node calls, and its output is a key, not a node.
// Edges and a `Command`'s `goto` both pass through `Branch._route`, which hands the real destinations to a writer.
import type { RunnableConfig } from "@langchain/core/runnables";
import { END, MessagesAnnotation, StateGraph } from "@langchain/langgraph";
import { requireMethod } from "../overriding.ts";
import { ProofHandler } from "./handler.ts";

type RouteWriter = (destinations: (string | { node: string })[], config: RunnableConfig) => unknown;

interface Branch {
  path: { name?: string };
  _route(input: unknown, config: RunnableConfig, writer: RouteWriter, reader: unknown): Promise<unknown>;
}

const observed = new WeakSet<Branch>();

/** Outside a recorded run, routing is as it was. */
export function observeRouting(builder: object = new StateGraph(MessagesAnnotation)): void {
  // The class is not exported, so a scratch builder makes one.
  const scratch = Object.assign(Object.create(builder), { branches: {}, compiled: false });
  const [branch] = Object.values(scratch.addConditionalEdges("source", () => END).branches.source);
  const prototype: Branch = Object.getPrototypeOf(branch);
  requireMethod("@langchain/langgraph", prototype, "_route");
  if (observed.has(prototype)) return;
  observed.add(prototype);

  const route = prototype._route;
  prototype._route = function (input, config, write, reader) {
    const recording = ProofHandler.in(config)?.recording;
    const reason = this.path.name === "<control_branch>" ? "Command" : "conditional edge";
    const writer: RouteWriter = (destinations, writerConfig) => {
      const nodes = destinations.map((to) => (typeof to === "string" ? to : to.node));
      // Every node has a branch for `Command`s, which chooses nothing when there is none.
      if (nodes.length > 0 || reason !== "Command") {
        const node = config.metadata?.langgraph_node as string | undefined;
        recording?.record({ type: "decision", node, choice: nodes.length === 1 ? nodes[0] : nodes, reason });
      }
      return write(destinations, writerConfig);
    };
    return route.call(this, input, config, writer, reader);
  };
}
