import { JsonError } from "./scan.ts";

const isInteger = (literal: string): boolean => /^-?\d+$/.test(literal);

/** A recorder's reading: what a double cannot hold stays the text that it was. */
export function keepNumber(literal: string): number | string {
  const value = Number(literal);
  return Number.isFinite(value) && (Number.isSafeInteger(value) || !isInteger(literal)) ? value : literal;
}

/** A verifier's reading: refuses a literal in which a reader with more precision would see an unsigned value. */
export function checkNumber(literal: string): number {
  const value = Number(literal);
  const digits = literal.replace(/[eE].*|\D/g, "");
  const first = digits.search(/[1-9]/);
  if (!Number.isFinite(value) || (value === 0 && first >= 0)) throw new JsonError("a number is out of range");
  const rounded = (): boolean => isInteger(literal) && literal !== String(value) && BigInt(literal) !== BigInt(value);
  if (first >= 0 && (/[1-9]/.test(digits.slice(first + 17)) || (Math.abs(value) < 1e21 && rounded()))) {
    throw new JsonError("a number has more digits than a double holds");
  }
  return value;
}
