/**
 * Does a job for each item, with up to `most` under way, so that their waits overlap. After a failure it begins no
 * more, and it throws only once none is at work, so the caller may then remove what they were writing.
 */
export async function eachAtOnce<Item>(
  items: Iterable<Item> | AsyncIterable<Item>,
  most: number,
  job: (item: Item) => Promise<unknown>,
): Promise<void> {
  const queue = (async function* () {
    yield* items;
  })();
  const workers = Array.from({ length: most }, async () => {
    for await (const item of queue) await job(item);
  });
  await Promise.allSettled(workers);
  await Promise.all(workers);
}
