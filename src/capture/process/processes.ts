// What the system tells of running processes: /proc on Linux, `ps` and `lsof` elsewhere.
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";

export interface Process {
  pid: number;
  parent: number;
  group: number;
  stopped: boolean;
  /** It is greater for a process that started later. 0 where the system does not say. */
  started: number;
  /** It is a copy of its parent that has started no program of its own. False where the system does not say. */
  forked: boolean;
  command(): string[];
}

interface ProcessTable {
  /** Those that are alive: a zombie has gone. */
  list(): Process[];
  find(pid: number): Process | undefined;
  environmentOf(pid: number): string;
  /** What shows whether it is in a shield: on Linux its mounts, unless they are ours, and elsewhere its variables. */
  surroundingsOf(pid: number): string;
  folderOf(pid: number): string | undefined;
  filesWrittenBy(pid: number): string[];
}

/** For what may vanish at any moment, or be another user's. */
export function ifThere<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

function alive(
  [pid, state = "Z", parent, group]: string[],
  more: Pick<Process, "command" | "started" | "forked">,
): Process[] {
  const ids = { pid: Number(pid), parent: Number(parent), group: Number(group) };
  return /^[ZX]/.test(state) ? [] : [{ ...ids, stopped: state.startsWith("T"), ...more }];
}

/** Among a task's flags, as the kernel's `sched.h` has them. */
const PF_FORKNOEXEC = 0x40;

const procText = (pid: number | string, name: string): string =>
  ifThere(() => readFileSync(`/proc/${pid}/${name}`, "utf8")) ?? "";

const isForWriting = (fdinfo: string): boolean => /^flags:\s*\d*[12]$/m.test(fdinfo);

function inProc(pid: string): Process[] {
  const afterName = /^.*\) (.*)/s.exec(procText(pid, "stat"))?.[1]?.split(" ", 20) ?? [];
  return alive([pid, ...afterName], {
    command: () => procText(pid, "cmdline").split("\0"),
    started: Number(afterName[19]),
    forked: (Number(afterName[6]) & PF_FORKNOEXEC) !== 0,
  });
}

const mountsOf = (pid: number): string | undefined => ifThere(() => readlinkSync(`/proc/${pid}/ns/mnt`));

const proc: ProcessTable = {
  list: () =>
    readdirSync("/proc")
      .filter((name) => /^\d+$/.test(name))
      .flatMap(inProc),
  find: (pid) => inProc(`${pid}`)[0],
  environmentOf: (pid) => procText(pid, "environ"),
  surroundingsOf: (pid) => (mountsOf(pid) === mountsOf(process.pid) ? "" : procText(pid, "mountinfo")),
  folderOf: (pid) => ifThere(() => readlinkSync(`/proc/${pid}/cwd`)),
  filesWrittenBy: (pid) =>
    (ifThere(() => readdirSync(`/proc/${pid}/fd`)) ?? []).flatMap((fd) => {
      const path = ifThere(() => readlinkSync(`/proc/${pid}/fd/${fd}`));
      return path?.startsWith("/") && isForWriting(procText(pid, `fdinfo/${fd}`)) ? [path] : [];
    }),
};

const outputOf = (program: string, ...args: string[]): string =>
  spawnSync(program, args, { encoding: "utf8", env: { PATH: "/usr/bin:/bin:/usr/sbin" }, maxBuffer: Infinity })
    .stdout ?? "";

const byPs = (...which: string[]): Process[] =>
  outputOf("ps", ...which, ...["pid", "stat", "ppid", "pgid", "command"].flatMap((name) => ["-o", `${name}=`]))
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .flatMap((fields) => alive(fields, { command: () => fields.slice(4), started: 0, forked: false }));

const tools: ProcessTable = {
  list: () => byPs("-Aww"),
  find: (pid) => byPs("-ww", "-p", `${pid}`)[0],
  environmentOf: (pid) => outputOf("ps", "-wwE", "-o", "command=", "-p", `${pid}`),
  surroundingsOf: (pid) => tools.environmentOf(pid),
  folderOf: (pid) => /^n(.*)/m.exec(outputOf("lsof", "-a", "-d", "cwd", "-Fn", "-p", `${pid}`))?.[1],
  filesWrittenBy: (pid) =>
    [...outputOf("lsof", "-nP", "-Fan", "-p", `${pid}`).matchAll(/^a[wu]\nn(\/.*)/gm)].map(([, path]) => path!),
};

export const processes: ProcessTable = process.platform === "linux" ? proc : tools;
