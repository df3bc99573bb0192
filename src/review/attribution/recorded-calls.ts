// Takes from a run what attribution needs of it. The result is plain data, which an index can keep.
import { posix } from "node:path";
import type { Action, FileChange } from "../../agents/actions.ts";
import type { Json } from "../../lib/json/json.ts";
import type { TypedEvent } from "../../model/events.ts";
import { type Prompt, PromptReader } from "../../model/prompts.ts";
import type { RunView } from "../../model/reader.ts";
import { isReader } from "../../model/shell/effects.ts";
import type { ShellWord } from "../../model/shell/program.ts";
import { readable } from "../../model/text.ts";
import { Activity, type ObservedCall, type ShellCommand } from "../gate/activity.ts";
import { resolveFrom, resolveWord } from "../gate/folders.ts";
import { pathsGiven } from "../gate/given-paths.ts";
import { differences, type Landmarks } from "../gate/landmarks.ts";
import { CallModels, type ModelInTurn } from "./call-models.ts";
import type { Edit } from "./evidence.ts";
import { keyOf, linesIn, passagesOf, sidesOf } from "./lines.ts";
import { reachOf, writesFiles, writtenBy } from "./reach.ts";
import { SeenFiles } from "./seen-files.ts";
import { filesSpelledBy } from "./spelled-files.ts";

/** `at` is the log's time, in Unix milliseconds. Some logs give none. */
type CallPlace = { event: number; at?: number; model?: string };

type Spelling = Pick<Edit, "kind" | "before" | "after">;

export type RecordedEdit = CallPlace & Spelling;

/** Its paths are absolute, and `*` in one stands for anything. */
export type RecordedTouch = CallPlace & Record<Way, string[]> & { commits?: true };

const WAYS = ["names", "sweeps", "formats", "discards"] as const;
type Way = (typeof WAYS)[number];

const touchAt = (place: CallPlace, names: string[] = []): RecordedTouch => ({
  ...place,
  names,
  sweeps: [],
  formats: [],
  discards: [],
});

export interface CallsOfRun {
  /** By absolute path. */
  edits: Map<string, RecordedEdit[]>;
  touches: RecordedTouch[];
  /** The start of each thing that was asked. */
  prompts: Prompt[];
}

/** What a call does if it succeeds. */
interface Effects {
  /** One that `mayOutlast` a failure is followed in its command by a program that could have failed instead. */
  edits: { path: string; edit: RecordedEdit; mayOutlast?: boolean }[];
  touch: RecordedTouch;
  /** The files that its output shows. */
  reads: string[];
  /** Where it runs a script that the command does not show. */
  ranIn?: string;
}

const OUTPUT_READ = 20_000;
const PROMPTS = { kept: Number.POSITIVE_INFINITY, length: 400 };
const SHOWS_FILES = /^(cat|nl|sed|head|tail|bat)$/;

export class CallReader {
  readonly #calls: Omit<CallsOfRun, "prompts"> = { edits: new Map(), touches: [] };
  readonly #landmarks: Landmarks;
  readonly #activity: Activity;
  /** Calls that have no result yet. */
  readonly #open = new Map<number, Effects>();
  readonly #seen = new SeenFiles();
  /** The scripts that the run itself wrote, and that write files. */
  readonly #writers = new Set<string>();
  readonly #prompts = new PromptReader(PROMPTS);
  readonly #models = new CallModels();
  /** The model of each call that may change a file, by its event. */
  readonly #makers = new Map<number, ModelInTurn>();
  #model: ModelInTurn = {};
  #place: CallPlace = { event: 0 };
  #lastScript: CallPlace | undefined;

  /** The landmarks must be given each event first. */
  constructor(landmarks: Landmarks) {
    this.#landmarks = landmarks;
    this.#activity = new Activity(landmarks, [{ began: (call) => this.#began(call) }], () => true);
  }

  readonly view: RunView = (event) => {
    this.#model = this.#models.at(event);
    const at = event.logTime === undefined ? this.#place.at : Date.parse(event.logTime);
    this.#place = { event: event.seq, at };
    this.#activity.view(event);
    this.#prompts.view(event);
    if (event.type === "tool_result" && event.call) this.#answered(event.call.seq, event);
  };

  /** A call with no result counts: some agents log none, and a command that pushes has not ended yet. */
  end(): CallsOfRun {
    for (const seq of this.#open.keys()) this.#answered(seq);
    // A commit shows only a submodule's id, so edits inside one are known by their folders.
    const folders = new Map([...this.#calls.edits].map(([path, edits]) => [posix.dirname(path), edits.at(-1)!]));
    for (const [folder, { event, at }] of folders) this.#calls.touches.push(touchAt({ event, at }, [folder]));
    const { start, end, root } = this.#landmarks;
    if (start && end && this.#lastScript) {
      // The recorder saw these files change, and a script that the run started could have done it.
      const top = resolveFrom(root, "../".repeat(start.folder.split("/").length - 1));
      const paths = differences(start.changed, end.changed).filter((path) => end.changed.has(path));
      this.#calls.touches.push(
        touchAt(
          this.#lastScript,
          paths.map((path) => `${top}/${path}`),
        ),
      );
    }
    for (const call of [...this.#calls.touches, ...[...this.#calls.edits.values()].flat()])
      call.model = this.#makers.get(call.event)?.name;
    return { ...this.#calls, prompts: this.#prompts.prompts.first };
  }

  #began({ seq, action, folders: [folder], command }: ObservedCall): void {
    if (folder === undefined) return;
    const effects: Effects = { edits: [], reads: [], touch: touchAt(this.#place) };
    if (command) this.#noteCommand(command, folder, effects);
    else if (action.kind === "edit") this.#noteEdit(action, folder, effects);
    else if (action.kind === "read" && action.paths.length === 1 && action.pattern === undefined)
      effects.reads.push(resolveFrom(folder, action.paths[0]!));
    else return;
    this.#open.set(seq, effects);
    if (action.kind !== "read") this.#makers.set(seq, this.#model);
  }

  #noteEdit({ changes }: Action & { kind: "edit" }, folder: string, effects: Effects): void {
    for (const change of changes) {
      const [from, path] = [change.path, change.movedTo ?? change.path].map((one) => resolveFrom(folder, one));
      const spellings = spellingsOf(change);
      this.#spell(path!, spellings, effects);
      if (spellings.length === 0 || change.movedTo || change.change === "delete")
        effects.touch.names.push(from!, path!);
    }
  }

  #noteCommand({ reading: { programs } }: ShellCommand, folder: string, effects: Effects): void {
    // What is known only at run time could be anything.
    const pathOf = (word: ShellWord): string =>
      resolveWord(folder, word)
        .replace(/(?<!^\/)(\$\{[^}]*\}|\$\w+)/g, "*")
        .replace(/\/\.\.\.$/, "")
        .replace(word.glob ? /\?|\[[^\]]*\]/g : /$^/g, "*");
    const { touch } = effects;
    for (const program of programs) {
      const spelled = filesSpelledBy(program);
      for (const file of spelled) {
        const spellings = "change" in file ? spellingsOf(file.change) : [written(file.text, file.appends)];
        this.#spell(pathOf(file.path), spellings, effects, program !== programs.at(-1));
      }
      if (SHOWS_FILES.test(program.name ?? "") && isReader(program) && spelled.length === 0)
        effects.reads.push(...pathsGiven(program, "reads").map(pathOf));
      const reach = reachOf(program);
      for (const way of WAYS) touch[way].push(...(reach[way] ?? []).map(pathOf));
      if (reach.commits) touch.commits = true;
      if (!reach.runs) continue;
      this.#lastScript = this.#place;
      effects.ranIn = pathOf(program.folder);
      if (reach.runs.path && this.#writers.has(pathOf(reach.runs.path))) touch.sweeps.push(effects.ranIn);
    }
  }

  #spell(path: string, spellings: Spelling[], { edits }: Effects, mayOutlast = false): void {
    for (const spelling of spellings) {
      const { keys } = spelling.after;
      const after = spelling.kind === "file" ? { keys, changed: this.#seen.newIn(path, keys) } : spelling.after;
      if (spelling.kind === "file" && writesFiles(spelling.after.keys.join("\n"))) this.#writers.add(path);
      edits.push({ path, edit: { ...this.#place, ...spelling, after }, mayOutlast });
    }
  }

  #answered(seq: number, result?: TypedEvent<"tool_result">): void {
    const { edits = [], touch, reads = [], ranIn } = this.#open.get(seq) ?? {};
    this.#open.delete(seq);
    if (!touch) return;
    const { failed = false, exitCode, output } = result?.outcome ?? {};
    // A command that exits with an error has run, unlike a call that was denied.
    if (failed && exitCode === undefined) return;
    const made = edits.filter(({ mayOutlast }) => mayOutlast || !failed);
    for (const { path, edit } of made) {
      if (!this.#calls.edits.get(path)?.push(edit)) this.#calls.edits.set(path, [edit]);
      if (edit.kind === "file") this.#seen.forget(path);
    }
    const said = ranIn && output ? writtenBy(readable(output).slice(0, OUTPUT_READ)) : [];
    touch.names.push(...said.map((path) => resolveFrom(ranIn!, path)));
    // A file whose text a command spells needs no guess.
    const isOpen = (path: string): boolean =>
      !path.startsWith("/dev/") && !made.some((one) => one.path === path && one.edit.after.keys.length > 0);
    const names = [...new Set(touch.names)].filter(isOpen);
    const discards = failed ? [] : touch.discards;
    if (names.length + touch.sweeps.length + touch.formats.length + discards.length > 0 || touch.commits)
      this.#calls.touches.push({ ...touch, names, discards });
    if (output && !failed && made.length === 0) for (const path of reads) this.#seen.add(path, readable(output));
  }
}

function spellingsOf({ change, content, replacements, diff }: FileChange): Spelling[] {
  if (change === "delete") return [written("", false)];
  if (replacements) {
    const piecesOf = (text: Json): string[] => (text.string() ?? "").split(/\r?\n/);
    return replacements.map(({ before, after }) => ({
      kind: "text",
      ...passagesOf(piecesOf(before), piecesOf(after)),
    }));
  }
  if (content?.kind === "string") return [written(content.string()!, change === "edit")];
  const hunks = (diff ?? "")
    .replace(/^(?:(?:diff|index|---|\+\+\+) .*\n)+(?=@@)/, "")
    .split(/^@@.*\n/m)
    .filter(Boolean);
  return hunks.map((hunk) => ({ kind: change === "write" ? "file" : "lines", ...sidesOf(linesIn(hunk)) }));
}

function written(text: string, isPart: boolean): Spelling {
  const keys = linesIn(text).map(keyOf);
  return {
    kind: isPart ? "lines" : "file",
    before: { keys: [], changed: [] },
    after: { keys, changed: keys.map(() => true) },
  };
}
