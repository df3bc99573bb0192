// A graph runs whether or not its stream is read, but only a reader learns that it has ended.

type Link<Item> = { item: Item; rest: Promise<Link<Item>> } | undefined;

/** Passes on `items`, and calls `over` at their end even if the reader has walked away. */
export async function* readAhead<Item>(items: AsyncIterator<Item>, over: () => Promise<void>): AsyncGenerator<Item> {
  async function read(): Promise<Link<Item>> {
    const { done, value } = await items.next().catch((error) => over().then(() => Promise.reject(error)));
    if (done) return void (await over());
    const rest = read();
    // The reader gets the error when it comes that far, which may be never.
    rest.catch(() => {});
    return { item: value, rest };
  }
  for (let link = await read(); link; link = await link.rest) yield link.item;
}
