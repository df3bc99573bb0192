// The kernel record's events, read back and put in words.
import type { FoldedFolder, KernelGap, KernelPath, KernelProgram } from "../format/kernel.ts";
import { counted } from "../lib/counted.ts";
import type { Json } from "../lib/json/json.ts";
import { joined } from "./text.ts";

/** What a `kernel_saw` event holds. A list that is missing or withheld is empty. */
export interface Observed {
  programs: KernelProgram[];
  read: KernelPath[];
  changed: KernelPath[];
  refused: KernelPath[];
  links: { name: string; path: string }[];
  connections: string[];
  home: string | undefined;
}

const textIn = (json: Json, member: string): string => json.get(member).string() ?? "";
const textsIn = (list: Json): string[] => list.items().flatMap((item) => item.string() ?? []);

const folderIn = (json: Json): FoldedFolder => ({
  folder: textIn(json, "folder"),
  times: json.get("times").number() ?? 0,
  names: textsIn(json.get("names")),
});

export function observedIn(content: Json): Observed {
  const itemsOf = (member: string): Json[] => content.get(member).items();
  const pathsOf = (member: string): KernelPath[] => itemsOf(member).map((path) => path.string() ?? folderIn(path));
  return {
    programs: itemsOf("programs").map((program) => ({
      command: textIn(program, "command"),
      file: program.get("file").string(),
      exit_code: program.get("exit_code").number(),
      times: program.get("times").number(),
      cut: program.get("cut").is(true) || undefined,
      interpreter: program.get("interpreter").is(true) || undefined,
    })),
    read: pathsOf("read"),
    changed: pathsOf("changed"),
    refused: pathsOf("refused"),
    links: itemsOf("links").map((link) => ({ name: textIn(link, "name"), path: textIn(link, "path") })),
    connections: textsIn(content.get("connections")),
    home: content.get("home").string(),
  };
}

/** A script and its interpreter are one program. */
export const programsRun = ({ programs }: Pick<Observed, "programs">): number =>
  programs.reduce((sum, { times = 1, interpreter }) => sum + (interpreter ? 0 : times), 0);

export function describeOwner({ by, callSeq }: { by: string | undefined; callSeq: number | undefined }): string {
  if (by === "agent") return "the agent itself";
  return callSeq === undefined ? "programs outside any logged command" : `the ${by ?? "call"} of event ${callSeq}`;
}

/** Such as "ran 3 programs, read 2 files". */
export function describeObserved(observed: Observed): string {
  const { read, changed, refused, connections } = observed;
  const some = (verb: string, count: number, one: string, many?: string) =>
    count > 0 && `${verb} ${counted(count, one, many)}`;
  const files = (verb: string, paths: KernelPath[]): string | false => {
    const folded = paths.filter((path) => typeof path !== "string").length;
    const parts = [paths.length > folded && counted(paths.length - folded, "file"), some("much of", folded, "folder")];
    return paths.length > 0 && `${verb} ${joined(" and ", ...parts)}`;
  };
  return joined(
    ", ",
    some("ran", programsRun(observed), "program"),
    files("read", read),
    files("changed", changed),
    files("was refused", refused),
    some("connected to", connections.length, "address", "addresses"),
  );
}

/** One line for each entry. */
export function listObserved({ programs, read, changed, refused, links, connections }: Observed): string {
  const ran = programs.map(({ command, file, exit_code, times, cut }) => {
    const notes = joined(", ", file, times !== undefined && `${times} times`, exit_code ? `exit ${exit_code}` : "");
    return joined(" ", "ran    ", command.replaceAll("\n", "\\n"), cut && "…", notes && ` (${notes})`);
  });
  const paths = (verb: string, list: KernelPath[]): string[] =>
    list.map(
      (path) => `${verb} ${typeof path === "string" ? path : `${path.folder}…  (${counted(path.times, "time")})`}`,
    );
  return [
    ...ran,
    ...paths("changed", changed),
    ...paths("refused", refused),
    ...connections.map((address) => `connect ${address}`),
    ...paths("read   ", read),
    ...links.map(({ name, path }) => `link    ${name} → ${path}`),
  ]
    .map((line) => line.replaceAll("\n", "\\n"))
    .join("\n");
}

type Mismatch = { cause: string | undefined } & Record<"callSeq" | "exitCode" | "loggedExitCode", number | undefined>;

export function describeMismatch({ callSeq, cause, exitCode, loggedExitCode }: Mismatch): string {
  const command = `the command of event ${callSeq}`;
  if (cause === "never_ran") return `${command} is in the log, but never ran`;
  if (cause === "wrote_log") return `${command} wrote to the agent's log`;
  if (cause !== "ended_otherwise") return `the kernel contradicts ${command}`;
  return `${command} exited with ${exitCode}, but the log says ${loggedExitCode ?? "otherwise"}`;
}

const GAP_WORDS: Record<KernelGap["cause"], string> = {
  broke_off: "strace stopped before the processes did",
  left_running: "processes were still running when it ended",
  unparsed: "part of strace's output was not understood",
  escaped: "a process took a way around the tracer",
  remounted: "a mount or a move gave the project's or the home's files other paths",
  unplaced: "a process named a file in a way that could not be followed",
  unmatched: "a logged command could be neither matched to a process nor ruled out",
};

export const describeGap = (cause: string | undefined): string =>
  Object.entries(GAP_WORDS).find(([known]) => known === cause)?.[1] ?? "it has a gap";
