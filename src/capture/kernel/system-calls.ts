// What each traced system call means.
import { basename, resolve } from "node:path";
import type { KernelGap } from "../../format/kernel.ts";
import { remember } from "../../model/calls.ts";
import type { Fold } from "./fold.ts";
import { outsideSandbox, type Places, type Viewpoint } from "./places.ts";
import { addressIn, fileOf, type SystemCall, stringIn } from "./syntax.ts";

/** Where a call has a path: the argument that is its folder's descriptor, if any, and the one that is its name. */
type PathAt = [folder: number | undefined, name: number | undefined];

const FIRST: PathAt = [undefined, 0];
const SECOND: PathAt = [undefined, 1];
const AT: PathAt = [0, 1];
const DESCRIPTOR: PathAt = [0, undefined];

const each = <T>(names: string, value: T): [string, T][] => names.split(" ").map((name) => [name, value]);

const OPENS = new Map([
  ...each("open creat", FIRST),
  ...each("openat openat2", AT),
  ...each("open_by_handle_at pidfd_getfd", DESCRIPTOR),
]);
/** These change the file that a link leads to. */
const ALTERS = new Map([
  ...each("truncate truncate64 chmod chown chown32", FIRST),
  ...each("fchmodat fchmodat2 fchownat", AT),
  ...each("fchmod fchown fchown32", DESCRIPTOR),
]);
/** These make or remove the name itself. */
const NAMES = new Map<string, PathAt>([
  ...each("unlink rmdir mkdir mknod lchown lchown32", FIRST),
  ...each("unlinkat mkdirat mknodat", AT),
  ["symlink", SECOND],
  ["symlinkat", [1, 2]],
]);
const RENAMES = new Map([
  ...each<PathAt[]>("rename link", [FIRST, SECOND]),
  ...each<PathAt[]>("renameat renameat2 linkat", [AT, [2, 3]]),
]);
const MOUNTS = ["mount", "open_tree", "move_mount", "fsopen", "chroot", "pivot_root", "setns"];
const OTHERS = ["chdir", "fchdir", "connect", "seccomp", "ptrace", "io_uring_setup"];
export const STARTS: string[] = ["clone", "clone3", "fork", "vfork"];

export const TRACED_CALLS: string[] = [
  ...[OPENS, ALTERS, NAMES, RENAMES].flatMap((calls) => [...calls.keys()]),
  ...[...MOUNTS, ...OTHERS, ...STARTS, "execve", "execveat", "unshare"],
];

const REFUSALS = new Set(["EACCES", "EPERM", "EROFS"]);

/** The process that made a call. */
export interface Caller extends Viewpoint {
  fold: Fold;
}

interface CallListener {
  gap(cause: KernelGap["cause"]): void;
  /** Told before the change is noted, since it may show whose the process is. */
  writes(path: string): void;
}

/** Notes what calls do to files, and where they connect. Starting and ending processes is `Tasks`' part. */
export class CallReader {
  readonly #places: Places;
  readonly #listener: CallListener;
  /** Files that hold only what traced processes wrote, so that giving one a new name reads nothing. */
  readonly #fresh = new Map<string, true>();

  constructor(places: Places, listener: CallListener) {
    this.#places = places;
    this.#listener = listener;
  }

  read(call: SystemCall, caller: Caller): void {
    const { name, args, result, error } = call;
    // The kernel's own word mends whatever was missed.
    if (args[0]?.startsWith("AT_FDCWD</") && !error) caller.folder.path = fileOf(args[0])!;
    if (name === "connect") return void this.#connected(call, caller);
    // An interrupted call is made again.
    if ((error && !REFUSALS.has(error)) || result.startsWith("? ERESTART")) return;
    if (OPENS.has(name)) this.#opened(call, caller);
    else if (ALTERS.has(name) || NAMES.has(name)) this.#changed(call, caller);
    else if (RENAMES.has(name)) this.#renamed(call, caller);
    else if (error) return;
    else if (name.endsWith("chdir"))
      caller.folder.path =
        this.#placed(call, name === "chdir" ? FIRST : DESCRIPTOR, true, caller) ?? caller.folder.path;
    else if (MOUNTS.includes(name) && this.#givesOtherNames(call, caller)) this.#listener.gap("remounted");
    else if (escapes(call)) this.#listener.gap("escaped");
  }

  /** The path that an `execve` was given, and the file that this leads to. */
  programOf(call: SystemCall, caller: Caller): { path: string; file: string } {
    const at = call.name === "execve" ? FIRST : AT;
    const whole = spelt(call, at, caller) ?? "";
    return { path: stringIn(call.args[at[1]!]) || whole, file: this.#places.follow(whole, true, caller) ?? whole };
  }

  #opened(call: SystemCall, caller: Caller): void {
    const { name, args, result, error } = call;
    const at = OPENS.get(name)!;
    const flags = { creat: "O_WRONLY|O_TRUNC", pidfd_getfd: "O_RDWR" }[name] ?? args[(at[1] ?? 1) + 1] ?? "";
    const opened = fileOf(result);
    const file = opened && outsideSandbox(opened);
    if (file) remember(caller.files, Number.parseInt(result, 10), file);
    else if (/^\d+$/.test(result)) this.#listener.gap("unplaced");
    // Such a descriptor only holds a place, or lists names.
    if (/O_PATH|O_DIRECTORY|O_TMPFILE/.test(flags)) return;
    const given = at[1] === undefined ? undefined : spelt(call, at, caller);
    const named = given && outsideSandbox(resolve(given));
    const writes = /O_WRONLY|O_RDWR|O_CREAT|O_TRUNC/.test(flags);
    const isFresh = /O_TRUNC|O_CREAT\|O_EXCL/.test(flags);
    if (writes && file) this.#listener.writes(file);
    if (isFresh && file) remember(this.#fresh, file, true);
    const [listed, listedName] = [file, named].map((path) => path && this.#places.nameOf(path));
    const { fold } = caller;
    for (const path of listed === listedName ? [listed] : [listed, listedName]) {
      if (!path) continue;
      if (error) fold.refused.add(path);
      if (!error && writes) fold.changed.add(path);
      if (!error && !isFresh && !flags.includes("O_WRONLY")) fold.read.add(path);
    }
    if (listed && named && named !== file) fold.link(listedName ?? named, listed);
  }

  #changed(call: SystemCall, caller: Caller): void {
    const { name, args, error } = call;
    const follows = ALTERS.has(name) && !args.at(-1)!.includes("AT_SYMLINK_NOFOLLOW");
    const path = this.#placed(call, ALTERS.get(name) ?? NAMES.get(name)!, follows, caller);
    if (!path) return;
    const isFolder = /^(mk|rm)dir/.test(name) || args[2] === "AT_REMOVEDIR";
    this.#note(error ? caller.fold.refused : caller.fold.changed, path, isFolder ? "/" : "");
    if (error || ALTERS.has(name)) return;
    if (name.startsWith("symlink")) this.#places.linked(path, stringIn(args[0]) ?? "");
    else this.#places.removed(path);
  }

  /** Under its new name a file can be read or changed unnoticed, so giving it one counts as both. */
  #renamed(call: SystemCall, caller: Caller): void {
    const { name, args, error } = call;
    const [fromAt, toAt] = RENAMES.get(name)!;
    const from = this.#placed(call, fromAt!, args.at(-1)!.includes("AT_SYMLINK_FOLLOW"), caller);
    const to = this.#placed(call, toAt!, false, caller);
    if (!from || !to) return;
    const { read, changed, refused } = caller.fold;
    for (const path of [from, to]) this.#note(error ? refused : changed, path);
    if (error) return;
    const sources = args.at(-1)!.includes("RENAME_EXCHANGE") ? [from, to] : [from];
    for (const path of sources) if (!this.#fresh.has(path)) this.#note(read, path);
    this.#fresh.delete(to);
    if (name.startsWith("rename")) this.#places.renamed(from, to);
    // Its files would be outside all that is listed, or the run's folder another.
    if (this.#places.holdsProject(from)) this.#listener.gap("remounted");
  }

  #connected({ args, error }: SystemCall, { fold }: Caller): void {
    // Every look-up of a user's name tries a socket that is seldom there.
    const address = error === "ENOENT" ? undefined : addressIn(args[1]);
    if (address) fold.connect(address);
  }

  /** A sandbox that shows files where they already are hides nothing. */
  #givesOtherNames(call: SystemCall, caller: Caller): boolean {
    const { name, args, result } = call;
    const placed = (at: PathAt): string | undefined => this.#placed(call, at, true, caller);
    const moves = (from?: string, to?: string): boolean =>
      from !== undefined && from !== to && this.#places.reaches(from);
    switch (name) {
      case "mount":
        if (args[3]!.includes("MS_REMOUNT")) return false;
        return /MS_BIND|MS_MOVE/.test(args[3]!) ? moves(placed(FIRST), placed(SECOND)) : args[2] === '"overlay"';
      case "open_tree":
        remember(caller.files, Number.parseInt(result, 10), placed(AT) ?? "/");
        return false;
      case "move_mount":
        return moves(caller.files.get(Number.parseInt(args[0]!, 10)) ?? placed(AT), placed([2, 3]));
      case "fsopen":
        return args[0] === '"overlay"';
      case "chroot":
        return moves(placed(FIRST), "/");
      case "pivot_root":
        return !/^(oldroot|\.)$/.test(basename(stringIn(args[1]) ?? ""));
      default:
        return /^0$|CLONE_NEWNS/.test(args[1]!);
    }
  }

  #placed(call: SystemCall, at: PathAt, toEnd: boolean, caller: Caller): string | undefined {
    const whole = spelt(call, at, caller);
    const path = whole && this.#places.follow(whole, toEnd, caller);
    // A descriptor with no file is a pipe's or a socket's.
    if (!path && !call.error && !(at === DESCRIPTOR && call.args[0]!.includes("<"))) this.#listener.gap("unplaced");
    return path;
  }

  #note(paths: Fold["read"], path: string, ending = ""): void {
    const name = this.#places.nameOf(path);
    if (name) paths.add(name + ending);
  }
}

/** The absolute path, with its links and dots still in it. */
function spelt({ args }: SystemCall, [folderAt, nameAt]: PathAt, caller: Caller): string | undefined {
  const name = nameAt === undefined || args[nameAt] === "NULL" ? "" : stringIn(args[nameAt]);
  if (name === undefined || name.startsWith("/")) return name;
  const descriptor = folderAt === undefined ? "AT_FDCWD" : args[folderAt];
  const folder = descriptor === "AT_FDCWD" ? caller.folder.path : fileOf(descriptor);
  return folder && name ? `${folder}/${name}` : folder;
}

/** A filter with a listener outranks strace's, and a process that strace does not follow can be made to do anything. */
const escapes = ({ name, args }: SystemCall): boolean =>
  name === "seccomp" ? /NEW_LISTENER/.test(args[1]!) : name === "ptrace" && /ATTACH|SEIZE/.test(args[0]!);
