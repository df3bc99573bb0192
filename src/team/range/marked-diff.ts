// A range's diff with each line marked, and the statements and proofs that the marks rest on.
import type { Mark, MarkedCommit, MarkedDiff, MarkedFile, MarkedRun } from "../../format/marked-diff.ts";
import { type LineCounts, MAX_LISTED, MAX_STATEMENT_BYTES } from "../../format/statement.ts";
import { now } from "../../format/time.ts";
import { changeBetween } from "../../git/changes.ts";
import type { Clone } from "../../git/clone.ts";
import { type FileDiff, notesOn } from "../../git/diff.ts";
import { commitsIn } from "../../git/history.ts";
import { textOf } from "../../git/process.ts";
import { counted } from "../../lib/counted.ts";
import { UsageError } from "../../lib/errors.ts";
import { attribute, type CreditedCommit } from "../../review/attribution/attribute.ts";
import type { Origin, RunLabel } from "../../review/attribution/evidence.ts";
import type { RunHead } from "../../review/attribution/recorded-run.ts";
import { nameOfSigner } from "../../review/gate/commit-record.ts";
import { withoutTrees } from "../../review/statements/compose.ts";
import type { StatementFile } from "../../review/statements/published.ts";
import { type FileSecrets, learnerOf, secretsIn } from "../../review/statements/secret-lines.ts";
import { Masker } from "../../seal/masking/masker.ts";
import type { SignedBy } from "../../verify/result.ts";
import { identify } from "../../verify/verify.ts";
import type { Known } from "../evidence.ts";
import { verifyIntact } from "../proof-runs.ts";
import { accountOf } from "../run-account.ts";
import { type CommitCredit, Range, type RangeCredits } from "./credits.ts";

export interface MarkedRange {
  diff: MarkedDiff;
  statements: StatementFile[];
  /** Only those with a step or a prompt that a mark names. The rest of a session is no part of the change. */
  proofs: RunHead[];
}

/** What base64 and the envelope leave of a statement's size. */
const ROOM = MAX_STATEMENT_BYTES * 0.7;
/** So many files are traced at once. */
const AT_ONCE = 4;

/** As a pull request shows it: what `head` has changed since it parted from `base`. */
export async function markRange(
  clone: Clone,
  asked: { range: string; base: string; head: string },
  opening: Promise<Known>,
): Promise<MarkedRange> {
  const { range, head } = asked;
  const [listed, base] = await Promise.all([
    commitsIn(clone, [`${asked.base}..${head}`], ["--topo-order"]),
    partingOf(clone, asked.base, head),
  ]);
  if (listed.length === 0) throw new UsageError(`${range} has no commits`);
  if (listed.length > MAX_LISTED) throw new UsageError(`${range} has more than ${counted(MAX_LISTED, "commit")}`);
  const [diffs, known] = await Promise.all([changeBetween(clone, base, head), opening]);
  const commits: CreditedCommit[] = [];
  // Newest first, one git shows many merges. Oldest first, each needs its own.
  for await (const credited of attribute(clone, listed, known.evidence)) commits.push(credited);
  commits.reverse();

  const marker = new Marker(known);
  const lines = new Range(clone, asked, commits);
  const files: MarkedFile[] = [];
  for (let at = 0; at < diffs.length; at += AT_ONCE) {
    const some = diffs.slice(at, at + AT_ONCE);
    const credits = await Promise.all(some.map((diff) => lines.creditsOf(diff)));
    files.push(...some.map((diff, index) => marker.file(diff, credits[index]!)));
  }

  const runs = await marker.runs(commits);
  const masker = new Masker(process.env);
  for (const { file, unmasked } of marker.proofs) if (unmasked) await verifyIntact(file, learnerOf(masker));
  // What a session knew to be a secret is known by the lines that it wrote.
  const written = commits
    .flatMap((commit) => commit.files)
    .flatMap((file) => file.lines.filter(({ origin }) => origin?.masked));
  const found = await secretsIn(
    clone,
    base,
    diffs.map((diff) => ({ diff, lines: written })),
    masker,
  );
  for (const [at, secrets] of found.entries()) maskFile(files[at]!, secrets);

  const diff: MarkedDiff = {
    signed_at: now(),
    range,
    base,
    head,
    commits: await Promise.all(commits.map((commit) => marker.commit(commit, masker))),
    runs,
    marks: marker.marks,
    files,
    gaps: (await known.gaps()).map(({ what }) => what),
  };
  makeRoom(diff);
  return { diff, statements: [...marker.statements.values()], proofs: [...marker.proofs] };
}

const partingOf = (clone: Clone, base: string, head: string): Promise<string> =>
  clone.git(["merge-base", base, head]).then(
    (id) => id.trim(),
    () => {
      const advice = clone.isShallow ? " in this shallow clone. Run: git fetch --unshallow" : "";
      throw new UsageError(`the two ends of the range share no history${advice}`);
    },
  );

/** Makes the marks, and notes what they rest on. */
class Marker {
  readonly marks: Mark[] = [];
  readonly statements = new Map<string, StatementFile>();
  readonly proofs = new Set<RunHead>();
  readonly #known: Known;
  readonly #places = new Map<string, number>();
  readonly #runs = new Map<string, RunLabel>();

  constructor(known: Known) {
    this.#known = known;
  }

  file(diff: FileDiff, { lines, rest }: RangeCredits): MarkedFile {
    const [added, removed] = [noLines(), noLines()];
    let next = 0;
    const hunks = diff.hunks.map(({ startBefore, start, lines: texts }) => {
      const marks: number[] = [];
      for (const [sign] of texts) {
        if (sign !== "+" && sign !== "-") continue;
        const line = lines[next++];
        if (line) (sign === "+" ? added : removed)[line.credit.class]++;
        marks.push(this.#placeOf(line));
      }
      return { before: startBefore, after: start, lines: texts.map(textOf), marks };
    });
    return { path: diff.path, notes: notesOn(diff), mark: rest && this.#placeOf(rest), added, removed, hunks };
  }

  async commit(
    { commit: { id, subject, author }, fingerprint }: CreditedCommit,
    masker: Masker,
  ): Promise<MarkedCommit> {
    const { published, team } = this.#known;
    // This machine's own names for keys mean nothing to a reader, and are not theirs to know.
    const nameOf = ({ publicKey }: SignedBy): string => nameOfSigner(identify(publicKey, undefined, team));
    const latest = (await published.statements("commit", id, fingerprint)).at(-1);
    const waivers = await published.waivers(id, fingerprint);
    for (const file of [...(latest ? [latest] : []), ...waivers]) this.statements.set(file.name, file);
    return {
      id,
      subject: masker.maskString(subject).text,
      author,
      stated_by: latest && nameOf(latest.signer),
      waivers: waivers.map(({ signer, waiver }) => ({ by: nameOf(signer), reason: waiver.reason })),
    };
  }

  /** Also those whose lines a later commit replaced: what their sessions broke of the policy still counts. */
  async runs(commits: CreditedCommit[]): Promise<MarkedRun[]> {
    for (const { lines, rest, alsoPossible = [], claimed = [] } of commits.flatMap(({ files }) => files))
      for (const origin of [...[...lines, rest].map((credit) => credit?.origin), ...alsoPossible, ...claimed])
        if (origin) this.#runs.set(origin.run.runId, origin.run);
    const runs: MarkedRun[] = [];
    for (const label of this.#runs.values()) {
      const { facts, findings, statement } = await accountOf(label, this.#known);
      if (statement) this.statements.set(statement.name, statement);
      runs.push({ facts: withoutTrees(facts), findings });
    }
    return runs.sort((a, b) => a.facts.started_at.localeCompare(b.facts.started_at));
  }

  #placeOf(line: CommitCredit | undefined): number {
    const { class: kind = "kept", origin } = line?.credit ?? {};
    const key = `${line?.commit} ${kind} ${origin?.run.runId} ${origin?.event}`;
    if (!this.#places.has(key))
      this.#places.set(
        key,
        this.marks.push({ class: kind, commit: line?.commit, ...(origin && this.#stepOf(origin)) }) - 1,
      );
    return this.#places.get(key)!;
  }

  #stepOf(origin: Origin): Pick<Mark, "step" | "prompt" | "model"> {
    const { run, event, model } = origin;
    const { recorded } = this.#known;
    const prompt = recorded.promptBefore(origin);
    for (const head of [recorded.sessions.headOf(run.runId), prompt?.head]) if (head) this.proofs.add(head);
    if (prompt) this.#runs.set(prompt.head.runId, recorded.sessions.labelOf(prompt.head));
    return {
      step: { run_id: run.runId, event },
      prompt: prompt && { run_id: prompt.head.runId, event: prompt.event },
      model,
    };
  }
}

const noLines = (): LineCounts => ({ agent: 0, possible: 0, unrecorded: 0 });

/** A report goes to people and places that the repository does not. */
function maskFile({ hunks = [] }: MarkedFile, { lines: secrets }: FileSecrets): void {
  for (const hunk of secrets.size > 0 ? hunks : [])
    hunk.lines = hunk.lines.map((line) => line[0] + (secrets.get(line.slice(1)) ?? line.slice(1)));
}

/** The largest files go without their lines. */
function makeRoom(diff: MarkedDiff): void {
  const sizeOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));
  let excess = sizeOf(diff) - ROOM;
  if (excess <= 0) return;
  for (const [file, size] of diff.files
    .map((file) => [file, sizeOf(file.hunks)] as const)
    .sort(([, a], [, b]) => b - a)) {
    file.hunks = undefined;
    excess -= size;
    if (excess <= 0) return;
  }
  throw new UsageError(`${diff.range} changes too many files for one page. Give a shorter range`);
}
