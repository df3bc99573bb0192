// How a program's own values become JSON. docs/reference/library.md has the table.
import { isUtf8 } from "node:buffer";
import { types } from "node:util";
import { MAX_RECORDED_DEPTH, type Value } from "../lib/json/canonical.ts";

/** Shared references can make a small object graph into an endless tree. */
const MAX_VALUES = 2_000_000;

/** Text stays text, since Base64 would hide its secrets from masking and from nobody else. */
const convertBytes = (bytes: Buffer): Value =>
  isUtf8(bytes) ? { utf8: bytes.toString() } : { base64: bytes.toString("base64") };

/** A copy of any value, as it is now, that has a canonical form. It never throws. */
export function toValue(root: unknown): Value {
  const ancestors: object[] = [];
  let budget = MAX_VALUES;

  function convert(value: unknown): Value | undefined {
    budget--;
    switch (typeof value) {
      case "string":
      case "boolean":
      case "undefined":
        return value;
      case "number":
        return Number.isFinite(value) ? value : String(value);
      case "bigint":
      case "symbol":
        return value.toString();
      case "function":
        return `[Function ${value.name}]`;
      case "object":
        if (value === null) return null;
        if (ancestors.includes(value)) return "[Circular]";
        if (ancestors.length >= MAX_RECORDED_DEPTH || budget < 0) return "[Too large]";
        ancestors.push(value);
        try {
          return convertObject(value);
        } finally {
          ancestors.pop();
        }
    }
  }

  /** Getters, proxies and `toJSON` are the program's own code, and may throw. */
  function guarded(read: () => unknown): Value | undefined {
    try {
      return convert(read());
    } catch {
      return "[Unreadable]";
    }
  }

  function convertObject(value: object): Value | undefined {
    if (Array.isArray(value)) return convertItems(value);
    if (ArrayBuffer.isView(value)) return convertBytes(Buffer.from(value.buffer, value.byteOffset, value.byteLength));
    if (Object.getPrototypeOf(value) !== Object.prototype) {
      if (value instanceof Error || types.isNativeError(value))
        return convertMembers(value, ["name", "message", "cause", "errors"]);
      if (types.isAnyArrayBuffer(value)) return convertObject(new Uint8Array(value));
      // As members, values with a secret's name are masked.
      if (types.isMap(value) && [...value.keys()].every((key) => typeof key === "string"))
        return convertMembers(Object.fromEntries(value));
      if (types.isMap(value) || types.isSet(value)) return convertItems(value);
      if (types.isRegExp(value)) return String(value);
      if (types.isBoxedPrimitive(value)) return convert(value.valueOf());
      if (types.isPromise(value)) return "[Promise]";
      if (types.isGeneratorObject(value) || Symbol.asyncIterator in value) return "[Stream]";
    }
    if (!("toJSON" in value) || typeof value.toJSON !== "function") return convertMembers(value);
    const json = value.toJSON();
    return json === value ? convertMembers(value) : convert(json);
  }

  function convertItems(items: Iterable<unknown>): Value {
    const converted: Value[] = [];
    for (const item of items) {
      converted.push(budget < 0 ? "[Too large]" : (guarded(() => item) ?? null));
      if (converted.at(-1) === "[Too large]" && budget < 0) break;
    }
    return converted;
  }

  function convertMembers(value: object, inherited: string[] = []): Value {
    const read = (name: string): Value | undefined => guarded(() => (value as Record<string, unknown>)[name]);
    // Not assigned one by one, which would lose a member named `__proto__`.
    return Object.fromEntries([...inherited, ...Object.keys(value)].map((name) => [name.toWellFormed(), read(name)]));
  }

  return guarded(() => root) ?? null;
}
