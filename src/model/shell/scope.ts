// What a shell remembers from one command to the next, and the built-in commands that change it.
import type { SyntaxNode } from "unbash";
import { listedBy, UNSEEN } from "./found.ts";
import { literal, nameSet, type Program, pathFrom, type ShellWord, SOMEWHERE } from "./program.ts";
import type { ShellVariables } from "./words.ts";

/** It is never changed in place, so a branch that changes nothing ends with the same object. */
export interface Scope {
  readonly folder: ShellWord;
  /** Where `cd -` and `popd` lead. */
  readonly previous?: ShellWord;
  readonly pushed?: readonly ShellWord[];
  readonly variables: ShellVariables;
  readonly functions: ReadonlyMap<string, SyntaxNode>;
}

const MOST_SCOPES = 16;

/** With no values, the variable is no longer known. */
export function assigned(scope: Scope, name: string, values: ShellWord[] | undefined): Scope {
  if (!values && !scope.variables.has(name)) return scope;
  const variables = new Map(scope.variables);
  if (values) variables.set(name, values);
  else variables.delete(name);
  return { ...scope, variables };
}

/** Forgets every variable that a text names. */
export const forgetting = (scope: Scope, text: string): Scope =>
  (text.match(/[A-Za-z_]\w*/g) ?? []).reduce((left, name) => assigned(left, name, undefined), scope);

/** The ways in which branches may have ended. Too many become one, which knows only what they agree on. */
export function either(...branches: Scope[][]): Scope[] {
  const scopes = [...new Set(branches.flat())];
  if (scopes.length <= MOST_SCOPES) return scopes;
  const agreed = ([name, values]: [string, ShellWord[]]) => scopes.every((one) => one.variables.get(name) === values);
  const { variables, functions } = scopes.at(-1)!;
  return [{ folder: commonFolder(scopes), variables: new Map([...variables].filter(agreed)), functions }];
}

export const commonFolder = ([first, ...others]: Scope[]): ShellWord =>
  first && others.every(({ folder }) => folder.text === first.folder.text) ? first.folder : SOMEWHERE;

const SETS_VARIABLES = nameSet("read readarray mapfile getopts unset let");

/** The ways in which the shell may stand after a program that starts no other. `feeder` pipes into it. */
export function after(program: Program, scope: Scope, feeder: Program | undefined): Scope[] {
  if (program.name === "exit") return [];
  const next = changed(program, scope);
  const variable = program.name === "read" && feeder && !program.input && program.args.at(-1);
  const items = variable ? listedBy(feeder).slice(0, MOST_SCOPES) : [];
  return variable && items[0] !== UNSEEN ? items.map((item) => assigned(next, variable.text, [item])) : [next];
}

/** A `cd` is taken to succeed. */
function changed({ name = "", args }: Program, scope: Scope): Scope {
  if (name === "cd" || name === "pushd" || name === "set-location") {
    const path = args.find(({ text }) => !/^-./.test(text)) ?? literal("~");
    const folder = path.text === "-" ? (scope.previous ?? SOMEWHERE) : pathFrom(scope.folder, path);
    const pushed = name === "pushd" ? [...(scope.pushed ?? []), scope.folder] : scope.pushed;
    return { ...scope, folder, previous: scope.folder, pushed };
  }
  if (name === "popd")
    return { ...scope, folder: scope.pushed?.at(-1) ?? SOMEWHERE, pushed: scope.pushed?.slice(0, -1) };
  if (name === "shift") return assigned(scope, "@", scope.variables.get("@")?.slice(Number(args[0]?.text ?? 1)));
  if (name === "set" && args[0]?.text === "--") return assigned(scope, "@", args.slice(1));
  const sets = SETS_VARIABLES.has(name) || (name === "printf" && args[0]?.text === "-v");
  return sets ? args.reduce((left, { text }) => forgetting(left, text), scope) : scope;
}
