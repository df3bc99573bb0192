import type { AsyncLocalStorage } from "node:async_hooks";

/** Reads a stream with `store` as the async context. A generator's code otherwise runs in that of its reader. */
export function within<Store, Item>(
  storage: AsyncLocalStorage<Store>,
  store: Store,
  open: () => AsyncIterable<Item>,
): AsyncIterable<Item> {
  const items = (async function* () {
    yield* open();
  })();
  const next = () => storage.run(store, () => items.next());
  return { [Symbol.asyncIterator]: () => ({ next, return: () => items.return() }) };
}
