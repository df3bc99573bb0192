import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import canonicalize from "canonicalize";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { canonicalText, canonicalViewWithout } from "../../src/lib/json/canonical.ts";
import { parseStrictly, tryParse } from "../../src/lib/json/json.ts";
import { FLAGS, IRREGULAR } from "../../src/lib/json/scan.ts";
import { scale, seed } from "../faults/scale.js";
import { describeOutside, outside } from "../support/needs.js";

const strictly = (text) => canonicalText(parseStrictly(Buffer.from(text)));
const leniently = (text) => canonicalText(tryParse(Buffer.from(text)));
const settings = { seed, numRuns: scale(2000, 20_000) };
const values = fc.jsonValue({ stringUnit: "binary", maxDepth: 4 });

describeOutside("the RFC 8785 vectors", () => {
  const folder = join(outside ?? "", "vectors/standards/rfc8785");

  test("each input gives its output", () => {
    const names = readdirSync(join(folder, "input"));
    expect(names).toHaveLength(6);
    for (const name of names) {
      const expected = readFileSync(join(folder, "output", name), "utf8");
      const input = readFileSync(join(folder, "input", name));
      expect(leniently(input)).toBe(expected);
      expect(canonicalText(JSON.parse(input))).toBe(expected);
      expect(strictly(expected)).toBe(expected);
    }
  });

  test("each double is printed as listed", () => {
    const pairs = JSON.parse(readFileSync(join(folder, "numbers.json"), "utf8"));
    expect(pairs.length).toBeGreaterThan(5);
    for (const { ieee754Hex, expected } of pairs)
      expect(canonicalText(Buffer.from(ieee754Hex, "hex").readDoubleBE())).toBe(expected);
  });
});

describe("the canonical form", () => {
  test("agrees with another implementation, from values and from text in any layout", () => {
    const escapeAll = (text) =>
      text.replace(/[^\0-~]|\//g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
    const agrees = (value, indent) => {
      const expected = canonicalize(value);
      const text = JSON.stringify(value, null, indent);
      expect([canonicalText(value), strictly(text), strictly(escapeAll(text))]).toEqual([expected, expected, expected]);
    };
    fc.assert(fc.property(values, fc.nat(3), agrees), settings);
  });

  test("text that is one space or one name from canonical is not taken for it", () => {
    const text = '{"a":[1,{},[]],"b":{"c":"d","e":15},"f":[{"g":null,"h":"i"}],"j":2}';
    const spaced = [...text.matchAll(/(?<=[[{,:])|(?=[\]},:])/g)].map(
      ({ index }) => `${text.slice(0, index)} ${text.slice(index)}`,
    );
    const renamed = [...text.matchAll(/(?<=")\w(?=":)/g)].flatMap(({ index }) =>
      ["z", "0", "\\u007a"].map((name) => text.slice(0, index) + name + text.slice(index + 1)),
    );
    for (const near of [text, ...spaced, ...renamed, text.replace("15", "15.0")]) {
      const [json, value] = [parseStrictly(Buffer.from(near)), JSON.parse(near)];
      expect(canonicalText(json)).toBe(canonicalize(value));
      for (const name of Object.keys(value)) {
        const rest = Buffer.from(canonicalViewWithout(json, [json.get(name)])).toString();
        expect(rest).toBe(canonicalize({ ...value, [name]: undefined }));
      }
    }
    expect(() => strictly('{"a":[{"b":1,"b":1}]}')).toThrow("repeated");
  });

  test("any mix of escapes is written as decoding it would be", () => {
    const unit = fc.oneof(fc.nat(0x90), fc.nat(0xffff), fc.integer({ min: 0xdbfe, max: 0xdc01 }));
    const escaped = fc
      .tuple(unit, fc.boolean())
      .map(([code, upper]) => `\\u${code.toString(16).padStart(4, "0")[upper ? "toUpperCase" : "toString"]()}`);
    const texts = fc
      .array(fc.oneof(escaped, fc.constantFrom("\\/", "\\\\", "\\n", '\\"', "u", "é", "😀")))
      .map((parts) => `"${parts.join("")}"`);
    fc.assert(
      fc.property(texts, (text) => leniently(text) === JSON.stringify(JSON.parse(text).toWellFormed())),
      settings,
    );
  });

  test("sorts names by UTF-16 code unit", () => {
    expect(strictly('{"\ufb33":1,"😀":2,"9":3,"10":4,"a b":5,"a":6,"a!":7}')).toBe(
      '{"10":4,"9":3,"a":6,"a b":5,"a!":7,"😀":2,"\ufb33":1}',
    );
  });

  test("accepts exactly the syntax that JSON.parse accepts", () => {
    const piece = fc.constantFrom(...'{}[]",:\\/u0159eE+-. \n\t\0aé', "true", "null", '"a"', "\\u00e9", "fals");
    const damaged = fc
      .tuple(values, fc.nat(), fc.nat(2), fc.array(piece, { maxLength: 3 }))
      .map(([value, at, cut, put]) => {
        const text = JSON.stringify(value);
        return text.slice(0, at % text.length) + put.join("") + text.slice((at % text.length) + cut);
      });
    const parses = (text) => {
      try {
        return JSON.parse(text) !== undefined;
      } catch {
        return false;
      }
    };
    const texts = fc.oneof(damaged, fc.string({ unit: piece, maxLength: 8 }));
    fc.assert(
      fc.property(texts, (text) => (tryParse(Buffer.from(text)) !== undefined) === parses(text)),
      { ...settings, numRuns: scale(20_000, 200_000) },
    );
  });
});

describe("what two readers could read differently", () => {
  const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);

  test.each([
    ['{"a":1,"b":{"c":1,"c":2}}', '{"a":1,"b":{"c":2}}', "repeated"],
    ['{"a":1,"\\u0061":2}', '{"a":2}', "repeated"],
    ['["\\ud83d"]', '["\ufffd"]', "lone surrogate"],
    ['{"\\ude00":1}', '{"\ufffd":1}', "lone surrogate"],
    [Buffer.from('"\xff"', "latin1"), '"\ufffd"', "UTF-8"],
    ["1e400", '"1e400"', "out of range"],
    ["1e-400", "0", "out of range"],
    ["-9007199254740993", '"-9007199254740993"', "more digits"],
    ["0.1000000000000000000001", "0.1", "more digits"],
    [nested(257), `"${nested(257)}"`, "too deep"],
  ])("%s is repaired by a recorder and refused by a verifier", (text, repaired, reason) => {
    expect(leniently(text)).toBe(repaired);
    expect(() => strictly(text)).toThrow(reason);
    expect(strictly(repaired)).toBe(repaired);
  });

  test("the limits themselves are allowed", () => {
    expect(leniently(nested(200))).toBe(nested(200));
    expect(leniently(nested(201))).toBe(`"${nested(201)}"`);
    expect(strictly(nested(256))).toBe(nested(256));
    expect(leniently("[9007199254740991,1e20,-0,1.0]")).toBe("[9007199254740991,100000000000000000000,0,1]");
    expect(strictly("[100000000000000000000,0.10000000000000001]")).toBe("[100000000000000000000,0.1]");
  });
});

test("a member is found as JSON.parse finds it, however its name is spelt and whatever others look like it", () => {
  const names = ["", "a", "aa", "aba", "aca", "abba", "é", "Ã©"];
  const spelling = fc.constantFrom(...names, "\\u0061", "a\\u0062a");
  const member = fc.tuple(spelling, spelling).map(([name, value]) => `"${name}":"${value}"`);
  const asked = names.slice(0, -2);
  const finds = (members) => {
    const text = `{${members}}`;
    const [json, value] = [tryParse(Buffer.from(text)), JSON.parse(text)];
    const expected = asked.map((name) => value[name]);
    expect(asked.map((name) => json.get(name).string())).toEqual(expected);
    expect(json.pick(asked).map((found) => found.string())).toEqual(expected);
  };
  fc.assert(fc.property(fc.array(member), finds), settings);
});

test("no name makes its object look irregular to those who ask that of every entry", () => {
  const members = Array.from({ length: 200 }, (_, n) => `"${"n".repeat(n)}":1`);
  const { text, entry } = tryParse(Buffer.from(`{${members},"\\n":1}`));
  expect(text.tape[entry + FLAGS] & IRREGULAR).toBe(0);
});
