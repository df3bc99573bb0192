// The rules on which files a run may change or read.
import { posix } from "node:path";
import { MARKER } from "../../format/marker.ts";
import type { ObservedCall } from "./activity.ts";
import { RuleOnContent } from "./conduct.ts";
import { quoted, type RuleFinding } from "./finding.ts";
import { foldersOf, resolveFrom } from "./folders.ts";
import { isKeyword, isScratch, operandsOf, plainWords, withoutLeading } from "./harmless.ts";
import type { Landmarks } from "./landmarks.ts";
import { type Matcher, pathMatcher } from "./patterns.ts";
import type { AllowAndDeny } from "./policy.ts";
import { allSteps, type ShellStep } from "./shell.ts";

/** The files that a step's text names. It is a guess, so it is held against `deny` but not against `allow`. */
function guess(rule: "changes" | "reads", { words, outputs }: ShellStep): string[] {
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

export class PathsRule extends RuleOnContent {
  readonly #rule: "changes" | "reads";
  readonly #run: { root: string };
  readonly #landmarks: Landmarks;
  readonly #denies: boolean;
  readonly #denied: Matcher;
  readonly #allowed: Record<"inside" | "outside", Matcher> | undefined;
  readonly #refused = new Set<string>();

  constructor(
    rule: "changes" | "reads",
    { allow, deny = [] }: AllowAndDeny,
    run: { root: string },
    landmarks: Landmarks,
  ) {
    super(rule);
    this.#rule = rule;
    this.#run = run;
    this.#landmarks = landmarks;
    this.#denies = deny.length > 0;
    this.#denied = pathMatcher(deny);
    const absolute = allow?.filter((pattern) => pattern.startsWith("/"));
    this.#allowed = allow && { inside: pathMatcher(allow), outside: pathMatcher(absolute!) };
  }

  override began(call: ObservedCall): void {
    const { seq, action, folder, command } = call;
    const { root } = this.#run;
    super.began(call);
    const steps = command?.steps ?? [];
    const folders = foldersOf(steps, folder);
    for (const [at, step] of steps.entries()) {
      for (const path of allSteps([step]).flatMap((one) => guess(this.#rule, one))) {
        this.#named(seq, path, folders[at], false);
        if (folders[at] === undefined) this.#named(seq, path, folder, false);
      }
    }
    if (this.#rule === "reads") {
      if (action.kind === "read") for (const path of action.paths) this.#named(seq, path, folder, true);
      return;
    }
    for (const { path, movedTo } of action.kind === "edit" ? action.changes : []) {
      for (const one of movedTo ? [path, movedTo] : [path]) this.#named(seq, one, folder, !isScratch(one, root));
    }
  }

  /** `changed` is what git saw the run change, by whatever means; or why that is not known. */
  judge(changed: string[] | string = []): RuleFinding[] {
    const { lastSeq } = this.#landmarks;
    this.refuseUnseen();
    if (typeof changed === "string") this.refusals.undecided(lastSeq, changed);
    else for (const path of changed) this.#check(lastSeq, path, true);
    const seen = this.#rule === "changes" && this.#landmarks.end ? "was" : "the log names as";
    return this.refusals.or(`every file that ${seen} ${this.#rule === "reads" ? "read" : "changed"} is allowed`);
  }

  #named(seq: number, path: string, folder: string | undefined, certain: boolean): void {
    const whole = resolveFrom(folder, path) ?? `/${path}`;
    const depth = (this.#landmarks.start?.folder ?? "").split("/").length - 1;
    const top = posix.join(this.#run.root, "../".repeat(depth), "/");
    this.#check(seq, `${whole}/`.startsWith(top) ? whole.slice(top.length) || "." : whole, certain);
  }

  /** `path` starts at the top of the repository, or is absolute if it is not known to lie inside. */
  #check(seq: number, path: string, certain: boolean): void {
    if (this.#refused.has(path)) return;
    const outside = path.startsWith("/");
    const parts = path.split("/");
    // The log may not name the project's folder, or name it by another way, so any tail of such a path is denied.
    const tails = outside ? parts.slice(1, 64).map((_, at) => parts.slice(at + 1).join("/")) : [path];
    const denied = tails.map((tail) => tail && this.#denied(tail)).find(Boolean);
    const allowed = () => this.#allowed![outside ? "outside" : "inside"](tails[0] || ".");
    if (denied) this.refusals.add(seq, `${quoted(path)} is denied by ${quoted(denied)}`);
    else if (certain && this.#allowed && !allowed()) this.refusals.add(seq, `${quoted(path)} is not allowed`);
    else if (this.#denies && path.search(MARKER) >= 0) this.refusals.undecided(seq, `${quoted(path)} is masked`);
    else return;
    if (this.#refused.size < 1000) this.#refused.add(path);
  }
}
