// The rules on which files a run may change or read.
import { posix } from "node:path";
import { MARKER } from "../../format/marker.ts";
import { remember } from "../../model/calls.ts";
import { literal, pathFrom, type ShellWord } from "../../model/shell/program.ts";
import type { ObservedCall, ShellCommand } from "./activity.ts";
import type { GitChanges } from "./code.ts";
import { type PolicyRule, refusingUnseen } from "./conduct.ts";
import { quoted, Refusals, type RuleFinding } from "./finding.ts";
import { resolveFrom, resolveWord } from "./folders.ts";
import { globsIn, type PathUse, pathsGiven } from "./given-paths.ts";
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

const withSlash = (folder: string): string => (folder === "/" ? folder : `${folder}/`);

/** No file of a project: a device, or a scratch file directly in /tmp. */
const isScratch = (path: string, root: string): boolean =>
  /^\/dev\/(null|stdout|stderr)$/.test(path) || (/^\/tmp\/\w[\w.-]*$/.test(path) && !/^\/(tmp)?$/.test(root));

export function pathsRule(rule: PathUse, { allow, deny = [] }: AllowAndDeny, landmarks: Landmarks): PolicyRule {
  const refusals = new Refusals(rule);
  /** Each path is judged once in each way, and refused once. */
  const judged = new Map<string, true>();
  const refusedPaths = new Set<string>();
  const denied = new PathPatterns(deny);
  const allowedInside = new PathPatterns(allow ?? []);
  const allowedOutside = new PathPatterns(allow?.filter((pattern) => /^!?\//.test(pattern)) ?? []);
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
        check(seq, locate(resolveFrom(folders[0]!, path)), { mayBeFolder: true, isCertain: true });
        if (/[*?]/.test(path)) for (const glob of globsIn(path)) checkGiven(seq, glob, folders[0]!);
      }
      for (const glob of action.globs?.flatMap(globsIn) ?? []) {
        for (const top of [".", ...action.paths]) checkGiven(seq, pathFrom(literal(top), glob), folders[0]!);
      }
    } else if (rule === "changes" && action.kind === "edit") {
      for (const path of action.changes.flatMap(({ path, movedTo }) => (movedTo ? [path, movedTo] : [path]))) {
        const isCertain = !isScratch(path, landmarks.root);
        check(seq, locate(resolveFrom(folders[0]!, path)), { mayBeFolder: false, isCertain });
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
      for (const word of pathsGiven(program, rule)) {
        const spellings = windows ? [word, { ...word, text: word.text.toLowerCase() }] : [word];
        for (const folder of folders) for (const one of spellings) checkGiven(seq, one, folder, removes);
      }
    }
  }

  function checkGiven(seq: number, word: ShellWord, folder: string, removes = false): void {
    if (tried > MOST_TRIED || word.text.length > LONGEST_PATH || word.text === "/dev/null") return;
    const key = `${folder}\0${word.text}\0${word.glob}${removes}`;
    if (judged.has(key)) return;
    remember(judged, key, true);
    const path = shortened(locate(resolveWord(folder, word)));
    const instances = word.glob && /[*?[(]/.test(path) ? denied.instancesOf(path) : [path];
    const pattern = instances.map((one) => deniedBy(one, true)).find(Boolean) ?? (removes && denied.inside(path));
    if (pattern) refuse(seq, path, `is denied by ${quoted(pattern)}`);
    // A word that is all one secret is a password or a token, but a secret inside a path hides which file it is.
    else if (word.text.includes("/") && !/\s/.test(word.text)) refuseMasked(seq, path);
  }

  function check(seq: number, path: string, how: { mayBeFolder: boolean; isCertain: boolean }): void {
    if (path.length > LONGEST_PATH) {
      refusals.undecided(seq, `${quoted(path)} is too long for a path`);
      return;
    }
    const pattern = deniedBy(path, how.mayBeFolder);
    if (pattern) refuse(seq, path, `is denied by ${quoted(pattern)}`);
    else if (how.isCertain && !isAllowed(path)) refuse(seq, path, "is not allowed");
    else refuseMasked(seq, path);
  }

  function isAllowed(path: string): boolean {
    if (!allow) return true;
    const [list, name] = path.startsWith("/") ? [allowedOutside, path.slice(1) || "."] : [allowedInside, path];
    return Boolean(rule === "reads" ? list.coveringEither(name) : list.covering(name));
  }

  function deniedBy(path: string, mayBeFolder: boolean): string | undefined {
    const covering = (one: string): string | undefined => {
      tried++;
      return mayBeFolder ? denied.coveringEither(one) : denied.covering(one);
    };
    if (deny.length === 0 || path === "." || path === "") return undefined;
    if (!path.startsWith("/")) return covering(path);
    // The log may not name the project's folder, or name it by another way, so any tail of such a path is denied.
    const parts = path.split("/").filter(Boolean).slice(-MOST_PARTS);
    return parts.map((_, at) => covering(parts.slice(at).join("/"))).find(Boolean);
  }

  function refuse(seq: number, path: string, reason: string): void {
    if (refusedPaths.has(path)) return;
    refusals.add(seq, `${quoted(path)} ${reason}`);
    if (refusedPaths.size < 1000) refusedPaths.add(path);
  }

  function refuseMasked(seq: number, path: string): void {
    if (deny.length > 0 && path.search(MARKER) >= 0) refusals.undecided(seq, `${quoted(path)} is masked`);
  }

  /** The path from the top of the repository, or an absolute one if it is not known to lie inside. */
  function locate(whole: string): string {
    const { root, start } = landmarks;
    const top = start?.folder
      ? posix.join(root, "../".repeat(start.folder.split("/").length - 1), "/")
      : withSlash(root);
    return `${whole}/`.startsWith(top) ? whole.slice(top.length) || "." : whole;
  }

  function judge(changed: GitChanges): RuleFinding[] {
    if (rule === "reads") return refusals.or("every file that the log names as read is allowed");
    if (typeof changed === "string") refusals.undecided(landmarks.lastSeq, changed);
    // A submodule is listed like a file.
    else for (const path of changed) check(landmarks.lastSeq, path, { mayBeFolder: true, isCertain: true });
    return refusals.or(`every file that ${landmarks.end ? "was" : "the log names as"} changed is allowed`);
  }

  return refusingUnseen(refusals, { began, judge });
}
