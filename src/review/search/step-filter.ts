// What a search asks of a step. Each test stands beside what it puts in a proof's sieve, and what it needs to find there.
import { UsageError } from "../../lib/errors.ts";
import type { Json } from "../../lib/json/json.ts";
import { contentOf, type TypedEvent } from "../../model/events.ts";
import { type Program, textsOf } from "../../model/shell/program.ts";
import { projectPath } from "../../model/text.ts";
import { CommandPattern, matchesWildcards } from "../gate/command-patterns.ts";
import { NESTED_WORKTREE } from "../gate/folders.ts";
import { PathPatterns } from "../gate/path-patterns.ts";
import type { Deeds, Unseen } from "./deeds.ts";
import { folded, framed, type Need, type SieveWriter } from "./sieve.ts";

export interface StepQuery {
  text?: string;
  /** A step must match one pattern of these three lists, which are written as a policy's are. */
  command?: string[];
  read?: string[];
  changed?: string[];
  tool?: string[];
  failed?: boolean;
  /** Only the start of a run, which has its tags and metadata. */
  start?: boolean;
}

/** Every text and number in an event's content, and the names of its tool and its node. */
function textsIn(event: TypedEvent): string[] {
  const texts = ["tool" in event && event.tool, "node" in event && event.node].filter(Boolean) as string[];
  const add = (value: Json): void => {
    const text = value.string() ?? value.number()?.toString();
    if (text !== undefined) texts.push(text);
    else for (const inner of value.kind === "list" ? value.items() : value.members().map(([, one]) => one)) add(inner);
  };
  Object.values(contentOf(event)).forEach(add);
  return texts;
}

/** A tool goes by its name, and by its kind of call. */
const toolNamesOf = (event: TypedEvent): string[] =>
  event.type === "tool_called" ? [event.tool ?? "", event.action.kind] : "tool" in event ? [event.tool ?? ""] : [];

const firstWordsOf = ({ name = "", words }: Program): string[] =>
  [name, words[0]?.text ?? ""].map((text) => text.split(" ", 1)[0]!);

/** With a slash at each end of every name, and a glob as the shortest path that it stands for. */
const bare = (path: string): string => `${path.replace(/[*?]/g, "")}/`;

export function addToSieve(sieve: SieveWriter, event: TypedEvent, deeds: Deeds | undefined): void {
  for (const text of textsIn(event)) sieve.add("text", text);
  for (const name of toolNamesOf(event)) sieve.add("tool", framed(name));
  if (!deeds) return;
  for (const field of ["read", "changed"] as const) for (const path of deeds[field]) sieve.add(field, bare(path));
  sieve.add("command", deeds.command ?? "");
  for (const program of deeds.programs) {
    const { name = "", assignments, words, redirections, input } = program;
    for (const word of firstWordsOf(program)) sieve.add("command", framed(word));
    const all = [...assignments, ...words, ...redirections.map(({ path }) => path), ...(input ? [input] : [])];
    for (const text of [name, ...textsOf(all)]) sieve.add("command", text);
  }
}

/** `match` gives the program or the path that passes. */
type DeedTest = { need: Need; match(deeds: Deeds, top: string): string | undefined };

function commandTest(text: string): DeedTest {
  const pattern = new CommandPattern(text);
  // An option has other spellings, so only the operands are sure to be there.
  const texts = pattern.text.split(/[ *]\+?/).filter((part) => !part.startsWith("-"));
  const isPlain = /^\w[\w.-]*( [\w./ *-]*)?$/.test(pattern.text) && !pattern.spans(pattern.text);
  return {
    need: { field: "command", texts: isPlain ? [framed(texts[0]!), ...texts.slice(1)] : texts },
    match({ command = "", programs }) {
      const program = programs.find((one) => pattern.names(one));
      return program ? textsOf(program.words).join(" ") : pattern.spans(command) ? command : undefined;
    },
  };
}

const MOST_PARTS = 32;

function pathTest(field: "read" | "changed", text: string): DeedTest {
  const written = text.replace(/^~\//, "");
  const pattern = pathPatternOf(field, written);
  const texts = folded(`/${written.trim().replace(/^\.?\/|\/$/g, "")}/`).split(/[{[].*[}\]]|\\.|[*?]/s);
  const covers = (path: string): boolean =>
    (/[*?[]/.test(path) ? pattern.instancesOf(path) : [path]).some((one) => pattern.coveringEither(one));
  // A glob such as `*` could be any file, so a path must also spell the pattern's own words.
  const isMatch = (path: string, top: string): boolean =>
    texts.every((part) => folded(bare(path)).includes(part)) && spellingsOf(path, top).some(covers);
  return {
    need: { field, texts },
    match(deeds, top) {
      const path = deeds[field].find((one) => isMatch(one, top));
      if (path === undefined) return undefined;
      const shown = projectPath(path, top).replace(/^\/(?=[~$])/, "");
      // A command's text shows only that it was given the file.
      return deeds.command === undefined ? shown : `may have ${field} ${shown}`;
    },
  };
}

function pathPatternOf(option: string, text: string): PathPatterns {
  try {
    if (text.startsWith("!")) throw new Error(`${text} would only take back another pattern`);
    return new PathPatterns([text]);
  } catch (error) {
    throw new UsageError(`--${option}: ${(error as Error).message}`);
  }
}

/** A file elsewhere may lie in another clone or worktree, whose top could be any folder above it. */
function spellingsOf(path: string, top: string): string[] {
  const parts = path.split("/").filter(Boolean).slice(-MOST_PARTS);
  if (!path.startsWith(`${top}/`)) return parts.map((_, at) => parts.slice(at).join("/"));
  const below = path.slice(top.length + 1);
  return [below, below.replace(NESTED_WORKTREE, ""), parts.join("/")];
}

export class StepFilter {
  readonly failed: boolean;
  /** A proof with a matching step meets one need of each list. */
  readonly needs: Need[][];
  /** The kinds of thing unseen that could hide a match. */
  readonly blindTo: (keyof Unseen)[];
  readonly start: boolean;
  readonly #text: string;
  readonly #tools: string[];
  readonly #deeds: DeedTest[];

  constructor({ text, command = [], read = [], changed = [], tool = [], failed = false, start = false }: StepQuery) {
    if (text === "" || [...command, ...read, ...changed, ...tool].some((pattern) => pattern.trim() === ""))
      throw new UsageError("there is nothing to search for in an empty text");
    this.failed = failed;
    this.start = start;
    this.blindTo = start ? [] : ["withheld", "unread"];
    this.#text = folded(text ?? "");
    this.#tools = tool.map(folded);
    this.#deeds = [
      ...command.map(commandTest),
      ...read.map((pattern) => pathTest("read", pattern)),
      ...changed.map((pattern) => pathTest("changed", pattern)),
    ];
    this.needs = [
      this.#deeds.map(({ need }) => need),
      this.#tools.map((name): Need => ({ field: "tool", texts: framed(name).split("*") })),
      text ? [{ field: "text", texts: [text] } satisfies Need] : [],
    ].filter((needs) => needs.length > 0);
    if (this.#deeds.length > 0) this.blindTo.push("unknownCalls", "openCommands");
    if (read.length > 0) this.blindTo.push("folderReads");
  }

  get isEmpty(): boolean {
    return this.needs.length === 0 && !this.failed && !this.start;
  }

  get asksDeeds(): boolean {
    return this.#deeds.length > 0;
  }

  /** The program or the path by which a step's first event passes. It is empty if none is sought, and undefined if it fails. */
  deedIn(event: TypedEvent, deeds: Deeds | undefined, top: string): string | undefined {
    if (this.start && event.type !== "run_started") return undefined;
    const isTool = (pattern: string) => toolNamesOf(event).some((name) => matchesWildcards(pattern, folded(name)));
    if (this.#tools.length > 0 && !this.#tools.some(isTool)) return undefined;
    if (!this.asksDeeds) return "";
    return deeds && this.#deeds.map(({ match }) => match(deeds, top)).find((deed) => deed !== undefined);
  }

  /** The line that holds the text. It is empty if no text is sought, and undefined if the event lacks it. */
  lineIn(event: TypedEvent): string | undefined {
    if (this.#text === "") return "";
    for (const text of textsIn(event)) {
      const at = folded(text).indexOf(this.#text);
      if (at >= 0) return lineAround(text, at, at + this.#text.length);
    }
    return undefined;
  }
}

const [BEFORE, AFTER] = [40, 200];

function lineAround(text: string, start: number, end: number): string {
  const before = text.slice(Math.max(0, start - BEFORE), start).replace(/^.*\n/s, "");
  const after = text.slice(end, end + AFTER).replace(/\r?\n.*/s, "");
  return `${before.length === BEFORE ? "…" : ""}${before}${text.slice(start, end)}${after}`.trim();
}
