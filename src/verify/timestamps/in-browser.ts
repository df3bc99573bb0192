import type { OpenTimestamp } from "./timestamp.ts";

/** A browser has no X.509, so the page shows a timestamp as unchecked. */
export const openTimestamp = undefined as OpenTimestamp | undefined;
