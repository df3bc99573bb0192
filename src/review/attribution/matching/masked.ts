// A proof has a line with its secrets masked, and a commit has it in the clear.
import { MARKER } from "../../../format/marker.ts";
import type { Edit, Origin } from "../evidence.ts";
import type { Key } from "../lines.ts";

/** A masked line must keep this much of itself to be told from others. */
const LEFT_OF_MASKED = 4;

const isMasked = (key: Key): boolean => key.includes("[masked:");

/** What stands around its markers, if it has any and that is enough to know it by. */
export function partsOfMasked(key: Key): string[] | undefined {
  if (!isMasked(key)) return undefined;
  const parts = key.split(MARKER).filter((_, part) => part % 2 === 0);
  return parts.join("").length >= LEFT_OF_MASKED ? parts : undefined;
}

/** `key` is the line as the edit made it. */
export const originOf = ({ origin }: Edit, key: Key): Origin => (isMasked(key) ? { ...origin, masked: key } : origin);
