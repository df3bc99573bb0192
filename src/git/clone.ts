// One clone of a repository: its history, its worktrees and its remotes. Nothing here touches a working file.
import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { statSync } from "node:fs";
import { join, resolve } from "node:path";
import { RunProofError, reasonOf, UsageError } from "../lib/errors.ts";
import { ownAccount } from "../store/account.ts";
import { ObjectReader } from "./objects.ts";
import { outputOf, startGit, textOf } from "./process.ts";

/** Where a worktree stood from a time on, in Unix milliseconds. */
export type HeadMove = { at: number; commit: string };

/**
 * With these, git, its credential manager and ssh fail where they would have asked for a password. `GIT_ASKPASS` stays,
 * since editors and CI jobs answer through it unasked. Where it is not set, an empty one turns off `core.askPass`.
 */
const NO_QUESTIONS = {
  GIT_TERMINAL_PROMPT: "0",
  GIT_ASKPASS: process.env.GIT_ASKPASS ?? "",
  GCM_INTERACTIVE: "never",
  SSH_ASKPASS: "false",
  SSH_ASKPASS_REQUIRE: "force",
};

const ASKED = "git needs a password, and cannot ask for one here";

type Talk = { limitMs?: number; settings?: string[]; variables?: NodeJS.ProcessEnv };

export class NoAnswerError extends RunProofError {}

let unattended: Set<() => void> | undefined;

/** A git in a session of its own would outlast this process, with no one left to keep its time limit. */
function endAtExit(child: ChildProcessWithoutNullStreams, end: () => void): void {
  if (!unattended) process.once("exit", () => unattended!.forEach((endOne) => void endOne()));
  unattended = (unattended ?? new Set<() => void>()).add(end);
  child.once("exit", () => unattended!.delete(end));
}

export class Clone {
  /** The top of the worktree that it was opened in. A bare repository has none. */
  readonly top: string | undefined;
  /** The folder that it was opened in, from the top: empty, or ending in a slash. */
  readonly prefix: string;
  /** The `.git` folder that all its worktrees share. */
  readonly folder: string;
  /** The part of it that is this worktree's own. */
  readonly gitDir: string;
  readonly isShallow: boolean;
  readonly objects = new ObjectReader((args) => this.startOnHistory(args));
  /** Set where no one is waiting at a prompt: how many milliseconds the next call of a remote may take. */
  patience?: () => number;
  readonly #cwd: string;
  readonly #variables: NodeJS.ProcessEnv;
  readonly #answers = new Map<string, Promise<string>>();

  /** Its git commands get these `variables` too. */
  static async open(cwd = process.cwd(), variables: NodeJS.ProcessEnv = {}): Promise<Clone> {
    const questions = ["--absolute-git-dir", "--git-common-dir", "--is-shallow-repository", "--is-inside-work-tree"];
    const answer = await outputOf(startGit(["rev-parse", ...questions, "--show-prefix"], cwd, ownAccount())).catch(
      (error) => Promise.reject(new UsageError(`this needs a git repository (${reasonOf(error)})`)),
    );
    return new Clone(cwd, variables, textOf(answer).split("\n"));
  }

  private constructor(
    cwd: string,
    variables: NodeJS.ProcessEnv,
    [gitDir, shared, shallow, inWorktree, prefix = ""]: string[],
  ) {
    this.#cwd = cwd;
    this.#variables = variables;
    this.gitDir = gitDir!;
    this.folder = resolve(cwd, shared!);
    this.isShallow = shallow === "true";
    this.prefix = prefix;
    this.top = inWorktree === "true" ? resolve(cwd, "../".repeat(prefix.split("/").length - 1)) : undefined;
  }

  /** Runs git as the user would here. Its input and output are bytes, held as Latin-1. */
  git(args: string[], input?: string): Promise<string> {
    return outputOf(startGit(args, this.top ?? this.#cwd, ownAccount(), [], this.#variables), input);
  }

  /**
   * Runs a command that calls a remote. With a time limit it is unattended, for what the user did not ask for and so
   * must not wait for: it asks no question, and is given up in time.
   */
  talk(args: string[], { limitMs = this.patience?.(), settings, variables }: Talk = {}): Promise<string> {
    const [cwd, all] = [this.top ?? this.#cwd, { ...this.#variables, ...variables }];
    if (limitMs === undefined) return outputOf(startGit(args, cwd, ownAccount(), settings, all));
    // In a session of its own, ssh finds no terminal to ask at, and can be ended together with git.
    const apart = { ...ownAccount(), detached: process.platform !== "win32" };
    const child = startGit(args, cwd, apart, settings, { ...all, ...NO_QUESTIONS });
    const end = (): void => {
      if (child.pid && child.exitCode === null && !child.signalCode)
        process.kill(apart.detached ? -child.pid : child.pid);
    };
    endAtExit(child, end);
    return new Promise((succeed, fail) => {
      const timer = setTimeout(() => {
        fail(new NoAnswerError(`no answer in ${Math.round(limitMs / 100) / 10} s`));
        end();
        // A program that git started may hold these open.
        for (const stream of [child.stdout, child.stderr]) stream.destroy();
      }, limitMs);
      outputOf(child)
        .then(succeed, (error) =>
          fail(/askpass|prompts disabled/.test(error.message) ? new RunProofError(ASKED) : error),
        )
        .finally(() => clearTimeout(timer));
    });
  }

  /** Starts git with no working files and no index, whose attributes would make a diff differ between clones. */
  startOnHistory(args: string[], settings: string[] = []): ChildProcessWithoutNullStreams {
    const variables = {
      ...this.#variables,
      GIT_DIR: this.gitDir,
      GIT_WORK_TREE: undefined,
      GIT_INDEX_FILE: join(this.gitDir, "no-index"),
      GIT_ATTR_NOSYSTEM: "1",
      GIT_DIFF_OPTS: undefined,
      GIT_LITERAL_PATHSPECS: "1",
    };
    return startGit(args, this.gitDir, ownAccount(), ["core.attributesFile=/dev/null", ...settings], variables);
  }

  /** For a question whose answer does not change while a command runs. */
  #ask(...args: string[]): Promise<string> {
    const key = args.join(" ");
    return this.#answers.get(key) ?? this.#answers.set(key, this.git(args).then(textOf)).get(key)!;
  }

  /** Undefined if the revision names no commit here. */
  async find(revision: string): Promise<string | undefined> {
    return (await this.objects.read(`${revision}^{commit}`))?.id;
  }

  async commit(revision: string): Promise<string> {
    const id = await this.find(revision);
    if (id !== undefined) return id;
    if (revision === "HEAD") throw new UsageError("this branch has no commit yet");
    const isGuess = /(^|\/)(main|master)$/.test(revision);
    const main = isGuess ? await this.defaultBranch() : undefined;
    const fetch = (await this.remotes()).length > 0 ? ", or fetch it first" : "";
    const advice = main ? `The default branch here is ${main}` : `Check the name${fetch}`;
    throw new UsageError(`"${revision}" is not a commit in this clone. ${advice}`);
  }

  /** The remote whose default branch pull requests are merged into. */
  async mainRemote(): Promise<string | undefined> {
    const remotes = await this.remotes();
    return ["upstream", "origin", ...remotes].find((name) => remotes.includes(name));
  }

  /** The name of that branch, such as `origin/master`, for advice. Its `tip` helps where git has not noted the name. */
  async defaultBranch(tip?: string): Promise<string | undefined> {
    const remote = await this.mainRemote();
    const place = remote === undefined ? "refs/heads/" : `refs/remotes/${remote}/`;
    const listed = await this.#ask("for-each-ref", "--format=%(refname) %(objectname) %(symref)", place);
    const refs = listed.split("\n").map((line) => line.split(" "));
    const head = refs.find(([name]) => name === `${place}HEAD`)?.[2];
    const atTip = refs.filter(([, id]) => tip !== undefined && id === tip);
    const usual = [...atTip, ...refs].find(([name]) => name === `${place}main` || name === `${place}master`);
    return (head || (usual ?? atTip[0])?.[0])?.replace(/^refs\/\w+\//, "");
  }

  /** When an object was made here, more finely than git's whole seconds. Undefined once it is packed. */
  objectWrittenAt(id: string): number | undefined {
    return statSync(join(this.folder, "objects", id.slice(0, 2), id.slice(2)), { throwIfNoEntry: false })?.mtimeMs;
  }

  /** Undefined if the commit has no such file. */
  async textAt(commit: string, path: string): Promise<string | undefined> {
    const file = await this.objects.read(`${commit}:${path}`);
    return file?.type === "blob" ? new TextDecoder().decode(file.bytes) : undefined;
  }

  /** The last value of a setting, by its name in the form that `git config --list` prints. */
  async setting(name: string): Promise<string | undefined> {
    return (await this.settings(name)).at(-1);
  }

  async settings(name: string): Promise<string[]> {
    return (await this.#settings()).filter(([known]) => known === name).map(([, value]) => value);
  }

  /** Undefined while HEAD is detached. */
  async branch(): Promise<string | undefined> {
    return (await this.#ask("branch", "--show-current")).trim() || undefined;
  }

  async remotes(): Promise<string[]> {
    return [...new Set((await this.#settings()).flatMap(([name]) => /^remote\.(.+)\.url$/.exec(name)?.[1] ?? []))];
  }

  async #settings(): Promise<[string, string][]> {
    const entries = (await this.#ask("config", "--list", "-z")).split("\0");
    return entries.map((entry) => entry.split(/\n(.*)/s, 2) as [string, string]);
  }

  /** The address that this clone's new commits get. */
  async userEmail(): Promise<string | undefined> {
    return /<(.*)>/.exec(await this.#ask("var", "GIT_AUTHOR_IDENT").catch(() => ""))?.[1];
  }

  /** The top folder of each, as git knows it. Some may be gone from the disk. */
  async worktrees(): Promise<string[]> {
    const lines = (await this.#ask("worktree", "list", "--porcelain")).split("\n");
    return lines.flatMap((line) => /^worktree (.+)/.exec(line)?.[1] ?? []);
  }

  /** A worktree's reflog, oldest first. It is empty for a folder that is no worktree now. */
  async movesIn(worktree: string): Promise<HeadMove[]> {
    const args = ["log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gd", "HEAD", "--"];
    const variables = {
      GIT_DIR: undefined,
      GIT_WORK_TREE: undefined,
      GIT_CEILING_DIRECTORIES: resolve(worktree, ".."),
    };
    const log = await outputOf(startGit(args, worktree, ownAccount(), [], variables)).catch(() => "");
    const moves = [...log.matchAll(/^(\w+) .*\{(\d+)\}$/gm)];
    return moves.map(([, commit, seconds]) => ({ commit: commit!, at: 1000 * Number(seconds) })).reverse();
  }
}
