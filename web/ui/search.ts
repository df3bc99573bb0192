import { useEffect, useState } from "preact/hooks";
import { reasonOf } from "../../src/lib/errors.ts";
import type { WorkerClient } from "../client.ts";
import type { Filter, Matches } from "../protocol.ts";

/** The matches so far. `filter` is the one that they are for, which may be an earlier one. */
export type SearchState = Matches & { filter: Filter; error?: string };

/** Searches a turn at a time, and stops when the filter changes. */
export function useSearch(client: WorkerClient, name: string, filter: Filter): SearchState | undefined {
  const [found, setFound] = useState<SearchState>();
  useEffect(() => {
    let current = true;
    async function search(): Promise<void> {
      let seqs: number[] = [];
      for (let from: number | undefined = 0; from !== undefined; ) {
        const more: Matches = await client.ask("find", name, filter, from);
        if (!current) return;
        if (more.seqs.length > 0) seqs = seqs.concat(more.seqs);
        setFound({ filter, seqs, rest: more.rest });
        from = more.rest?.from;
      }
    }
    search().catch((error) => current && setFound({ filter, seqs: [], error: reasonOf(error) }));
    return () => {
      current = false;
    };
  }, [filter]);
  return found;
}
