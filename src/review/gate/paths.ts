// The rules on which files a run may change or read.
import { posix } from "node:path";
import { MARKER } from "../../format/marker.ts";
import { remember } from "../../model/calls.ts";
import { isKnown, literal, pathFrom, type ShellWord, SOMEWHERE } from "../../model/shell/program.ts";
import { runsElsewhere } from "../../model/shell/starters.ts";
import type { ObservedCall, ShellCommand } from "./activity.ts";
import type { GitChanges } from "./code.ts";
import { type PolicyRule, refusingUnseen } from "./conduct.ts";
import { quoted, Refusals, type RuleFinding } from "./finding.ts";
import { NESTED_WORKTREE, type Placer, resolveFrom, resolveWord, UNNAMED_ROOT } from "./folders.ts";
import { globsIn, isProse, type PathUse, pathsGiven } from "./given-paths.ts";
import { KernelPaths } from "./kernel-paths.ts";
import type { Landmarks } from "./landmarks.ts";
import { LONGEST_PATH, PathPatterns } from "./path-patterns.ts";
import type { AllowAndDeny } from "./policy.ts";

const MOST_PARTS = 32;
/** The most paths that are tried for one call, with those that its globs stand for. */
const MOST_TRIED = 20_000;

/** Matching takes time by the square of a path's depth, so an argument of very many parts loses its middle. */
function shortened(path: string): string {
  const parts = path.split("/");
  return parts.length > MOST_PARTS ? parts.toSpliced(MOST_PARTS / 2, parts.length - MOST_PARTS).join("/") : path;
}

const isAbsolute = (pattern: string): boolean => /^!?\//.test(pattern);

const withSlash = (folder: string): string => (folder === "/" ? folder : `${folder}/`);

/** No file of a project: a device, or a scratch file directly in /tmp. */
const isScratch = (path: string, root: string): boolean =>
  /^\/dev\/(null|stdout|stderr)$/.test(path) || (/^\/tmp\/\w[\w.-]*$/.test(path) && !/^\/(tmp)?$/.test(root));

/** A path, and what is known of it. */
interface Sighting {
  seq: number;
  /** From the top of the repository, or absolute if it is not known to lie inside. */
  path: string;
  /** As the call gave it. */
  written: string;
  mayBeFolder: boolean;
  /** It may name a file of the project in a way that cannot be followed. */
  isVague?: boolean;
  command?: string;
  /** A string in the command's inline code names it, and may be mere text. */
  isInCode?: boolean;
}

type Given = Pick<Sighting, "command" | "isVague" | "isInCode"> & {
  removes?: boolean;
  isFile?: boolean;
  /** It only narrows a search. */
  isFilter?: boolean;
};

/** A path that starts at a home folder or an expansion, or leads to one's settings, such as `/home/me/.ssh`. */
const UNPLACED = /^\/([~$`%]|(root|(\w:\/)?(home|Users)\/[^/]+)\/\.)/;

/** An absolute path may have been put together from guesses, so it is shown as it was written. */
const shown = ({ path, written }: Sighting): string => quoted(path.startsWith("/") ? written : path);

const topOf = ({ root, start }: Landmarks): string =>
  start?.folder ? posix.join(root, "../".repeat(start.folder.split("/").length - 1), "/") : withSlash(root);

/** Without `place`, the repository is the one that the recorder saw, or else the run's folder. */
export function pathsRule(
  rule: PathUse,
  { allow, deny = [] }: AllowAndDeny,
  landmarks: Landmarks,
  place?: Placer,
): PolicyRule {
  const refusals = new Refusals(rule);
  /** Each path is judged once in each way, and refused once. */
  const judged = new Map<string, true>();
  const refusedPaths = new Set<string>();
  const denied = new PathPatterns(deny);
  const deniedOutside = new PathPatterns(deny.filter(isAbsolute));
  const allowedInside = new PathPatterns(allow ?? []);
  const allowedOutside = new PathPatterns(allow?.filter(isAbsolute) ?? []);
  /** What an edit, a redirection or `touch` wrote is a file, and no submodule. */
  const files = new Map<string, true>();
  const kernel = new KernelPaths(rule, { allow, deny }, { refusals, locate, root: () => landmarks.root });
  let tried = 0;

  function began(call: ObservedCall): void {
    tried = 0;
    checkCall(call);
    if (tried > MOST_TRIED) refusals.undecided(call.seq, "a call names too many paths");
  }

  function checkCall({ seq, action, folders, command }: ObservedCall): void {
    if (command) checkCommand(seq, command, folders);
    else if (rule === "reads" && action.kind === "read") {
      for (const path of action.paths) {
        check({ seq, path: locate(resolveFrom(folders[0]!, path)), written: path, mayBeFolder: true }, true);
        if (/[*?]/.test(path)) for (const glob of globsIn(path)) checkGiven(seq, glob, folders[0]!);
      }
      for (const glob of action.globs?.flatMap(globsIn) ?? []) {
        for (const top of [".", ...action.paths])
          checkGiven(seq, pathFrom(literal(top), glob), folders[0]!, { isFilter: true });
      }
    } else if (rule === "changes" && action.kind === "edit") {
      for (const path of action.changes.flatMap(({ path, movedTo }) => (movedTo ? [path, movedTo] : [path]))) {
        const located = locate(resolveFrom(folders[0]!, path));
        remember(files, located, true);
        check({ seq, path: located, written: path, mayBeFolder: false }, !isScratch(path, landmarks.root));
      }
    }
  }

  /** Not every argument is a path, so arguments are held against `deny` but not against `allow`. */
  function checkCommand(seq: number, command: ShellCommand, folders: string[]): void {
    if (deny.length === 0) return;
    const { unknown, reading, windows } = command;
    if (unknown) refusals.undecided(seq, unknown);
    if (reading.problem) return;
    for (const program of reading.programs) {
      const removes = rule === "changes" && /^(rm|mv|remove-item)$/.test(program.name ?? "");
      const takesFiles = /^(touch|tee|truncate)$/.test(program.name ?? "");
      const redirected = pathsGiven({ ...program, name: "" }, rule).length;
      for (const [at, word] of pathsGiven(program, rule).entries()) {
        const isFile = takesFiles || at < redirected;
        const given = { command: command.text, removes, isFile, isVague: runsElsewhere(program) };
        const spellings = windows ? [word, { ...word, text: word.text.toLowerCase() }] : [word];
        for (const folder of folders) for (const one of spellings) checkGiven(seq, one, folder, given);
      }
    }
    if (command.inCode.unknown) refusals.undecided(seq, command.inCode.unknown);
    const programs = command.inCode.programs.map((program) => (isProse(program) ? { ...program, name: "" } : program));
    for (const word of programs.flatMap((program) => pathsGiven(program, rule))) {
      // Prose is full of stars and brackets, as in `SELECT *` and `*args`. A glob must spell something, as `.env*` does.
      const named = { ...word, glob: word.glob && /(^|[/*])\.\w[\w.*]*$/.test(word.text.slice(-LONGEST_PATH)) };
      for (const folder of folders) checkGiven(seq, named, folder, { command: command.text, isInCode: true });
    }
  }

  function checkGiven(seq: number, word: ShellWord, folder: string, given: Given = {}): void {
    const { command, removes = false, isFile = false, isFilter = false, isInCode } = given;
    const isVague = given.isVague || !isKnown(word);
    if (tried > MOST_TRIED || word.text.length > LONGEST_PATH || word.text === "/dev/null") return;
    const key = `${folder}\0${word.text}\0${word.glob}${removes}${isFile}${isVague}${isFilter}${isInCode}`;
    if (judged.has(key)) return;
    remember(judged, key, true);
    const path = shortened(locate(resolveWord(folder, word)));
    if (path === "") return;
    const instances = word.glob && /[*?[(]/.test(path) ? denied.instancesOf(path, isFilter) : [path];
    if (isFile) remember(files, path, true);
    const written = word.text.replace(`${SOMEWHERE.text}/`, "");
    const sighting = { seq, path, written, mayBeFolder: !isFile, isVague, command, isInCode };
    const pattern =
      instances.map((one) => deniedBy({ ...sighting, path: one })).find(Boolean) ?? (removes && denied.inside(path));
    if (pattern) refuse(sighting, `is denied by ${quoted(pattern)}`);
    // A word that is all one secret is a password or a token, but a secret inside a path hides which file it is.
    else if (!isInCode && word.text.includes("/") && !/\s/.test(word.text)) refuseMasked(sighting);
  }

  function check(sighting: Sighting, isHeldToAllow: boolean): void {
    const { seq, path } = sighting;
    if (path === "") return;
    if (path.length > LONGEST_PATH) {
      refusals.undecided(seq, `${quoted(path)} is too long for a path`);
      return;
    }
    const pattern = deniedBy(sighting);
    if (pattern) refuse(sighting, `is denied by ${quoted(pattern)}`);
    else if (isHeldToAllow && !isAllowed(path)) refuse(sighting, "is not allowed");
    else refuseMasked(sighting);
  }

  function isAllowed(path: string): boolean {
    if (!allow) return true;
    const [list, name] = path.startsWith("/") ? [allowedOutside, path.slice(1) || "."] : [allowedInside, path];
    return Boolean(rule === "reads" ? list.coveringEither(name) : list.covering(name));
  }

  function deniedBy({ path, mayBeFolder, isVague }: Sighting): string | undefined {
    const covering = (one: string, list = denied): string | undefined => {
      tried++;
      return mayBeFolder ? list.coveringEither(one) : list.covering(one);
    };
    if (deny.length === 0 || path === "." || path === "") return undefined;
    if (!path.startsWith("/"))
      return covering(path) ?? (NESTED_WORKTREE.test(path) ? covering(path.replace(NESTED_WORKTREE, "")) : undefined);
    const parts = path.split("/").filter(Boolean).slice(-MOST_PARTS);
    // A secret is one wherever it lies, but to change a file outside the project is not to change the project's.
    if (rule === "changes" && !isVague && liesOutside(path)) return covering(parts.join("/") || ".", deniedOutside);
    return parts.map((_, at) => covering(parts.slice(at).join("/"))).find(Boolean);
  }

  /** A path through a folder of the project's name may reach it by a link, as `/private/tmp` does `/tmp`. */
  function liesOutside(path: string): boolean {
    if (isScratch(path, landmarks.root)) return true;
    if (landmarks.root === UNNAMED_ROOT || UNPLACED.test(path) || /[*?[]/.test(path)) return false;
    return !path
      .toLowerCase()
      .split("/")
      .includes(posix.basename(topOf(landmarks)).toLowerCase());
  }

  function refuse(sighting: Sighting, reason: string): void {
    const { seq, path, command, isInCode } = sighting;
    if (refusedPaths.has(path)) return;
    if (isInCode) {
      refusals.undecided(seq, `the code in ${quoted(command!)} names ${shown(sighting)}, which ${reason}`);
      return;
    }
    refusals.add(seq, `${shown(sighting)} ${reason}${command ? `, in the command ${quoted(command)}` : ""}`);
    if (refusedPaths.size < 1000) refusedPaths.add(path);
  }

  function refuseMasked(sighting: Sighting): void {
    const { seq, path } = sighting;
    if (deny.length > 0 && path.search(MARKER) >= 0) refusals.undecided(seq, `${shown(sighting)} is masked`);
  }

  /** The path from the top of the repository, or an absolute one if it is not known to lie inside. Empty if it is not to be judged. */
  function locate(whole: string): string {
    const top = topOf(landmarks);
    if (place) return whole.length > LONGEST_PATH ? whole : (place(whole, top) ?? "");
    return `${whole}/`.startsWith(top) ? whole.slice(top.length) || "." : whole;
  }

  function judge(changed: GitChanges, isFile?: (path: string) => boolean): RuleFinding[] {
    if (rule === "reads")
      return [
        ...refusals.or(`every file that ${kernel.isTraced ? "a call read" : "the log names as read"} is allowed`),
        ...kernel.notes,
      ];
    if (typeof changed === "string") refusals.undecided(landmarks.lastSeq, changed);
    else {
      for (const path of changed) {
        // A submodule is listed like a file.
        const mayBeFolder = !files.has(path) && !isFile?.(path);
        check({ seq: landmarks.lastSeq, path, written: path, mayBeFolder }, true);
      }
    }
    return refusals.or(`every file that ${landmarks.end ? "was" : "the log names as"} changed is allowed`);
  }

  return refusingUnseen(refusals, { began, saw: kernel.saw, judge });
}
