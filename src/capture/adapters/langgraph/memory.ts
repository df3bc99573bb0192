// Stores and checkpoint savers have no callbacks, so each run gets its own view of them.
import type { RunnableConfig } from "@langchain/core/runnables";
import type { BaseCheckpointSaver, BaseStore, Operation } from "@langchain/langgraph";
import type { FrameworkRun } from "../framework-run.ts";

/** A node's `get`, `put`, `search` and `delete` all reach the store as `batch`. */
export function observedStore(store: BaseStore, recording: FrameworkRun): BaseStore {
  // LangGraph batches a run's operations in front of the real store, which it unwraps for the next run.
  const real = "lg_name" in store && "store" in store ? (store.store as BaseStore) : store;
  return delegating(real, {
    async listNamespaces(options = {}) {
      const value = await real.listNamespaces(options);
      recording.anywhere.record({ type: "memory_op", op: "list", key: options, value });
      return value;
    },
    async batch(operations) {
      const results = await real.batch(operations);
      for (const [index, operation] of operations.entries())
        recording.anywhere.record({ type: "memory_op", ...describe(operation, results[index]) });
      return results;
    },
  });
}

function describe(operation: Operation, result: unknown): { op: string; key: unknown; value?: unknown } {
  if ("namespacePrefix" in operation) return { op: "search", key: operation, value: result };
  if (!("key" in operation)) return { op: "list", key: operation, value: result };
  const key = [...operation.namespace, operation.key];
  if (!("value" in operation)) return { op: "read", key, value: (result as { value: unknown } | null)?.value ?? null };
  return operation.value === null ? { op: "delete", key } : { op: "write", key, value: operation.value };
}

/** The state is recorded as it is loaded. What is saved follows from that and the nodes' outputs. */
export function observedSaver(saver: BaseCheckpointSaver, recording: FrameworkRun): BaseCheckpointSaver {
  function record(op: string, { configurable }: RunnableConfig, value: unknown): void {
    const { thread_id, checkpoint_ns, checkpoint_id } = configurable ?? {};
    recording.anywhere.record({ type: "memory_op", op, key: { thread_id, checkpoint_ns, checkpoint_id }, value });
  }
  return delegating(saver, {
    async getTuple(config) {
      const saved = await saver.getTuple(config);
      record("checkpoint_read", saved?.config ?? config, saved?.checkpoint.channel_values ?? null);
      return saved;
    },
    async put(config, checkpoint, metadata, versions) {
      const saved = await saver.put(config, checkpoint, metadata, versions);
      record("checkpoint_write", saved, metadata);
      return saved;
    },
  });
}

/** Another implementation of the same interface. Its other methods are the real object's, which may have private members. */
function delegating<Real extends object>(real: Real, methods: Partial<Real>): Real {
  return new Proxy(real, {
    get(_, name) {
      if (Object.hasOwn(methods, name)) return Reflect.get(methods, name);
      const member: unknown = Reflect.get(real, name);
      return typeof member === "function" && name !== "constructor" ? member.bind(real) : member;
    },
  });
}
