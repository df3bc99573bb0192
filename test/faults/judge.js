// What the verdict on a changed file must be, decided by JSON.parse and another RFC 8785 library, with no code of ours.
import { isUtf8 } from "node:buffer";
import canonicalize from "canonicalize";
import { TOKEN } from "./mutate.js";

function isExact(literal) {
  const digits = literal.replace(/e.*|\D/gi, "").replace(/^0+|0+$/g, "");
  const value = Number(literal);
  if (digits.length > 17 || !Number.isFinite(value) || (value === 0 && digits !== "")) return false;
  return !/^-?\d+$/.test(literal) || BigInt(literal) === BigInt(value);
}

const colonsIn = (tokens) => tokens.filter((token) => token === ":").length;

const depthOf = (value) =>
  typeof value === "object" && value !== null ? 1 + Math.max(0, ...Object.values(value).map(depthOf)) : 0;

/** Undefined unless it is JSON that every reader reads alike. */
function parseExactly(text) {
  let value;
  try {
    value = JSON.parse(text);
    canonicalize(value);
  } catch {
    return undefined;
  }
  if (depthOf(value) > 256) return undefined;
  const tokens = text.match(TOKEN);
  const repeatsAName = colonsIn(tokens) !== colonsIn(JSON.stringify(value).match(TOKEN));
  return repeatsAName || !tokens.every((token) => !/^[-\d]/.test(token) || isExact(token)) ? undefined : value;
}

const textOf = (bytes) => (isUtf8(bytes) ? bytes.toString() : "not UTF-8");

/** Given an intact, finished proof by a trusted signer: the verdicts that are right for a changed copy. */
export function proofJudge(original) {
  const read = (bytes) => parseExactly(textOf(bytes).replace(/^\ufeff/, ""));
  const { anchors: _, ...signed } = read(original);
  const expected = canonicalize(signed);
  return (bytes) => {
    const { anchors = [], ...proof } = read(bytes) ?? {};
    if (!Array.isArray(proof.trace)) return ["failed"];
    let verdict = "verified";
    // What was withheld is put back, and the rest must then be the same.
    for (const [index, event] of proof.trace.entries()) {
      if (!event?.content_hash || "content" in event) continue;
      event.content = signed.trace[index]?.content;
      verdict = "unproven";
    }
    if (proof.outputs === null && proof.commitments?.proof_hash && !("outputs_salt" in proof.commitments)) {
      proof.outputs = signed.outputs;
      proof.commitments.outputs_salt = signed.commitments.outputs_salt;
      verdict = "unproven";
    }
    // No ledger has anchored these proofs, so an anchor that claims one is false.
    const isUnchecked = (anchor) => typeof anchor?.kind === "string" && anchor.kind !== "ledger";
    const holds = Array.isArray(anchors) && anchors.every(isUnchecked) && canonicalize(proof) === expected;
    return [holds ? verdict : "failed"];
  };
}

/** The same for intact receipts, with their close record or without one. */
export function receiptsJudge(original) {
  const formOf = (line) => canonicalize(parseExactly(line) ?? "not JSON");
  const trim = (line) => line.replace(/^[ \t\r\n\ufeff]+|[ \t\r\n\ufeff]+$/g, "");
  const linesOf = (bytes) => textOf(bytes).split("\n").map(trim).filter(Boolean);
  const same = (line, signed) => line === signed || (signed !== undefined && formOf(line) === formOf(signed));
  const signed = linesOf(original.receipts);
  return ({ receipts, close }) => {
    const lines = linesOf(receipts);
    const begins = lines.length > 0 && lines.every((line, index) => same(line, signed[index]));
    if (begins && !close) return ["OK-UNCLOSED"];
    const whole = begins && lines.length === signed.length && same(trim(textOf(close)), trim(textOf(original.close)));
    return whole ? ["OK"] : ["TAMPERED", "FAILED"];
  };
}
