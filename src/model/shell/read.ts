// The one reading of a command's text: which programs it may run, with what, and where.
import type * as Bash from "unbash";
import { forEachChild, parse } from "unbash";
import {
  concat,
  HERE,
  literal,
  nameOf,
  type Program,
  pathFrom,
  type ShellReading,
  type ShellWord,
  spaced,
  wordFrom,
} from "./program.ts";
import { outputOf, type Streams, streamsOf } from "./redirections.ts";
import { after, assigned, commonFolder, either, forgetting, type Scope } from "./scope.ts";
import { type Started, startedBy } from "./starters.ts";
import { windowsCommands } from "./windows.ts";
import { type Expander, unsplit, wordsOf } from "./words.ts";

/** The work allowed on one text, in characters. Each step costs some too, so that loops and braces run out. */
const BUDGET = 2_000_000;
const STEP = 20;
/** The parser reads the rest of the text again for each `$(` that is left open. */
const SUBSTITUTION = 200;
const MAX_DEPTH = 100;
const START: Scope = { folder: HERE, variables: new Map(), functions: new Map() };
const ASSIGNMENT = /^[A-Za-z_]\w*=/;
/** What these start runs in the shell itself, so its `cd` and its variables last. */
const IN_THIS_SHELL = /^(eval|builtin|command|source|\.)$/;

/** What a command inherits from those around it. */
interface Surroundings {
  input?: ShellWord;
  feeder?: Program;
  startedBy?: Program;
}

type Invocation = Pick<Program, "words" | "assignments"> & Streams;

/** With `windows`, the text is for PowerShell or cmd. It never throws: what cannot be read is the `problem`. */
export function readShell(text: string, { windows = false } = {}): ShellReading {
  const reader = new ShellReader();
  let folder = commonFolder([]);
  try {
    folder = commonFolder(reader.readAll(text, windows));
  } catch (error) {
    // Each limit throws a RangeError, as a stack that overflows does.
    if (!(error instanceof RangeError)) throw error;
    reader.problem = "is too long or too deeply nested to read";
  }
  return { programs: reader.programs, folder, problem: reader.problem };
}

/**
 * The programs that these texts would run, each from its folder, if a shell were given them. They may be prose, so their
 * syntax errors mean nothing. Undefined if together they are too much to read.
 */
export function programsIn(texts: { text: string; folder: ShellWord }[]): Program[] | undefined {
  const reader = new ShellReader();
  try {
    for (const { text, folder } of texts) reader.readAll(text, false, folder);
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
  return reader.programs;
}

/** Each method takes a way in which the shell may stand, and gives the ways in which it may stand afterwards. */
class ShellReader {
  readonly programs: Program[] = [];
  problem: string | undefined;
  #budget = BUDGET;
  #depth = 0;
  #lastCommand: Bash.SyntaxNode | undefined;
  #uncalled: Map<Bash.SyntaxNode, Scope> | undefined;

  readAll(text: string, windows: boolean, folder = HERE): Scope[] {
    const ends = this.#text(text, windows, { ...START, folder }, {});
    // A function that the text does not call may be called by a trap, or by a later text.
    for (const [body, scope] of this.#uncalled ?? []) this.#walk(body, { ...scope, functions: START.functions }, {});
    this.#uncalled = undefined;
    return ends;
  }

  readonly #spend = (characters: number): void => {
    this.#budget -= characters + STEP;
    if (this.#budget < 0 || this.#depth > MAX_DEPTH) throw new RangeError();
  };

  #text(text: string, windows: boolean, scope: Scope, around: Surroundings): Scope[] {
    this.#spend(text.length + SUBSTITUTION * (text.split("$(").length - 1));
    if (!windows) {
      // Bash joins continued lines before it looks for an expansion. The parser does not.
      if (/\$\\\n\S/.test(text)) this.problem ??= "has a line break inside an expansion";
      const script = parse(text);
      this.#lastCommand ??= script.commands.at(-1)?.command;
      return this.#walk(script, scope, around);
    }
    const commands = windowsCommands(text);
    if (!commands) this.problem ??= "is more PowerShell or cmd than can be read";
    return (commands ?? []).reduce(
      (scopes, command) => scopes.flatMap((one) => this.#run({ ...command, assignments: [] }, one, around)),
      [scope],
    );
  }

  #walk(node: Bash.SyntaxNode, scope: Scope, around: Surroundings): Scope[] {
    this.#spend(scope.variables.size + scope.functions.size + scope.folder.text.length);
    this.#depth++;
    const ends = this.#follow(node, scope, around);
    this.#depth--;
    return ends;
  }

  #from(scopes: Scope[], node: Bash.SyntaxNode, around: Surroundings): Scope[] {
    if (scopes.length === 1) return this.#walk(node, scopes[0]!, around);
    return either(...scopes.map((scope) => this.#walk(node, scope, around)));
  }

  #follow(node: Bash.SyntaxNode, scope: Scope, around: Surroundings): Scope[] {
    switch (node.type) {
      case "Command":
        return this.#command(node, scope, around);
      case "Script":
        if (node.errors?.length) this.problem ??= `has a syntax error (${node.errors[0]!.message.slice(0, 100)})`;
        return this.#list(node.commands, scope, around);
      case "CompoundList":
        return this.#list(node.commands, scope, around);
      case "Statement": {
        const ends = this.#walk(node.command, scope, around);
        return node.background ? [scope] : ends;
      }
      case "BraceGroup":
        return this.#walk(node.body, scope, around);
      case "AndOr":
        return this.#chain(node, scope, around);
      case "Pipeline":
        return this.#pipeline(node, scope, around);
      case "Redirected": {
        const streams = streamsOf(node.redirects, this.#expander(scope, around));
        this.#run({ words: [], assignments: [], ...streams }, scope, around);
        return this.#walk(node.command, scope, { ...around, input: streams.input ?? around.input });
      }
      case "Function":
        this.#uncalled = (this.#uncalled ?? new Map()).set(node.body, scope);
        return [{ ...scope, functions: new Map(scope.functions).set(node.name.value, node.body) }];
      case "If": {
        let tested = [scope];
        const ends = [node, ...node.elif].map((branch) => {
          tested = this.#list([branch.clause], tested, around, true);
          return this.#from(tested, branch.then, around);
        });
        return either(...ends, node.else ? this.#from(tested, node.else, around) : tested);
      }
      case "Case":
        this.#inside(node.word, scope, around);
        for (const word of node.items.flatMap(({ pattern }) => pattern)) this.#inside(word, scope, around);
        return either([scope], ...node.items.map(({ body }) => this.#walk(body, scope, around)));
      case "For":
      case "Select": {
        const expander = this.#expander(scope, around);
        const values = node.wordlist?.flatMap((word) => wordsOf(word, expander)) ?? scope.variables.get("@") ?? [];
        let scopes = [scope];
        for (const value of values.length > 0 ? values : [undefined]) {
          const starts = scopes.map((one) => assigned(one, node.name.value, value && [value]));
          scopes = this.#list([node.body], starts, around, true);
        }
        return scopes;
      }
      case "While": {
        const once = this.#list([node.clause, node.body], scope, around, true);
        // The second turn starts with what the first has set.
        const changed = once.filter((one) => one !== scope);
        return either([scope], once, this.#list([node.clause, node.body], changed, around, true));
      }
      case "ArithmeticCommand":
        this.#inside(node, scope, around);
        return [forgetting(scope, node.body)];
      default:
        this.#inside(node, scope, around);
        return [scope];
    }
  }

  /** Finds the commands in a subshell, an expansion or a test, none of which changes the shell around it. */
  #inside(node: Bash.SyntaxNode, scope: Scope, around: Surroundings): void {
    if ("script" in node && !node.script) this.problem ??= "is too long or too deeply nested to read";
    forEachChild(node, (child) => void this.#walk(child, scope, around));
  }

  /** What follows an `exit` is still listed. The list then has no end, unless it `goesOn` regardless. */
  #list(nodes: readonly Bash.SyntaxNode[], start: Scope | Scope[], around: Surroundings, goesOn = false): Scope[] {
    let scopes = Array.isArray(start) ? start : [start];
    let exited = false;
    for (const node of nodes) {
      const ends = this.#from(scopes, node, around);
      if (ends.length > 0) scopes = ends;
      else exited = true;
    }
    return exited && !goesOn ? [] : scopes;
  }

  #chain(node: Bash.AndOr, scope: Scope, around: Surroundings): Scope[] {
    let [succeeded, failed] = [[scope], [] as Scope[]];
    for (const [at, command] of node.commands.entries()) {
      const isFallback = node.operators[at - 1] === "||";
      const starts = isFallback ? either(failed, [scope]) : succeeded;
      const ends = this.#from(starts.length > 0 ? starts : [scope], command, around);
      failed = isFallback || at === 0 ? ends : either(failed, ends);
      succeeded = isFallback ? either(succeeded, ends) : ends;
    }
    return node === this.#lastCommand ? succeeded : either(succeeded, failed);
  }

  #pipeline({ commands }: Bash.Pipeline, scope: Scope, around: Surroundings): Scope[] {
    if (commands.length === 1) return this.#walk(commands[0]!, scope, around);
    let fed = around;
    for (const command of commands) {
      this.#walk(command, scope, fed);
      const feeder = this.programs.at(-1);
      const input = feeder && command.type === "Command" && !feeder.startedBy ? outputOf(feeder) : undefined;
      fed = { startedBy: around.startedBy, feeder, input };
    }
    return [scope];
  }

  #expander(scope: Scope, around: Surroundings): Expander {
    const visit = (part: Bash.SyntaxNode): Program[] => {
      const before = this.programs.length;
      this.#inside(part, scope, around);
      return this.programs.slice(before);
    };
    return { variables: scope.variables, spend: this.#spend, visit };
  }

  #command(node: Bash.Command, scope: Scope, around: Surroundings): Scope[] {
    const expander = this.#expander(scope, around);
    const words = node.name ? wordsOf(node.name, expander) : [];
    const assignments: ShellWord[] = [];
    let set = scope;
    const assign = (assignment: Bash.Assignment, into: ShellWord[]): void => {
      const values = this.#valuesOf(assignment, set, around);
      into.push(concat(literal(`${assignment.name}=`), spaced(values)));
      set = assigned(set, assignment.name, assignment.index ? undefined : values);
    };
    for (const part of node.prefix) if (part.type === "Assignment") assign(part, assignments);
    const declares = node.args.some(({ type }) => type === "Assignment");
    for (const arg of node.args) {
      if (arg.type === "Assignment") assign(arg, words);
      else words.push(...wordsOf(arg, expander));
    }
    const invocation = { words, assignments, ...streamsOf(node.redirects, expander) };
    const body = words[0] && scope.functions.get(words[0].text);
    const ends = body ? this.#call(body, invocation, set, around) : this.#run(invocation, set, around);
    // An assignment before a program is for that program alone.
    return words.length === 0 || declares ? ends : ends.map((end) => (end === set ? scope : end));
  }

  #valuesOf({ name, value, append, index }: Bash.Assignment, scope: Scope, around: Surroundings): ShellWord[] {
    this.#spend(scope.variables.size);
    const expander = this.#expander(scope, around);
    if (index) expander.visit(index);
    const before = append
      ? (scope.variables.get(name) ?? [{ ...literal(`$${name}`), knownFrom: name.length + 1 }])
      : [];
    if (value.type === "ArrayValue") return [...before, ...value.elements.flatMap((word) => wordsOf(word, expander))];
    return [concat(spaced(before), unsplit(value.parts, value.value, expander))];
  }

  #call(body: Bash.SyntaxNode, invocation: Invocation, scope: Scope, around: Surroundings): Scope[] {
    const [name, ...args] = invocation.words;
    this.#uncalled?.delete(body);
    this.#run({ ...invocation, words: [] }, scope, around);
    // Inside itself a function is taken for a program, which ends any recursion.
    const functions = new Map(scope.functions);
    functions.delete(name!.text);
    const start = assigned({ ...scope, functions }, "@", args);
    const ends = this.#list([body], start, { ...around, input: invocation.input ?? around.input }, true);
    return ends.map((end) =>
      end === start ? scope : assigned({ ...end, functions: scope.functions }, "@", scope.variables.get("@")),
    );
  }

  #run({ words, assignments, redirections, input }: Invocation, scope: Scope, around: Surroundings): Scope[] {
    this.#spend(words.length + (around.input?.text.length ?? 0));
    if (words.length + assignments.length + redirections.length === 0) return [scope];
    const isRedirected = redirections.some(({ descriptor }) => descriptor === 0);
    const program: Program = {
      name: words[0] ? nameOf(words[0]) : "",
      words,
      args: words.slice(1),
      assignments,
      folder: scope.folder,
      redirections,
      input: input ?? (isRedirected ? undefined : around.input),
      starts: false,
      startedBy: around.startedBy,
    };
    this.programs.push(program);
    const started = startedBy(program, around.feeder);
    if (!started) return after(program, scope, around.feeder);
    program.starts = true;
    program.args = started.own;
    this.#depth++;
    const ends = this.#start(program, started, scope, around.feeder);
    this.#depth--;
    return IN_THIS_SHELL.test(program.name!) ? ends : [scope];
  }

  #start(program: Program, started: Started, outer: Scope, feeder: Program | undefined): Scope[] {
    let scope = started.folder ? { ...outer, folder: pathFrom(outer.folder, started.folder) } : outer;
    const { script, scriptArgs, windows = false, commands = [] } = started;
    const input = program.name === "xargs" || program.input === script ? undefined : program.input;
    const around = { startedBy: program, input, feeder };
    if (script) return this.#text(script.text, windows, scriptArgs ? assigned(scope, "@", scriptArgs) : scope, around);
    return commands.flatMap((command) => {
      const first = command.findIndex(({ text }) => !ASSIGNMENT.test(text));
      const assignments = first < 0 ? command : command.slice(0, first);
      for (const word of assignments) {
        const name = word.text.split("=", 1)[0]!;
        this.#spend(scope.variables.size);
        scope = assigned(scope, name, [wordFrom(word, name.length + 1)]);
      }
      const words = command.slice(assignments.length);
      return this.#run({ words, assignments, redirections: program.redirections }, scope, around);
    });
  }
}
