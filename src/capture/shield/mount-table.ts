// Linux's mounts, as proc_pid_mountinfo(5) and fstab(5) spell them.
import { readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { isSameFile, isWithin } from "../../lib/files/paths.ts";

interface Mounted {
  device: string;
  /** The folder of its file system that it shows. */
  root: string;
  target: string;
  flags: string[];
}

export type Bind = { source: string; target: string; flags?: string[] };

const unescaped = (field: string): string =>
  field.replace(/\\([0-7]{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8)));

const escaped = (field: string): string =>
  field.replace(/[ \t\n\\]/g, (character) => `\\${character.charCodeAt(0).toString(8).padStart(3, "0")}`);

/** `mount --all` passes over the root, and over a target that it knows as mounted, but not if they are spelt so. */
export const fstabOf = (binds: Bind[]): string =>
  binds
    .map(({ source, target, flags = [] }) => `${escaped(source)} /.${escaped(target)} none ${["rbind", ...flags]}\n`)
    .join("");

export class MountTable {
  readonly #mounts: Mounted[] = readFileSync("/proc/self/mountinfo", "utf8")
    .split("\n")
    .slice(0, -1)
    .map((line) => {
      const [, , device = "", root = "", target = "", flags = ""] = line.split(" ");
      return { device, root: unescaped(root), target: unescaped(target), flags: flags.split(",") };
    });

  /** Every path of the file at this real path. A file system can be mounted twice, as WSL mounts its root. */
  namesOf(path: string): string[] {
    const own = this.#holding(path);
    if (!own) return [path];
    const within = join(own.root, relative(own.target, path));
    const others = this.#mounts
      .filter(({ device, root }) => device === own.device && isWithin(root, within))
      .map(({ root, target }) => join(target, relative(root, within)));
    return [...new Set([path, ...others])].filter((name) => isSameFile(name, path));
  }

  /** What makes a bind of this real path read-only. In a user namespace it must repeat its mount's other flags. */
  readOnlyFlags(path: string): string[] {
    return ["ro", ...(this.#holding(path)?.flags ?? []).filter((flag) => /^no(suid|dev|exec)$/.test(flag))];
  }

  #holding(path: string): Mounted | undefined {
    const above = this.#mounts.filter(({ target }) => isWithin(target, path));
    return above.sort((a, b) => a.target.length - b.target.length).at(-1);
  }
}
