// Which file a path means, and whether it is one that the kernel record lists.
import { lstatSync, readlinkSync, realpathSync } from "node:fs";
import { relative, resolve } from "node:path";
import { isWithin } from "../../lib/files/paths.ts";
import { remember } from "../../model/calls.ts";
import { ifThere } from "../process/processes.ts";

/** Linux follows no more. */
const MOST_LINKS = 40;

/** While bubblewrap builds a sandbox, it has the same files under these two folders. */
export const outsideSandbox = (path: string): string => path.replace(/^\/(old|new)root(\/|$)/, "/");

/** What `/proc/self` means to the process that names it. */
export interface Viewpoint {
  folder: { path: string };
  files: Map<number, string>;
}

export class Places {
  readonly home: string | undefined;
  readonly #folder: string;
  readonly #project: string;
  /** Where each path leads, or null if it is no link. A link that a traced process made is known after it has gone. */
  readonly #links = new Map<string, string | null>();

  /** `folder` is the run's, and `project` the top of its repository. */
  constructor(folder: string, project: string, home: string | undefined) {
    this.#folder = folder;
    this.#project = project;
    this.home = home ? ifThere(() => realpathSync(home)) : undefined;
  }

  /** As the record spells it. Undefined outside the project and the home. */
  nameOf(path: string): string | undefined {
    if (isWithin(this.#project, path)) {
      const isBelow = path.startsWith(`${this.#folder}/`);
      const name = isBelow ? path.slice(this.#folder.length + 1) : relative(this.#folder, path) || ".";
      return name.startsWith("~") ? `./${name}` : name;
    }
    // Some accounts have the root for a home.
    if (!this.home || this.home === "/" || !isWithin(this.home, path)) return undefined;
    return `~${path.slice(this.home.length)}`;
  }

  /** Whether any file that the record lists is this one, or lies below it. */
  reaches(path: string): boolean {
    return this.nameOf(path) !== undefined || this.holdsProject(path) || isWithin(path, this.home ?? "/");
  }

  holdsProject(path: string): boolean {
    return isWithin(path, this.#folder);
  }

  linked(path: string, target: string): void {
    remember(this.#links, path, target);
  }

  removed(path: string): void {
    this.#links.delete(path);
  }

  renamed(from: string, to: string): void {
    const target = this.#links.get(from);
    this.#links.delete(from);
    if (target) this.linked(to, target);
    else this.#links.delete(to);
  }

  /**
   * Follows the links in an absolute path, and its last part too with `toEnd`. Only for an open does the kernel say
   * which file it was. Undefined if the path leads through a descriptor, or another process, that is not known.
   */
  follow(path: string, toEnd: boolean, { folder, files }: Viewpoint): string | undefined {
    const rest = path.split("/").filter(Boolean).reverse();
    let reached = "";
    for (let links = 0; rest.length > 0 && links <= MOST_LINKS; ) {
      const part = rest.pop()!;
      if (part === "." || part === "..") {
        reached = resolve("/", reached, part).replace(/^\/$/, "");
        continue;
      }
      const next = `${reached}/${part}`;
      let target: string | null | undefined = null;
      if (rest.length > 0 || toEnd) {
        const [, owner, name, descriptor] = /^\/proc\/([^/]+)\/(?:task\/\d+\/)?(root|cwd|fd\/(\d+))$/.exec(next) ?? [];
        if (!next.startsWith("/proc/")) target = this.#targetOf(next);
        else if (name === "root") target = "/";
        else if (owner && !owner.endsWith("self")) target = undefined;
        else if (owner) target = descriptor ? files.get(Number(descriptor)) : folder.path;
      }
      if (target === undefined) return undefined;
      if (target === null) reached = next;
      else {
        links++;
        if (target.startsWith("/")) reached = "";
        rest.push(...target.split("/").filter(Boolean).reverse());
      }
    }
    return outsideSandbox(reached || "/");
  }

  #targetOf(path: string): string | null {
    let target = this.#links.get(path);
    if (target === undefined) {
      const isLink = ifThere(() => lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink());
      target = (isLink && ifThere(() => readlinkSync(path))) || null;
      remember(this.#links, path, target);
    }
    return target;
  }
}
