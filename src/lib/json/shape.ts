// The part of JSON Schema that the evidence formats need. The definitions that a verifier runs are published as they are.
import type { Json, JsonKind } from "./json.ts";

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
}

const KINDS: Record<TypeName, JsonKind> = {
  object: "object",
  array: "list",
  string: "string",
  integer: "number",
  boolean: "boolean",
  null: "null",
};

interface Mismatch {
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
export function findMismatch(value: Json, shape: Shape, member = ""): Mismatch | undefined {
  const types = [shape.type ?? []].flat();
  const fits = (type: TypeName): boolean =>
    KINDS[type] === value.kind && (type !== "integer" || Number.isInteger(value.number()));
  if (types.length > 0 && !types.some(fits)) return { member, problem: `is not of type ${types.join(" or ")}` };
  if (shape.enum && !shape.enum.some((allowed) => value.is(allowed))) {
    return { member, problem: `is not ${shape.enum.join(" or ")}` };
  }
  if (shape.pattern && value.kind === "string" && !new RegExp(shape.pattern).test(value.string()!)) {
    return { member, problem: `is not ${shape.title}` };
  }
  if (shape.minItems && value.kind === "list" && value.items().length === 0) return { member, problem: "is empty" };
  for (const [index, item] of shape.items ? value.items().entries() : []) {
    const mismatch = findMismatch(item, shape.items!, `${member}[${index}]`);
    if (mismatch) return mismatch;
  }
  return shape.properties ? findMemberMismatch(new Map(value.members()), shape, member) : undefined;
}

export function findMemberMismatch(members: ReadonlyMap<string, Json>, shape: Shape, path = ""): Mismatch | undefined {
  const { properties = {}, required = [], dependentRequired = {} } = shape;
  const pathOf = (name: string): string => (path ? `${path}.${name}` : name);
  for (const [name, value] of members) {
    const known = Object.hasOwn(properties, name);
    if (!known && shape.additionalProperties === false) {
      return { member: pathOf(name.slice(0, 80)), problem: "does not belong here" };
    }
    const mismatch = known ? findMismatch(value, properties[name]!, pathOf(name)) : undefined;
    if (mismatch) return mismatch;
  }
  const dependent = Object.entries(dependentRequired).flatMap(([name, others]) => (members.has(name) ? others : []));
  const missing = [...required, ...dependent].find((name) => !members.has(name));
  return missing === undefined ? undefined : { member: pathOf(missing), problem: "is missing" };
}
