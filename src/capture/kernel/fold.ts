// What some processes did, in memory that does not grow with their number.
import type { KernelSaw } from "../../format/kernel.ts";
import { FoldedPaths } from "./folded-paths.ts";
import { FoldedPrograms } from "./folded-programs.ts";

const MOST_CONNECTIONS = 100;
const MOST_LINKS = 200;

export class Fold {
  readonly programs = new FoldedPrograms();
  readonly read = new FoldedPaths();
  readonly changed = new FoldedPaths();
  readonly refused = new FoldedPaths();
  readonly #links = new Map<string, string>();
  readonly #connections = new Set<string>();

  /** How many entries it has. */
  get size(): number {
    return this.programs.size + this.read.size + this.changed.size + this.refused.size + this.#connections.size;
  }

  /** It should be recorded before it has to leave a link out. */
  get isCrowded(): boolean {
    return this.#links.size > MOST_LINKS / 2;
  }

  link(name: string, path: string): void {
    // Some package managers reach every file through a link.
    if (this.#links.size < MOST_LINKS && !path.includes("node_modules/")) this.#links.set(name, path);
  }

  connect(address: string): void {
    if (!this.#connections.has(address))
      this.#connections.add(this.#connections.size < MOST_CONNECTIONS ? address : "…");
  }

  absorb(other: Fold): void {
    this.programs.absorb(other.programs);
    for (const paths of ["read", "changed", "refused"] as const) this[paths].absorb(other[paths]);
    for (const [name, path] of other.#links) this.link(name, path);
    for (const address of other.#connections) this.connect(address);
  }

  members(mask: (word: string) => string): Omit<KernelSaw, "type" | "by"> {
    return {
      programs: this.programs.list(mask),
      read: this.read.list(),
      changed: this.changed.list(),
      refused: this.refused.list(),
      links: this.#links.size > 0 ? [...this.#links].map(([name, path]) => ({ name, path })) : undefined,
      connections: this.#connections.size > 0 ? [...this.#connections] : undefined,
    };
  }
}
