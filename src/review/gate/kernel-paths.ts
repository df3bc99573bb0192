// The `reads` and `changes` rules, on the files that the kernel saw.
import { posix } from "node:path";
import type { FoldedFolder, KernelPath } from "../../format/kernel.ts";
import { MARKER } from "../../format/marker.ts";
import { remember } from "../../model/calls.ts";
import type { TypedEvent } from "../../model/events.ts";
import { describeOwner, type Observed } from "../../model/kernel.ts";
import { noted, quoted, type Refusals, type RuleFinding } from "./finding.ts";
import { mayCoverBelow } from "./folded-folder.ts";
import { NESTED_WORKTREE } from "./folders.ts";
import type { PathUse } from "./given-paths.ts";
import { PathPatterns } from "./path-patterns.ts";
import type { AllowAndDeny } from "./policy.ts";

/** What is installed there is not the project's, so its `.github/` is not either. */
const PACKAGES = /(?:^|\/)(node_modules|site-packages)\//;
const GITS_OWN = /(^|\/)\.git\//;
const MOST_NOTES = 5;

interface PathsContext {
  refusals: Refusals;
  root(): string;
  /** From the top of the repository, or absolute. Empty if it is not to be judged. */
  locate(whole: string): string;
}

/** Where a path lies: its spellings, and the patterns that bind it there. */
type Placed = { spellings: string[]; patterns: string[]; list: PathPatterns; isInside: boolean };

export class KernelPaths {
  /** What the agent itself read, and a call could not have. */
  readonly notes: RuleFinding[] = [];
  isTraced = false;
  readonly #rule: PathUse;
  readonly #deny: string[];
  readonly #allowed: PathPatterns | undefined;
  readonly #takesBack: boolean;
  readonly #context: PathsContext;
  readonly #lists = new Map<string, PathPatterns>();
  #home = "/~";

  constructor(rule: PathUse, { allow, deny = [] }: AllowAndDeny, context: PathsContext) {
    this.#rule = rule;
    this.#deny = deny;
    this.#allowed = allow && new PathPatterns(allow);
    this.#takesBack = Boolean(allow?.some((pattern) => pattern.startsWith("!")));
    this.#context = context;
  }

  readonly saw = (event: TypedEvent<"kernel_saw">, observed: Observed): void => {
    this.isTraced = true;
    this.#home = observed.home ?? "/~";
    if (this.#rule === "reads" && event.by === "agent") return void this.#ownReads(event, observed);
    const did = `${describeOwner(event)} ${this.#rule === "reads" ? "read" : "changed"}`;
    for (const path of this.#rule === "reads" ? observed.read : observed.changed) this.#check(event, did, path);
  };

  /** Agents load a `.env`, and their git hashes any file. What their tools read is in the log, but for where a link leads. */
  #ownReads({ seq }: TypedEvent<"kernel_saw">, { read, links }: Observed): void {
    const deniedBy = (path: string): string | undefined => this.#deniedBy(this.#place(path));
    for (const { name, path } of links) {
      const pattern = !deniedBy(name) && deniedBy(path);
      if (!pattern) continue;
      const how = `the agent itself opened ${quoted(path)} through ${quoted(name)}`;
      this.#context.refusals.add(seq, `${how}, which is denied by ${quoted(pattern)}`);
    }
    for (const path of read) {
      if (this.notes.length < MOST_NOTES && typeof path === "string" && deniedBy(path))
        this.notes.push(noted("reads", `the agent itself opened ${quoted(path)}, in no command`, seq));
    }
  }

  #check({ seq, by }: TypedEvent<"kernel_saw">, did: string, entry: KernelPath): void {
    const { refusals } = this.#context;
    const path = typeof entry === "string" ? entry : entry.folder;
    const isEmptyFolder = typeof entry === "string" && path.endsWith("/");
    const placed = this.#place(path);
    // An agent keeps its settings in the home, and its sandbox makes folders to mount on.
    if ((by === "agent" && !placed.isInside) || (isEmptyFolder && (by === "agent" || by === "helper"))) return;
    const [located = ""] = placed.spellings;
    const isProjects = placed.isInside && !PACKAGES.test(path) && !GITS_OWN.test(path);
    const allowed = by === "call" && isProjects && !isEmptyFolder ? this.#allowed : undefined;
    const pattern = this.#deniedBy(placed, typeof entry === "string");
    if (pattern) refusals.add(seq, `${did} ${quoted(path)}, which is denied by ${quoted(pattern)}`);
    else if (typeof entry !== "string") {
      const isUnlisted = allowed && (this.#takesBack || located === "." || !allowed.coveringEither(located));
      if (isUnlisted || this.#mayHoldDenied(placed, entry))
        refusals.undecided(seq, `${did} too many files in ${quoted(path)} to list them`);
    } else if (allowed && !allowed.covering(located)) refusals.add(seq, `${did} ${quoted(path)}, which is not allowed`);
    else if (placed.patterns.length > 0 && path.search(MARKER) >= 0)
      refusals.undecided(seq, `${did} ${quoted(path)}, which is masked`);
  }

  /** A folder that is moved takes along what is in it. */
  #deniedBy({ spellings, list }: Placed, mayHaveMoved = true): string | undefined {
    const covering = (path: string) => list.coveringEither(path) ?? (mayHaveMoved ? list.inside(path) : undefined);
    return spellings.map((path) => path !== "." && covering(path)).find(Boolean) || undefined;
  }

  #mayHoldDenied({ spellings, patterns, isInside }: Placed, { names }: FoldedFolder): boolean {
    const folders =
      isInside || this.#rule === "changes" ? spellings.map((one) => one.replace(/^\.$/, "")) : [undefined];
    return patterns.some((pattern) => folders.some((folder) => mayCoverBelow(pattern, folder, names)));
  }

  #place(path: string): Placed {
    const { root, locate } = this.#context;
    const inHome = /^~(\/|$)/.test(path) ? path.slice(2) : undefined;
    const located = locate(inHome === undefined ? posix.resolve(root(), path) : posix.resolve(this.#home, inHome));
    const isInside = located !== "" && !located.startsWith("/");
    const parts = located.split("/").filter(Boolean);
    const packages = PACKAGES.exec(path)?.[1];
    let patterns = packages ? this.#deny.filter((pattern) => pattern.includes(packages)) : this.#deny;
    let spellings = [located, located.replace(NESTED_WORKTREE, "")];
    // A secret is one wherever it lies. A change in the home counts only for a pattern that starts there or at the root.
    if (!isInside && this.#rule === "reads") spellings = parts.map((_, at) => parts.slice(at).join("/"));
    else if (!isInside) {
      const [first] = inHome?.split("/") ?? [];
      const starts = (pattern: string) =>
        /^!?\//.test(pattern) || first === "" || /^!?([^/]*)/.exec(pattern)![1] === first;
      patterns = patterns.filter(starts);
      spellings = located === "" ? [] : [parts.join("/"), inHome?.replace(/\/$/, "") || "."];
    }
    return { spellings, patterns: located === "" ? [] : patterns, list: this.#listOf(patterns), isInside };
  }

  #listOf(patterns: string[]): PathPatterns {
    const key = patterns.join("\n");
    if (!this.#lists.has(key)) remember(this.#lists, key, new PathPatterns(patterns));
    return this.#lists.get(key)!;
  }
}
