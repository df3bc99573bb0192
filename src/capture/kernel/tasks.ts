// Follows the threads and processes of one traced command through strace's lines.
import { constants } from "node:os";
import { basename } from "node:path";
import type { KernelGap } from "../../format/kernel.ts";
import { Branch, isTypedInto } from "./branches.ts";
import type { Fold } from "./fold.ts";
import type { Ran } from "./folded-programs.ts";
import type { Places } from "./places.ts";
import { parseCall, type SystemCall, stringsIn } from "./syntax.ts";
import { type Caller, CallReader, STARTS } from "./system-calls.ts";

const MOST_HELD_LINES = 50_000;

export type LogState = "awaited" | "written";

export interface TaskListener {
  branched(branch: Branch): void;
  gap(cause: KernelGap["cause"]): void;
  /** The agent has started a shell that takes commands on its input. */
  typedInto(): void;
  /** If the file is a log of the run, whether any process has written it before. */
  writes(path: string): LogState | undefined;
}

/** What the threads of one process share. */
class TracedProcess {
  branch: Branch;
  threads = 0;
  /** The branches that began with it, and so end as it does. */
  readonly began: Branch[] = [];
  /** What it runs, until that ends. One that has only forked runs nothing of its own. */
  running: { ran: Ran; path: string; isShell: boolean } | undefined;
  files: Map<number, string>;

  constructor(branch: Branch, files?: Map<number, string>) {
    this.branch = branch;
    this.files = new Map(files);
  }

  /** Notes its program, which has ended or become another. */
  finishProgram(exit_code?: number): void {
    const { branch, running } = this;
    if (running) running.ran.exit_code = exit_code;
    if (running && !running.isShell) branch.fold.programs.add(running.ran);
    this.running = undefined;
  }

  moveTo(branch: Branch): void {
    this.branch.living -= this.threads;
    branch.living += this.threads;
    this.branch = branch;
    this.began.push(branch);
  }
}

class Task implements Caller {
  readonly process: TracedProcess;
  readonly isLeader: boolean;
  folder: { path: string };
  /** The first half of a call, where another thread's line came before its end. */
  unfinished: string | undefined;
  /** A task can be killed before strace hears of it, and then has no end. */
  hasSpoken = false;
  /** It, or its children, have other process ids than strace sees. */
  ownIds = { self: false, children: false };

  constructor(process: TracedProcess, folder: { path: string }) {
    this.process = process;
    this.folder = folder;
    this.isLeader = process.threads++ === 0;
    process.branch.living++;
  }

  get fold(): Fold {
    return this.process.branch.fold;
  }

  get files(): Map<number, string> {
    return this.process.files;
  }

  child(flags: string): Task {
    const process = flags.includes("CLONE_THREAD") ? this.process : new TracedProcess(this.process.branch, this.files);
    const child = new Task(process, flags.includes("CLONE_FS") ? this.folder : { ...this.folder });
    const hasOwnIds = this.ownIds.children || flags.includes("CLONE_NEWPID");
    child.ownIds = { self: hasOwnIds, children: hasOwnIds };
    return child;
  }
}

export class Tasks {
  /** The command's own process is stopped, as by Ctrl-Z. The system shows that of no traced process. */
  isStopped = false;
  readonly #root: number;
  readonly #listener: TaskListener;
  readonly #calls: CallReader;
  readonly #tasks = new Map<number, Task>();
  /** A child's first lines can come before the end of the call that names it. */
  readonly #held = new Map<number, string[]>();
  readonly #starting = new Set<Task>();
  #heldLines = 0;
  /** The last start whose child strace could not name. */
  #unnamed: { parent: Task; flags: string } | undefined;
  /** The programs that only lead to the command, such as the shield's. */
  #preamble: string[] | undefined;
  #current: Task | undefined;

  constructor(pid: number, branch: Branch, preamble: string[], places: Places, listener: TaskListener) {
    this.#root = pid;
    this.#preamble = preamble;
    this.#listener = listener;
    this.#calls = new CallReader(places, { gap: listener.gap, writes: (path) => this.#writes(path) });
    const first = new TracedProcess(branch);
    first.began.push(branch);
    this.#tasks.set(pid, new Task(first, { path: process.cwd() }));
  }

  get hasBegun(): boolean {
    return this.#preamble === undefined;
  }

  /** Whether each that was seen has been seen to end. */
  get haveEnded(): boolean {
    return !this.#tasks.has(this.#root) && ![...this.#tasks.values()].some(({ hasSpoken }) => hasSpoken);
  }

  readonly read = (line: string): void => {
    const [start, pid] = /^(\d+) +/.exec(line) ?? [];
    if (start === undefined) return void this.#listener.gap("unparsed");
    this.#take(Number(pid), line.slice(start.length));
    if (this.#held.size > 0 && (this.#starting.size === 0 || this.#heldLines > MOST_HELD_LINES)) this.#adoptHeld();
  };

  /** Notes the programs that still run, once nothing more will be read. */
  finish(): void {
    this.#adoptHeld();
    for (const { process } of this.#tasks.values()) process.finishProgram();
  }

  #take(pid: number, text: string): void {
    const task = this.#tasks.get(pid);
    if (!task) {
      if (!this.#held.get(pid)?.push(text)) this.#held.set(pid, [text]);
      this.#heldLines++;
      return;
    }
    task.hasSpoken = true;
    if (text.startsWith("+++ ")) this.#ended(pid, task, text);
    else if (text.startsWith("--- ")) {
      if (pid === this.#root && text.startsWith("--- stopped by")) this.isStopped = true;
      else if (task.process === this.#tasks.get(this.#root)?.process && text.startsWith("--- SIGCONT"))
        this.isStopped = false;
    } else if (text.endsWith(" ...>")) {
      task.unfinished = text.slice(0, text.lastIndexOf(" <"));
      if (STARTS.includes(text.slice(0, text.indexOf("(")))) this.#starting.add(task);
    } else {
      const whole = text.startsWith("<... ") ? task.unfinished + text.slice(text.indexOf(">") + 1) : text;
      task.unfinished = undefined;
      this.#starting.delete(task);
      const call = parseCall(whole);
      if (call) this.#called(task, call);
      else this.#listener.gap("unparsed");
    }
  }

  #called(task: Task, call: SystemCall): void {
    const { name, args, result } = call;
    if (STARTS.includes(name)) this.#started(task, call);
    else if (name.startsWith("execve")) this.#executed(task, call);
    else if (this.#preamble) return;
    else if (name === "unshare" || (name === "setns" && args[1] === "CLONE_NEWPID")) {
      if (result !== "0") return;
      task.ownIds.children ||= args.join().includes("CLONE_NEWPID");
      if (/CLONE_(FS|NEWNS|NEWUSER)/.test(args[0]!)) task.folder = { ...task.folder };
    } else {
      this.#current = task;
      this.#calls.read(call, task);
    }
  }

  #started(parent: Task, { args, result, error }: SystemCall): void {
    if (error || result.startsWith("? ERESTART")) return;
    const flags = args.join();
    // Such a child can make none of the traced calls, but it is not followed.
    if (flags.includes("CLONE_UNTRACED")) return void this.#listener.gap("escaped");
    const [, own, translated] = /^(\d+)(?: \/\* (\d+))?/.exec(result) ?? [];
    const pid = translated ?? (parent.ownIds.self ? undefined : own);
    if (pid === undefined) this.#unnamed = { parent, flags };
    else this.#add(Number(pid), parent.child(flags));
  }

  #add(pid: number, task: Task): void {
    this.#tasks.set(pid, task);
    const held = this.#held.get(pid) ?? [];
    this.#held.delete(pid);
    this.#heldLines -= held.length;
    for (const text of held) this.#take(pid, text);
  }

  /** A parent was killed before its call returned, or a child with another process id ended before strace found it. */
  #adoptHeld(): void {
    for (const pid of this.#held.keys()) {
      if (this.#unnamed) this.#add(pid, this.#unnamed.parent.child(this.#unnamed.flags));
      else {
        this.#heldLines -= this.#held.get(pid)!.length;
        this.#held.delete(pid);
        this.#listener.gap("unparsed");
      }
    }
  }

  #executed(task: Task, call: SystemCall): void {
    if (call.result !== "0") return;
    const given = stringsIn(call.args[call.name === "execve" ? 1 : 2]);
    const { path, file } = this.#calls.programOf(call, task);
    const isCommand = this.#preamble !== undefined;
    if (this.#preamble?.includes(path)) return void this.#preamble.splice(0, this.#preamble.indexOf(path) + 1);
    this.#preamble = undefined;
    if (path === "") this.#listener.gap("unplaced");
    // A program's first word is its starter's to choose, and the file's name is not.
    const [first = "", ...args] = given ?? [];
    const words = [basename(first) === basename(path) || path === "/proc/self/exe" ? first : path, ...args];
    const { process } = task;
    const before = process.running;
    const isScript = before && [before.path, ...before.ran.words.slice(1)].join("\0") === args.join("\0");
    const ran: Ran = {
      words,
      file: basename(file) === basename(words[0]!) ? undefined : file,
      cut: given ? undefined : true,
      interpreter: isScript || undefined,
    };
    process.finishProgram();
    const from = process.branch;
    const branch = isCommand ? from : from.after(words, process.began.at(-1) === from);
    const isShell = branch === from ? isCommand && from.kind === "check" : branch.kind === "shell";
    process.running = { ran, path, isShell };
    if (branch === from) return;
    if (isShell) branch.shell = ran;
    if (isTypedInto(words)) this.#listener.typedInto();
    process.moveTo(branch);
    this.#listener.branched(branch);
  }

  /** An agent that is not known by name is the first process to write the log. Any other that does so forges it. */
  #writes(path: string): void {
    const state = this.#listener.writes(path);
    if (!state) return;
    const { process } = this.#current!;
    const { branch } = process;
    if (state === "written") branch.wroteLog = true;
    else if (branch.kind === "shell" || branch.kind === "program") {
      process.moveTo(new Branch("agent", branch));
      this.#listener.branched(process.branch);
    }
  }

  #ended(pid: number, task: Task, text: string): void {
    const [, code, signal, thread] =
      /^\+\+\+ (?:exited with (\d+)|killed by (\w+)|superseded by execve in pid (\d+))/.exec(text) ?? [];
    if (!(code ?? signal ?? thread)) return void this.#listener.gap("unparsed");
    // A thread that runs a program takes its leader's id.
    const gone = thread ? Number(thread) : pid;
    const ended = this.#tasks.get(gone);
    if (!ended) return void this.#listener.gap("unparsed");
    if (this.#starting.delete(task)) this.#unnamed = { parent: task, flags: task.unfinished! };
    if (thread) task.unfinished = ended.unfinished;
    const { process } = ended;
    this.#tasks.delete(gone);
    process.threads--;
    process.branch.living--;
    if (!ended.isLeader) return;
    const exit = { code: signal ? 128 + numberOf(signal) : Number(code), killed: signal !== undefined };
    process.finishProgram(exit.code);
    for (const branch of process.began) branch.exit = exit;
  }
}

const FIRST_REAL_TIME_SIGNAL = 32;

const numberOf = (signal: string): number =>
  constants.signals[signal as NodeJS.Signals] ?? FIRST_REAL_TIME_SIGNAL + Number(/\d*$/.exec(signal)![0]);
