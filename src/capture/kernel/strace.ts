// Starting a command under strace, and reading what strace says of it.
import { type ChildProcess, execFileSync, spawn, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { closeSync, constants, openSync, readSync, rmSync } from "node:fs";
import { join } from "node:path";
import { codeOf, UsageError } from "../../lib/errors.ts";
import { mayAccess } from "../../lib/files/paths.ts";
import type { Account } from "../../store/account.ts";
import { homePaths, makePrivateFolder } from "../../store/folders.ts";
import type { Process } from "../process/processes.ts";
import { TRACED_CALLS } from "./system-calls.ts";

/** Not the PATH, which has folders that an agent can write in: these programs run outside its shield. */
const SYSTEM_FOLDERS = ["/usr/bin", "/bin", "/usr/local/bin", "/run/current-system/sw/bin"];
/** Linux takes no longer argument, so strace cuts none. */
const LONGEST_ARGUMENT = 128 * 1024;
/** What a pipe holds. */
const CHUNK_BYTES = 64 * 1024;
const CHUNKS_AT_ONCE = 32;

const OPTIONS = [
  "--follow-forks",
  "--seccomp-bpf",
  "--decode-fds=path",
  "--decode-pids=pidns",
  "--quiet=attach,personality",
  `--string-limit=${LONGEST_ARGUMENT}`,
  // These are frequent, and end no process.
  "--signal=!SIGCHLD,SIGURG,SIGWINCH",
  // Each `?` lets pass a call that this kind of processor lacks.
  `--trace=${TRACED_CALLS.map((name) => `?${name}`).join(",")}`,
  // A ring opens files with no system call. Programs do without one, as they must on older kernels.
  "--inject=io_uring_setup:error=ENOSYS",
];

function systemProgram(name: string, source: string): string {
  const path = SYSTEM_FOLDERS.map((folder) => join(folder, name)).find((file) => mayAccess(file, constants.X_OK));
  if (path) return path;
  throw new UsageError(
    `--trace needs ${name}. Install it, as with \`apt install ${source}\` or \`dnf install ${source}\``,
  );
}

export interface Strace {
  program: string;
  /** The words that give a command the account's rights. strace keeps the recorder's, out of the agent's reach. */
  becomeUser: string[];
}

/** Throws, with the remedy, unless a command can be traced here. */
export function findStrace({ uid, gid }: Account): Strace {
  if (process.platform !== "linux") throw new UsageError("--trace needs Linux");
  const program = systemProgram("strace", "strace");
  const trial = [...OPTIONS, "--output=/dev/null", "/bin/sh", "-c", ":"];
  const { status, stderr } = spawnSync(program, trial, { encoding: "utf8", env: {} });
  if (status !== 0 || stderr) {
    throw new UsageError(
      `strace cannot trace here (${stderr?.trim().split("\n").at(-1)}). --trace needs strace 5.15 or later, and the ` +
        "right to use ptrace: kernel.yama.ptrace_scope at 0 or 1, `--cap-add SYS_PTRACE` in a container, and no " +
        "debugger or other tracer around RunProof",
    );
  }
  if (uid === undefined) return { program, becomeUser: [] };
  const setpriv = systemProgram("setpriv", "util-linux");
  return { program, becomeUser: [setpriv, `--reuid=${uid}`, `--regid=${gid}`, "--clear-groups", "--"] };
}

/** One strace's output. It holds secrets, so it goes through a pipe that has no name and that no traced process has. */
export class StraceOutput {
  /** strace has gone: by itself once its last process has, or because it was killed. */
  ended = false;
  /** What comes before the command. strace leaves it the recorder's own child, and moves to a session of its own. */
  readonly words: string[];
  readonly #fd: number;
  readonly #option: string;
  readonly #heir: ChildProcess;
  readonly #chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  #begun = false;
  #partLine = "";

  constructor({ program, becomeUser }: Strace) {
    const { state } = homePaths();
    makePrivateFolder(state);
    const pipe = join(state, `strace-${randomUUID()}`);
    execFileSync(systemProgram("mkfifo", "coreutils"), ["-m", "600", pipe], { env: {} });
    try {
      this.#fd = openSync(pipe, constants.O_RDONLY | constants.O_NONBLOCK);
      this.#heir = startHeir(pipe);
    } finally {
      rmSync(pipe);
    }
    this.#option = `--output=/proc/${process.pid}/fd/${this.#fd}`;
    this.words = [program, "--daemonize=session", "--interruptible=never_tstp", ...OPTIONS, this.#option, "--"];
    this.words.push(...becomeUser);
  }

  isWrittenBy({ pid, group, command }: Process): boolean {
    return pid === group && command().includes(this.#option);
  }

  /** Gives the whole lines that are new, and says whether there were any. Asking now and then spares a wake-up a line. */
  read(take: (line: string) => void): boolean {
    let chunks = 0;
    for (; chunks < CHUNKS_AT_ONCE && !this.ended; chunks++) {
      const length = this.#readChunk();
      // A pipe also reads as empty before its writer has opened it.
      this.ended = length === 0 && this.#begun;
      if (!length) break;
      this.#begun = true;
      // strace escapes all but ASCII.
      const lines = this.#chunk.toString("latin1", 0, length).split("\n");
      lines[0] = this.#partLine + lines[0];
      this.#partLine = lines.pop()!;
      for (const line of lines) take(line);
    }
    return chunks > 0;
  }

  close(): void {
    this.#heir.stdin!.destroy();
    closeSync(this.#fd);
  }

  #readChunk(): number | undefined {
    try {
      return readSync(this.#fd, this.#chunk);
    } catch (error) {
      if (codeOf(error) === "EAGAIN") return undefined;
      throw error;
    }
  }
}

/**
 * A traced process can open no file once strace has gone, so strace stays for as long as any does. This process waits
 * until the recorder lets go or is killed, and then discards what strace still writes.
 */
function startHeir(pipe: string): ChildProcess {
  // A reader that waits for data can be opened only while there is a writer.
  const writer = openSync(pipe, "w");
  const reader = openSync(pipe, "r");
  closeSync(writer);
  try {
    const args = ["-c", 'read _; exec "$0" <&3', systemProgram("cat", "coreutils")];
    const heir = spawn("/bin/sh", args, {
      stdio: ["pipe", "ignore", "ignore", reader],
      detached: true,
      env: {},
      cwd: "/",
    });
    heir.unref();
    return heir;
  } finally {
    closeSync(reader);
  }
}
