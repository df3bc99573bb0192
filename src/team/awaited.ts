// The hook sends a statement before git sends its commits, and never hears whether the remote took them. So a clone
// notes each such statement, until a later command sees what became of the push.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "#platform";
import { ifThere, processes } from "../capture/process/processes.ts";
import { fingerprintOf } from "../format/keys.ts";
import type { Statement } from "../format/statement.ts";
import type { Clone } from "../git/clone.ts";
import { commitsIn } from "../git/history.ts";
import { publishStatements } from "../git/statement-refs.ts";
import { reasonOf } from "../lib/errors.ts";
import { homePaths, makePrivateFolder } from "../store/folders.ts";
import type { Remote } from "./remote.ts";

/** By default, git keeps the commits of a deleted branch so long. After that, their absence shows nothing. */
const KEPT_MS = 14 * 86_400_000;
const MOST_PATHS = 100;
/** What git says of a remote that is too old for the question. */
const CANNOT_TELL = /wait-for-done|protocol v2/;

/** `pid` is that of the `git push`, and `base` the default branch's tip then. */
type AwaitedNote = { pid: number; at: number; base?: string; commits: string[] };

/** A statement none of whose commits the remote has. */
export type Stranded = { name: string; commits: string[]; hasFindings: boolean };

export class Awaited {
  readonly #clone: Clone;
  readonly #remote: Remote;
  readonly #key: string;
  readonly #folder: string;

  constructor(clone: Clone, remote: Remote, key: string) {
    this.#clone = clone;
    this.#remote = remote;
    this.#key = key;
    this.#folder = join(homePaths().state, "awaited", sha256(`${clone.folder}\n${remote.address}`).slice(0, 16));
  }

  add(name: string, commits: string[], pid: number): void {
    const note: AwaitedNote = { pid, at: Date.now(), base: this.#remote.base, commits };
    writeFileSync(join(makePrivateFolder(this.#folder), name), JSON.stringify(note));
  }

  /** With `onlyHarmless`, those that can be withdrawn unasked. What a push under way needs is never among them. */
  async stranded({ onlyHarmless = false } = {}): Promise<Stranded[]> {
    const stranded: Stranded[] = [];
    for (const [name, { pid, at, base, commits }] of this.#notes()) {
      if (processes.find(pid)) continue;
      const isOpen = Date.now() - at < KEPT_MS && !(await this.#isTracked(commits));
      const statement = isOpen && (await this.#statement(name, commits));
      if (!statement) this.#forget(name);
      if (!statement || this.#remote.fault) continue;
      const hasFindings = statement.sessions.some(({ findings }) => findings.length > 0);
      if ((onlyHarmless && hasFindings) || (await this.#mayBeSquashed(statement, base))) continue;
      const isLacking = await this.#remoteLacks(commits);
      if (isLacking) stranded.push({ name, commits, hasFindings });
      else if (isLacking === false) this.#forget(name);
    }
    return stranded;
  }

  /** Withdraws the harmless ones, but for those whose commits this `git push` tries again. Resolves to their commits. */
  async withdraw(pushing: string[], pid: number): Promise<string[]> {
    const { address, unsent } = this.#remote;
    for (const [name, { commits }] of this.#notes())
      if (commits.some((id) => pushing.includes(id)) && !(await this.#isTracked(commits))) this.add(name, commits, pid);
    const stranded = await this.stranded({ onlyHarmless: true });
    const names = stranded.map(({ name }) => name);
    if (names.length > 0) await publishStatements(this.#clone, address, fingerprintOf(this.#key), { remove: names });
    for (const name of names) {
      unsent.drop(name);
      this.#forget(name);
    }
    return [...new Set(stranded.flatMap(({ commits }) => commits))];
  }

  #notes(): [string, AwaitedNote][] {
    return (ifThere(() => readdirSync(this.#folder)) ?? []).flatMap((name) => {
      const note: AwaitedNote | undefined = ifThere(() => JSON.parse(readFileSync(join(this.#folder, name), "utf8")));
      return note ? [[name, note]] : [];
    });
  }

  #forget(name: string): void {
    rmSync(join(this.#folder, name), { force: true });
  }

  async #statement(name: string, [commit]: string[]): Promise<Statement | undefined> {
    const files = await this.#remote.published.check("commit", commit!);
    return files.find((file) => file.name.endsWith(name) && file.signer?.publicKey === this.#key)?.statement;
  }

  /** Whether a branch of the remote, as last seen, has one of them. Commits that are gone from here count too. */
  async #isTracked(commits: string[]): Promise<boolean> {
    const args = ["rev-list", ...commits, "--not", `--remotes=${this.#remote.name}`];
    const lacking = await this.#clone.git(args).catch(() => "");
    return commits.some((id) => !lacking.includes(id));
  }

  /** A remote owns up to commits that no branch has any more, as after a squash. Undefined if it is to be asked again. */
  async #remoteLacks(commits: string[]): Promise<boolean | undefined> {
    const tips = commits.map((id) => `--negotiation-tip=${id}`);
    const args = ["fetch", "--negotiate-only", ...tips, "--end-of-options", this.#remote.address];
    return this.#clone.talk(args).then(
      (common) => !commits.some((id) => common.includes(id)),
      (error) => (CANNOT_TELL.test(reasonOf(error)) ? false : undefined),
    );
  }

  /** A remote may have been told to forget such commits early. */
  async #mayBeSquashed({ commits }: Statement, then: string | undefined): Promise<boolean> {
    const { base } = this.#remote;
    if (base === undefined || base === then) return false;
    const files = commits.flatMap(({ agent, possible }) => [...agent, ...possible]).map((one) => one.files);
    const paths = files.flat().map(({ path }) => path);
    const since = [base, ...(then ? [`^${then}`] : [])];
    return (await commitsIn(this.#clone, since, ["-1"], paths.slice(0, MOST_PATHS))).length > 0;
  }
}
