// Where a node sent the run next. A `Command` is in the node's output. A conditional edge has no callback of its own: it
// runs as a chain after the node's work, and its output is a key that only the graph's builder can turn into a node.
import type { Runnable } from "@langchain/core/runnables";
import { isCommand } from "@langchain/langgraph";

export interface Edge {
  path: Runnable;
  ends?: Record<string, string>;
}

/** What routing needs of a `StateGraph`. */
export interface Builder {
  nodes: Record<string, { runnable?: { builder?: Builder } } | undefined>;
  branches: Record<string, Record<string, Edge> | undefined>;
}

/** A chain that ran directly inside a node. */
export interface ChainRun {
  name: string | undefined;
  output?: unknown;
}

export interface Decision {
  choice: string | string[];
  reason: "Command" | "conditional edge";
}

/** In the order in which they run. */
export const edgesOf = (builder: Builder | undefined, node: string): Edge[] =>
  Object.values(builder?.branches[node] ?? {});

/** A node that returns a `Send` routes as one that returns a `Command` with it. */
export function commandDecisions(output: unknown): Decision[] {
  const value = bare(output);
  const targets = isSend(value)
    ? [value]
    : [value]
        .flat()
        .filter(isCommand)
        .flatMap(({ goto }) => goto ?? []);
  return targets.length > 0 ? [decisionOf(targets.map(nodeOf), "Command")] : [];
}

/** The edges are a node's last chains. If their names do not bear that out, nothing is claimed. */
export function edgeDecisions(edges: Edge[], chains: ChainRun[]): Decision[] {
  const last = chains.slice(chains.length - edges.length);
  if (!edges.every(({ path }, index) => last[index]?.name === nameOf(path) && "output" in last[index])) return [];
  return edges.map((edge, index) => edgeDecision(edge, last[index]?.output));
}

export function edgeDecision({ ends }: Edge, output: unknown): Decision {
  const nodes = [bare(output)].flat().map((key) => (isSend(key) || !ends ? nodeOf(key) : String(ends[String(key)])));
  return decisionOf(nodes, "conditional edge");
}

const nameOf = (path: Runnable & { config?: { runName?: string } }): string => path.config?.runName ?? path.getName();

const decisionOf = (nodes: string[], reason: Decision["reason"]): Decision => ({
  choice: nodes.length === 1 ? nodes[0]! : nodes,
  reason,
});

const isSend = (value: unknown): value is { node: string } =>
  typeof Object(value).node === "string" && Object(value).lg_name === "Send";

const nodeOf = (target: unknown): string => (isSend(target) ? target.node : String(target));

/** LangChain puts an output that is a list, or no object, under `output`. */
const bare = (output: unknown): unknown => (Object.hasOwn(Object(output), "output") ? Object(output).output : output);
