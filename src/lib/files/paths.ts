import { accessSync, statSync } from "node:fs";
import { dirname, sep } from "node:path";

/** Whether the path is that folder or lies below it. Both are absolute and resolved. */
export const isWithin = (folder: string, path: string): boolean =>
  path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);

export function mayAccess(path: string, mode: number): boolean {
  try {
    accessSync(path, mode);
    return true;
  } catch {
    return false;
  }
}

/** The nearest first, and without the root. */
export function ancestorsOf(path: string): string[] {
  const parent = dirname(path);
  return parent === dirname(parent) ? [] : [parent, ...ancestorsOf(parent)];
}

/** The same for every path of one file. Undefined if the path leads to none. */
export function identityOf(path: string): string | undefined {
  try {
    const { dev, ino } = statSync(path, { bigint: true });
    return `${dev} ${ino}`;
  } catch {
    return undefined;
  }
}

export const isSameFile = (one: string, other: string): boolean =>
  identityOf(one) !== undefined && identityOf(one) === identityOf(other);
