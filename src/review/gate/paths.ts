// The rules on which files a run may change or read.
import { posix } from "node:path";
import { MARKER } from "../../format/marker.ts";
import type { GitChanges } from "./accounting.ts";
import type { ObservedCall } from "./activity.ts";
import { type PolicyRule, refusingUnseen } from "./conduct.ts";
import { quoted, Refusals, type RuleFinding } from "./finding.ts";
import { foldersOf, resolveFrom } from "./folders.ts";
import { isKeyword, isScratch, operandsOf, plainWords, withoutLeading } from "./harmless.ts";
import type { Landmarks } from "./landmarks.ts";
import { pathMatcher } from "./patterns.ts";
import type { AllowAndDeny } from "./policy.ts";
import { allSteps, type ShellStep } from "./shell.ts";

type PathsKey = "changes" | "reads";

/** The files that a step's text names. It is a guess, so it is held against `deny` but not against `allow`. */
function guess(rule: PathsKey, { words, outputs }: ShellStep): string[] {
  const [program = "", ...args] = plainWords(withoutLeading(words, (word) => isKeyword(word) || word === "sudo"));
  const operands = operandsOf(args);
  if (rule === "reads") {
    // Their first operand is a pattern or a program.
    if (/^(sed|awk|grep|rg|jq)$/.test(program)) return operands.slice(1);
    return /^(cat|head|tail|nl|less|more|od|base64|source|\.)$/.test(program) ? operands : [];
  }
  if (/^(rm|mv|touch|tee|truncate)$/.test(program)) return [...outputs, ...operands];
  if (/^(cp|ln)$/.test(program)) return [...outputs, ...operands.slice(-1)];
  const inPlace = /^(sed|perl)$/.test(program) && args.some((arg) => /^-(\w*i|-in-place)/.test(arg));
  return inPlace ? [...outputs, ...operands.filter(Boolean).slice(1)] : outputs;
}

export function pathsRule(rule: PathsKey, { allow, deny = [] }: AllowAndDeny, landmarks: Landmarks): PolicyRule {
  const refusals = new Refusals(rule);
  const refusedPaths = new Set<string>();
  const deniedBy = pathMatcher(deny);
  const allowedInside = pathMatcher(allow ?? []);
  const allowedOutside = pathMatcher(allow?.filter((pattern) => pattern.startsWith("/")) ?? []);

  function began({ seq, action, folder, command }: ObservedCall): void {
    if (command && !command.steps && deny.length > 0)
      refusals.undecided(seq, `${quoted(command.text)} is more shell than the gate can read`);
    const steps = command?.steps ?? [];
    const folders = foldersOf(steps, folder);
    for (const [at, step] of steps.entries()) {
      for (const path of allSteps([step]).flatMap((one) => guess(rule, one))) {
        check(seq, locate(path, folders[at]), false);
        if (folders[at] === undefined) check(seq, locate(path, folder), false);
      }
    }
    if (rule === "reads" && action.kind === "read") {
      for (const path of action.paths) check(seq, locate(path, folder), true);
    } else if (rule === "changes" && action.kind === "edit") {
      const paths = action.changes.flatMap(({ path, movedTo }) => (movedTo ? [path, movedTo] : [path]));
      for (const path of paths) check(seq, locate(path, folder), !isScratch(path, landmarks.root));
    }
  }

  function judge(changed: GitChanges): RuleFinding[] {
    if (rule === "reads") return refusals.or("every file that the log names as read is allowed");
    if (typeof changed === "string") refusals.undecided(landmarks.lastSeq, changed);
    else for (const path of changed) check(landmarks.lastSeq, path, true);
    return refusals.or(`every file that ${landmarks.end ? "was" : "the log names as"} changed is allowed`);
  }

  /** The path from the top of the repository, or an absolute one if it is not known to lie inside. */
  function locate(path: string, folder: string | undefined): string {
    const whole = resolveFrom(folder, path) ?? `/${path}`;
    const depth = (landmarks.start?.folder ?? "").split("/").length - 1;
    const top = posix.join(landmarks.root, "../".repeat(depth), "/");
    return `${whole}/`.startsWith(top) ? whole.slice(top.length) || "." : whole;
  }

  function check(seq: number, path: string, certain: boolean): void {
    if (refusedPaths.has(path)) return;
    const outside = path.startsWith("/");
    const parts = path.split("/");
    // The log may not name the project's folder, or name it by another way, so any tail of such a path is denied.
    const tails = outside ? parts.slice(1, 64).map((_, at) => parts.slice(at + 1).join("/")) : [path];
    const denied = tails.map((tail) => tail && deniedBy(tail)).find(Boolean);
    const allowedBy = outside ? allowedOutside : allowedInside;
    if (denied) refusals.add(seq, `${quoted(path)} is denied by ${quoted(denied)}`);
    else if (certain && allow && !allowedBy(tails[0] || ".")) refusals.add(seq, `${quoted(path)} is not allowed`);
    else if (deny.length > 0 && path.search(MARKER) >= 0) refusals.undecided(seq, `${quoted(path)} is masked`);
    else return;
    if (refusedPaths.size < 1000) refusedPaths.add(path);
  }

  return refusingUnseen(refusals, { began, judge });
}
