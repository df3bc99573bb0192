/** What stands in a proof where a secret stood. */
export const marker = (kind: string): string => `[masked:${kind}]`;

/** Finds every marker, and captures its kind. It is global: use it with `matchAll`, `replace` or `split`. */
export const MARKER: RegExp = /\[masked:([a-z0-9-]{1,40})\]/g;
