// A list of paths that stays small: past a limit, its fullest folders stand for what is in them.
import type { KernelPath } from "../../format/kernel.ts";

const MOST_PATHS = 1000;
const AFTER_FOLDING = 300;
/** Past each of these counts of names, a new name that starts with a dot keeps only so many characters. */
const SHORTENINGS = [
  [400, 1],
  [300, 2],
  [100, 4],
] as const;
const MOST_ENDINGS = 100;
/** The run's folder, in which every other entry lies too. */
const TOP = "";

/** What is kept of a folder's paths. */
class Contents {
  times = 0;
  readonly dotted = new Set<string>();
  readonly endings = new Set<string>();

  /** `below` is a path from the folder. */
  add(below: string, times = 1): void {
    this.times += times;
    for (const name of below.split("/")) {
      if (name.startsWith(".")) this.#addDotted(name);
      else if (name.includes(".")) this.#addEnding(`*${name.slice(name.lastIndexOf("."))}`);
    }
  }

  absorb(below: string, other: Contents): void {
    this.add(below, other.times);
    for (const name of other.dotted) this.#addDotted(name);
    for (const ending of other.endings) this.#addEnding(ending);
  }

  #addDotted(name: string): void {
    if (this.dotted.has(name)) return;
    const [, length] = SHORTENINGS.find(([count]) => this.dotted.size >= count) ?? [];
    this.dotted.add(length && name.length > length ? `${name.slice(0, length).toWellFormed()}*` : name);
  }

  #addEnding(ending: string): void {
    if (!this.endings.has(ending)) this.endings.add(this.endings.size < MOST_ENDINGS ? ending : "*.*");
  }
}

/** The folders that a path lies in, from the outermost, each with its slash. The home and `..` lie in no other. */
function foldersOf(path: string): string[] {
  const start = /^(~\/|(\.\.\/)+)?/.exec(path)![0];
  const folders = [start];
  for (let at = path.indexOf("/", start.length); at >= 0; at = path.indexOf("/", at + 1))
    folders.push(path.slice(0, at + 1));
  return folders;
}

export class FoldedPaths {
  readonly #paths = new Set<string>();
  readonly #folders = new Map<string, Contents>();

  get size(): number {
    return this.#paths.size + this.#folders.size;
  }

  add(path: string): void {
    if (this.#paths.has(path)) return;
    const folder = this.#foldedAround(path);
    if (folder !== undefined) return void this.#folders.get(folder)!.add(path.slice(folder.length));
    this.#paths.add(path);
    this.#shrink();
  }

  absorb(other: FoldedPaths): void {
    for (const [folder, contents] of other.#folders) {
      const outer = this.#foldedAround(folder) ?? folder;
      this.#fold(outer).absorb(folder.slice(outer.length), contents);
    }
    for (const path of other.#paths) this.add(path);
    this.#shrink();
  }

  list(): KernelPath[] | undefined {
    const folders = [...this.#folders].map(([folder, { times, dotted, endings }]) => ({
      folder: folder === TOP ? "./" : folder,
      times,
      names: [...dotted, ...endings].sort(),
    }));
    return this.size === 0 ? undefined : [...[...this.#paths].sort(), ...folders];
  }

  #foldedAround(path: string): string | undefined {
    return this.#folders.size === 0 ? undefined : foldersOf(path).find((folder) => this.#folders.has(folder));
  }

  #shrink(): void {
    if (this.size <= MOST_PATHS) return;
    for (let before = Infinity; this.size > AFTER_FOLDING && this.size < before; ) {
      before = this.size;
      this.#fold(this.#fullest());
    }
  }

  /** The deepest folder that holds a tenth of the entries. The less that is folded, the more a rule can decide. */
  #fullest(): string {
    const counts = new Map<string, number>();
    for (const entry of [...this.#paths, ...this.#folders.keys()])
      for (const folder of foldersOf(entry)) counts.set(folder, (counts.get(folder) ?? 0) + 1);
    const full = [...counts].filter(([, count]) => count >= this.size / 10);
    const innermost = full.filter(([folder]) => !full.some(([other]) => other !== folder && isIn(folder, other)));
    return innermost.sort((a, b) => b[1] - a[1])[0]?.[0] ?? TOP;
  }

  #fold(folder: string): Contents {
    const contents = this.#folders.get(folder) ?? new Contents();
    for (const path of this.#paths) {
      if (isIn(folder, path) && this.#paths.delete(path)) contents.add(path.slice(folder.length));
    }
    for (const [inner, its] of this.#folders) {
      if (inner !== folder && isIn(folder, inner) && this.#folders.delete(inner))
        contents.absorb(inner.slice(folder.length), its);
    }
    this.#folders.set(folder, contents);
    return contents;
  }
}

const isIn = (folder: string, path: string): boolean => path.startsWith(folder) && foldersOf(path).includes(folder);
