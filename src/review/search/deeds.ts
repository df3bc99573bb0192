// What each event shows of the programs that ran and the files that were read or changed, and what the proof cannot show.
import { type KernelPath, splitWords } from "../../format/kernel.ts";
import { ChangedFiles } from "../../model/changed-files.ts";
import type { TypedEvent } from "../../model/events.ts";
import { observedIn } from "../../model/kernel.ts";
import { isReader, READERS } from "../../model/shell/effects.ts";
import { isKnown, type Program } from "../../model/shell/program.ts";
import type { IntactProof } from "../../verify/result.ts";
import { Activity, type ObservedCall, ShellCommand } from "../gate/activity.ts";
import { resolveFrom, resolveWord, rootOf, UNNAMED_ROOT } from "../gate/folders.ts";
import { globsIn, type PathUse, pathsGiven } from "../gate/given-paths.ts";
import { programOf } from "../gate/kernel-programs.ts";
import { LONGEST_PATH } from "../gate/path-patterns.ts";

/** Paths are absolute, and one from a command may be a glob. */
export type Deeds = { command?: string; programs: Program[]; read: string[]; changed: string[] };

/** Counts of what no search can see into. */
export interface Unseen {
  /** Events whose content is withheld. */
  withheld: number;
  /** Parts of the log that gave no events. */
  unread: number;
  /** Calls of tools whose meaning is not known, and results with no call. */
  unknownCalls: number;
  /** Commands that may have run programs, or read or changed files, which their text does not name. */
  openCommands: number;
  /** Calls that read whatever lay under a folder. */
  folderReads: number;
}

const noneUnseen = (): Unseen => ({ withheld: 0, unread: 0, unknownCalls: 0, openCommands: 0, folderReads: 0 });

const readsFolders = ({ name = "", args }: Program): boolean =>
  /^(rg|ag)$/.test(name) ||
  (name === "git" && args.some(({ text }) => /^(grep|diff|show|-p|--patch)$/.test(text))) ||
  (READERS.has(name) && args.some(({ text }) => /^-[a-z]*r|recurs/i.test(text)));

export class DeedReader {
  root = UNNAMED_ROOT;
  /** The top of the repository if the recorder saw one, or else the run's folder. */
  top = UNNAMED_ROOT;
  readonly #unseen = noneUnseen();
  readonly #seenByGit = new ChangedFiles();
  readonly #activity = new Activity(this, [{ began: (call) => this.#began(call) }], () => false);
  #folded = 0;
  #deeds: Deeds | undefined;

  /** It must be given every event in turn. */
  read(event: TypedEvent): Deeds | undefined {
    this.#deeds = undefined;
    if (event.withheld) this.#unseen.withheld++;
    if (event.type === "unreadable") this.#unseen.unread++;
    else if (event.type === "kernel_saw") return this.#kernelSaw(event);
    else if (event.type === "check" && event.command !== undefined) {
      this.#began({
        action: { kind: "unknown" },
        folders: [this.root],
        command: new ShellCommand(event.command, false),
      });
    } else if (event.type === "run_started") {
      this.root = rootOf(event.cwd);
      this.top = resolveFrom(this.root, "../".repeat((event.git?.folder ?? "").split("/").length - 1));
      this.#seenByGit.before = event.git;
    } else if (event.type === "run_ended") {
      this.#seenByGit.ended(event.git);
      return {
        programs: [],
        read: [],
        changed: this.#seenByGit.all.map(({ path }) => resolveFrom(this.top, `./${path}`)),
      };
    }
    this.#activity.view(event);
    return this.#deeds;
  }

  /** The kernel has shown what the commands of a wholly traced run did, but for what was too much to list. */
  unseen({ context }: IntactProof): Unseen {
    return context.kernel === "whole" ? { ...this.#unseen, openCommands: this.#folded, folderReads: 0 } : this.#unseen;
  }

  #began(call: Pick<ObservedCall, "action" | "folders" | "command"> & Partial<ObservedCall>): void {
    const { action, folders, command, hidden, withheld, standsFor } = call;
    const deeds: Deeds = { programs: [], read: [], changed: [] };
    const placed = (paths: string[]): string[] => paths.map((path) => resolveFrom(folders[0]!, path));
    if (command) {
      const { programs } = command.reading;
      let isOpen = !programs.every(isReader);
      const given = (use: PathUse): string[] =>
        programs
          .flatMap((program) => pathsGiven(program, use))
          .flatMap((word) => {
            isOpen ||= word.glob || !isKnown(word);
            return word.text.length > LONGEST_PATH ? [] : folders.map((folder) => resolveWord(folder, word));
          });
      Object.assign(deeds, { command: command.text, programs, read: given("reads"), changed: given("changes") });
      if (isOpen || command.unknown) this.#unseen.openCommands++;
      else if (programs.some(readsFolders)) this.#unseen.folderReads++;
    } else if (action.kind === "read") {
      if (action.pattern !== undefined || action.globs?.length) this.#unseen.folderReads++;
      const globs = action.globs?.flatMap(globsIn).map(({ text }) => text) ?? [];
      deeds.read = placed([...action.paths, ...globs]);
    } else if (action.kind === "edit") {
      deeds.changed = placed(action.changes.flatMap(({ path, movedTo }) => (movedTo ? [path, movedTo] : [path])));
    } else if (action.kind === "type" || (action.kind === "script" && action.opaque)) this.#unseen.unknownCalls++;
    else if (hidden && !withheld && standsFor !== "record") this.#unseen.unknownCalls++;
    this.#deeds = deeds;
  }

  #kernelSaw({ lists }: TypedEvent<"kernel_saw">): Deeds {
    const { programs, read, changed } = observedIn(lists);
    if (programs.some(({ cut }) => cut) || [...read, ...changed].some((path) => typeof path !== "string"))
      this.#folded++;
    const placed = (paths: KernelPath[]): string[] =>
      paths
        .flatMap((path) => (typeof path === "string" ? path : ["", ...path.names].map((name) => path.folder + name)))
        .map((path) => resolveFrom(this.root, path));
    const spellings = programs.flatMap(({ command, file }) => {
      const words = splitWords(command);
      return file ? [words, [file, ...words.slice(1)]] : [words];
    });
    return { programs: spellings.map(programOf), read: placed(read), changed: placed(changed) };
  }
}
