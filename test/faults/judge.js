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

const read = (bytes) => parseExactly(textOf(bytes).replace(/^\ufeff/, ""));

const isOfUnknownKind = (anchor) => typeof anchor?.kind === "string" && !["ledger", "rfc3161"].includes(anchor.kind);

/**
 * Given an intact, finished proof by a trusted signer: the verdicts that are right for a changed copy. An anchor of a
 * known kind is false unless `isSound` says otherwise.
 */
export function proofJudge(original, isSound = () => false) {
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
    const anchorsHold = Array.isArray(anchors) && anchors.every((anchor) => isOfUnknownKind(anchor) || isSound(anchor));
    return [anchorsHold && canonicalize(proof) === expected ? verdict : "failed"];
  };
}

/**
 * The same for a proof with anchors. Each of `truths` has a true `anchor`, what is `shown` of it, and whether another
 * anchor `keeps` all that was signed in it. Gives a function that says what is wrong with a result, if anything is.
 */
export function anchorsJudge(original, truths) {
  const same = (one, other) => canonicalize(one) === canonicalize(other);
  const untouched = (anchor) => truths.find((truth) => same(truth.anchor, anchor));
  // A changed anchor may be false, or a stranger's, or changed only where nothing is signed.
  const [atBest, atWorst] = [
    proofJudge(original, (anchor) => typeof anchor?.kind === "string"),
    proofJudge(original, untouched),
  ];
  return (bytes, { verdict, anchors: shown = [] }, { requireAnchor } = {}) => {
    const given = [read(bytes)?.anchors ?? []].flat();
    const [best, worst] = [...atBest(bytes), ...atWorst(bytes)];
    const checked = shown.filter((one) => one.checked);
    const isTrue = (one) => truths.some(({ shown, keeps }) => same(shown, one) && given.some(keeps));
    if (!checked.every(isTrue)) return "it shows an anchor that is not true";
    const owed = worst === "failed" ? [] : given.flatMap((anchor) => untouched(anchor)?.shown ?? []);
    if (!owed.every((truth) => checked.some((one) => same(truth, one)))) return "it does not show a true anchor";
    if (requireAnchor && checked.length === 0)
      return verdict === "failed" ? undefined : "it passes with no true anchor";
    if (verdict !== best && verdict !== worst) return `it must be ${best} or ${worst}`;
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
