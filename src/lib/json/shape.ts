// The part of JSON Schema that the evidence formats need. The definitions that a verifier runs are published as they are.
import { ABSENT, type Json } from "./json.ts";

type TypeName = "object" | "array" | "string" | "integer" | "boolean" | "null";

export interface Shape {
  description?: string;
  type?: TypeName | TypeName[];
  enum?: readonly string[];
  pattern?: string;
  /** What a message calls a string that fits the pattern. */
  title?: string;
  properties?: Record<string, Shape>;
  required?: string[];
  dependentRequired?: Record<string, string[]>;
  additionalProperties?: false;
  items?: Shape;
  minItems?: 1;
  minimum?: 0;
}

export interface Mismatch {
  member: string;
  problem: string;
}

export const text = (title: string, pattern: RegExp): Shape => ({ type: "string", title, pattern: pattern.source });

export const nullable = (shape: Shape): Shape => ({ ...shape, type: [shape.type as TypeName, "null"] });

/** An object that must have the first members, and may have the second. */
export const object = (required: Record<string, Shape>, optional?: Record<string, Shape>): Shape => ({
  type: "object",
  properties: { ...required, ...optional },
  required: Object.keys(required),
});

export const closed = (shape: Shape): Shape => ({ ...shape, additionalProperties: false });

/** The first place at which a value does not have its shape. */
export const findMismatch = (value: Json, shape: Shape): Mismatch | undefined => prepared(shape).value(value);

/** The same for an object that is already taken apart. */
export const findMemberMismatch = (members: Record<string, Json>, shape: Shape): Mismatch | undefined =>
  prepared(shape).members(members);

/** A shape is prepared once, since every event of a proof is held to one. */
const preparedShapes = new WeakMap<Shape, PreparedShape>();

const prepared = (shape: Shape): PreparedShape =>
  preparedShapes.get(shape) ?? preparedShapes.set(shape, new PreparedShape(shape)).get(shape)!;

class PreparedShape {
  readonly #shape: Shape;
  readonly #types: TypeName[];
  readonly #pattern: RegExp | undefined;
  readonly #members: { name: string; matcher: PreparedShape; required: boolean; requiredBy: string[] }[];

  constructor(shape: Shape) {
    const { properties = {}, required = [], dependentRequired = {} } = shape;
    this.#shape = shape;
    this.#types = [shape.type ?? []].flat();
    this.#pattern = shape.pattern === undefined ? undefined : new RegExp(shape.pattern);
    this.#members = Object.entries(properties).map(([name, member]) => ({
      name,
      matcher: prepared(member),
      required: required.includes(name),
      requiredBy: Object.keys(dependentRequired).filter((other) => dependentRequired[other]!.includes(name)),
    }));
  }

  value(value: Json): Mismatch | undefined {
    const { kind } = value;
    const shape = this.#shape;
    const types = this.#types;
    const type = kind === "list" ? "array" : kind === "number" && Number.isInteger(value.number()) ? "integer" : kind;
    if (types.length > 0 && !types.includes(type as TypeName)) return here(`is not of type ${types.join(" or ")}`);
    if (shape.enum && !shape.enum.some((allowed) => value.is(allowed)))
      return here(`is not ${shape.enum.join(" or ")}`);
    if (kind === "string" && this.#pattern?.test(value.string()!) === false) return here(`is not ${shape.title}`);
    if (shape.minimum === 0 && value.number()! < 0) return here("is negative");
    if (kind === "list") return this.#items(value.items());
    return shape.properties ? this.members(Object.fromEntries(value.members())) : undefined;
  }

  members(members: Record<string, Json>): Mismatch | undefined {
    const { additionalProperties, properties } = this.#shape;
    const stray =
      additionalProperties === false
        ? Object.keys(members).find((name) => !Object.hasOwn(properties!, name))
        : undefined;
    if (stray !== undefined) return { member: stray.slice(0, 80), problem: "does not belong here" };
    for (const { name, matcher, required, requiredBy } of this.#members) {
      const member = members[name] ?? ABSENT;
      if (member === ABSENT && !required && !requiredBy.some((other) => (members[other] ?? ABSENT) !== ABSENT))
        continue;
      const mismatch = member === ABSENT ? here("is missing") : matcher.value(member);
      if (mismatch) return inside(name, mismatch);
    }
    return undefined;
  }

  #items(items: Json[]): Mismatch | undefined {
    if (this.#shape.minItems && items.length === 0) return here("is empty");
    for (const [index, item] of this.#shape.items ? items.entries() : []) {
      const mismatch = findMismatch(item, this.#shape.items!);
      if (mismatch) return inside(`[${index}]`, mismatch);
    }
    return undefined;
  }
}

const here = (problem: string): Mismatch => ({ member: "", problem });

const inside = (outer: string, { member, problem }: Mismatch): Mismatch => ({
  member: member === "" || member.startsWith("[") ? outer + member : `${outer}.${member}`,
  problem,
});
