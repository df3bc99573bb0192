// Attribution by content: the one function behind `log`, `blame`, statements and the gate.
import { START_LINES } from "../../format/statement.ts";
import { changesOf, fingerprintOfChange } from "../../git/changes.ts";
import type { Clone } from "../../git/clone.ts";
import type { FileDiff } from "../../git/diff.ts";
import type { CommitFacts } from "../../git/history.ts";
import { textOf } from "../../git/process.ts";
import { RunProofError } from "../../lib/errors.ts";
import { type Credit, type Edit, type Evidence, type Origin, UNRECORDED } from "./evidence.ts";
import { keyOf, linesIn, newIn, printOf, sidesOf, startOf } from "./lines.ts";
import { type CommitSetting, FileCredits, type Spelled } from "./matching/file-credits.ts";
import { FileHistory } from "./matching/file-history.ts";
import { spell } from "./matching/spell.ts";
import { Past } from "./past.ts";

/** A line that a commit adds or removes. It is at `index` on its side of that hunk. */
export type CreditedLine = Credit & { sign: "+" | "-"; text: string; hunk: number; index: number };

export interface CreditedFile {
  diff: FileDiff;
  lines: CreditedLine[];
  /** For a change that lines do not show: of a binary file, a submodule, a mode or a name. */
  rest?: Credit;
  /** The calls of other sessions that may just as well have made its `possible` changes. */
  alsoPossible?: Origin[];
  /**
   * Calls that claim some of its changes, of runs that may have been made up inside another's shield. They are credited
   * with no line, and take none from another run, but their sessions' findings count.
   */
  claimed?: Origin[];
}

export interface CreditedCommit {
  commit: CommitFacts;
  files: CreditedFile[];
  /** That of its whole change, unless only some paths were read. */
  readonly fingerprint: string;
  /** Why its change is not known. */
  unreadable?: string;
}

/** How many commits are worked on at once, so that their questions to git overlap. */
const AT_ONCE = 32;
const RENAMES_TRIED = 8;

/**
 * Credits each line that these commits add or remove, in the order given. With `paths`, only in those files, and
 * only `readsWhole` then gives the true fingerprints, by which a statement is known to be of a commit that was rebased.
 * A commit whose change git cannot show is an error, unless it is told to `keepGoing`.
 */
export async function* attribute(
  clone: Clone,
  commits: CommitFacts[],
  evidence: Evidence,
  paths: string[] = [],
  { keepGoing = false, readsWhole = false } = {},
): AsyncGenerator<CreditedCommit> {
  const attribution = new Attribution(clone, commits, evidence);
  const begun: Promise<CreditedCommit>[] = [];
  for await (const { commit, files, fault } of changesOf(clone, commits, readsWhole ? [] : paths)) {
    if (fault && !keepGoing)
      throw new RunProofError(`cannot read the change of ${commit.id.slice(0, 12)} (${fault.message})`);
    const credited = fault
      ? Promise.resolve({ commit, files: [], fingerprint: "", unreadable: fault.message })
      : attribution.creditCommit(commit, files, paths);
    // Its failure is reported in its turn.
    credited.catch(() => {});
    if (begun.push(credited) >= AT_ONCE) yield await begun.shift()!;
  }
  for (const credited of begun) yield await credited;
}

class Attribution {
  readonly #clone: Clone;
  readonly #evidence: Evidence;
  readonly #past: Past;
  readonly #inner: Attribution | undefined;
  readonly #histories = new Map<string, Promise<FileHistory | undefined>>();
  readonly #newInGit = new Map<Edit, Promise<boolean[] | undefined>>();

  constructor(clone: Clone, commits: CommitFacts[], evidence: Evidence) {
    this.#clone = clone;
    this.#evidence = evidence;
    this.#past = new Past(clone, commits, evidence);
    const inner = evidence.inner?.();
    this.#inner = inner && new Attribution(clone, commits, inner);
  }

  async creditCommit(commit: CommitFacts, diffs: FileDiff[], paths: string[]): Promise<CreditedCommit> {
    let fingerprint: string | undefined;
    const names = (): string[] => {
      fingerprint ??= fingerprintOfChange(diffs);
      return [commit.id, fingerprint];
    };
    const wanted = paths.length > 0 ? diffs.filter(({ path }) => paths.includes(path)) : diffs;
    const files = await Promise.all(wanted.map((diff) => this.#creditFile(commit, diff, names)));
    return {
      commit,
      files,
      get fingerprint() {
        return names()[1]!;
      },
    };
  }

  async #creditFile(commit: CommitFacts, diff: FileDiff, names: () => string[]): Promise<CreditedFile> {
    const texts = diff.hunks.map(({ lines }) => lines.map(textOf));
    const paths = new Set([diff.path, diff.from ?? (await this.#formerPath(commit, diff, texts[0] ?? []))]);
    const found = await Promise.all([...paths].map((path) => (path === undefined ? path : this.#historyOf(path))));
    const histories = found.filter((history) => history !== undefined);
    let spelled: Spelled | undefined;
    if (histories.length > 0) {
      const sides = texts.map(sidesOf);
      const hunks = { before: sides.map(({ before }) => before), after: sides.map(({ after }) => after) };
      spelled = await spell(new FileCredits(hunks, histories, await this.#settingOf(commit, diff, names)));
    }
    const lines = creditedLines(texts, spelled);
    // A file that only starts as another did, with a licence say, is not that file.
    const isOther =
      diff.from === undefined && !found[0] && lines.filter(({ origin }) => origin).length < lines.length / 2;
    if (isOther && spelled) for (const line of lines) Object.assign(line, { class: "unrecorded", origin: undefined });
    const others = lines.filter((line) => line.class === "unrecorded");
    if (others.length === 0 && !diff.beyondLines) return { diff, lines };

    const change = { names, committedAt: commit.committedAt, blob: diff.blob, lines: others };
    const touches = await this.#past.touchesOf(commit, diff, histories);
    const origin = touches[0] ?? (await this.#evidence.statedTouch(diff.path, change));
    const rest: Credit = origin ? { class: "possible", origin } : UNRECORDED;
    if (origin) for (const line of others) Object.assign(line, rest);
    const file = { diff, lines, rest: diff.beyondLines ? rest : undefined, alsoPossible: touches.slice(1) };
    const claims = [
      ...(this.#inner ? claimsOn(file, await this.#inner.#creditFile(commit, diff, names)) : []),
      await this.#evidence.statedTouch(diff.path, change, true),
    ].filter((claim) => claim !== undefined);
    if (claims.length === 0) return file;
    return { ...file, claimed: [...new Map(claims.map((claim) => [claim.run.session, claim])).values()] };
  }

  #historyOf(path: string): Promise<FileHistory | undefined> {
    const make = async (): Promise<FileHistory | undefined> => {
      const edits = await this.#evidence.editsOf(path);
      return edits.length > 0 ? FileHistory.of(edits, await this.#past.discardsOf(path), this.#past) : undefined;
    };
    return this.#histories.get(path) ?? this.#histories.set(path, make()).get(path)!;
  }

  /** A new file may have been written under another name, and renamed before any commit had it. */
  async #formerPath({ id }: CommitFacts, { path }: FileDiff, lines: string[]): Promise<string | undefined> {
    if (lines.length === 0 || (await this.#historyOf(path))) return undefined;
    const start = startOf(lines.slice(0, START_LINES).map((line) => keyOf(line.slice(1))));
    for (const former of this.#evidence.filesStartingWith(start).slice(-RENAMES_TRIED))
      if (!(await this.#clone.objects.read(`${id}:${former}`))) return former;
    return undefined;
  }

  async #settingOf(commit: CommitFacts, diff: FileDiff, names: () => string[]): Promise<CommitSetting> {
    const [parent] = commit.parents;
    let text: Promise<string> | undefined;
    let prints: string | undefined;
    return {
      authoredAt: commit.authoredAt,
      committedAt: commit.committedAt,
      parentAt: await this.#past.timeOf(parent),
      owns: ({ statedFor }) => statedFor?.some((name) => names().includes(name)) ?? false,
      parentText: async ({ kind }) => {
        if (parent === undefined || diff.from === undefined) return "";
        text ??= this.#clone.textAt(parent, diff.from).then((file = "") => `\n${file.replace(/[^\S\n]+/g, "")}\n`);
        if (kind !== "prints") return text;
        prints ??= `\n${(await text).split("\n").map(printOf).join("\n")}\n`;
        return prints;
      },
      newInGit: (edit) => {
        if (!this.#newInGit.has(edit)) this.#newInGit.set(edit, this.#compareWithGit(edit, diff.from ?? diff.path));
        return this.#newInGit.get(edit)!;
      },
    };
  }

  async #compareWithGit({ at, worktree, after }: Edit, path: string): Promise<boolean[] | undefined> {
    const head = await this.#past.headAt(worktree!, at);
    const text = head && (await this.#clone.textAt(head, path));
    const isNew = text ? newIn(after.keys, linesIn(text).map(keyOf)) : [];
    // Files' times are coarse, so a commit that has all of the write may be the one that followed it.
    return isNew.includes(true) ? isNew : undefined;
  }
}

/** The calls that a second reading of a file gives for what no call spelled in the first. */
const claimsOn = (first: CreditedFile, { lines, rest, alsoPossible = [] }: CreditedFile): (Origin | undefined)[] => [
  ...alsoPossible,
  rest?.origin,
  ...lines.filter((_, at) => first.lines[at]!.class !== "agent").map(({ origin }) => origin),
];

function creditedLines(hunks: string[][], spelled: Spelled | undefined): CreditedLine[] {
  const lines: CreditedLine[] = [];
  for (const [hunk, texts] of hunks.entries()) {
    let [before, after] = [0, 0];
    for (const line of texts) {
      const sign = line[0];
      if (sign === "+" || sign === "-") {
        const index = sign === "+" ? after : before;
        const origin = spelled?.[sign === "+" ? "after" : "before"][hunk]?.[index];
        const kind = origin ? "agent" : "unrecorded";
        lines.push({ class: kind, origin, sign, text: line.slice(1), hunk, index } as CreditedLine);
      }
      if (sign === "+" || sign === " ") after++;
      if (sign === "-" || sign === " ") before++;
    }
  }
  return lines;
}
