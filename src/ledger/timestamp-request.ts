// Asking an RFC 3161 authority for a timestamp. It is sent one hash and a nonce.

import { createHash, randomBytes } from "node:crypto";
import { integerOf, partsOf, readBer, TAG, writeBer } from "../lib/ber.ts";
import { RunProofError, reasonOf, UsageError } from "../lib/errors.ts";
import { readAnswer } from "../lib/http.ts";
import { openTimestamp } from "../verify/timestamps/token.ts";

const TIMEOUT_MS = 20_000;
const MAX_ANSWER_BYTES = 2 ** 15;
/** The AlgorithmIdentifier of SHA-256, 2.16.840.1.101.3.4.2.1. */
const SHA256 = writeBer(TAG.sequence, writeBer(TAG.oid, Buffer.from("608648016503040201", "hex")), writeBer(TAG.null));

/** A token for `data`, checked to be the answer to this request. */
export async function requestTimestamp(url: string, data: Uint8Array): Promise<Uint8Array> {
  const address = URL.canParse(url) ? new URL(url) : undefined;
  if (!address || !/^https?:$/.test(address.protocol) || address.username || address.password) {
    throw new UsageError("an authority's address is an http:// or https:// URL with no user or password");
  }
  // After a first byte of 1, any bytes are a positive integer in its shortest form.
  const nonce = writeBer(TAG.integer, [1], randomBytes(8));
  const imprint = writeBer(TAG.sequence, SHA256, writeBer(TAG.octets, createHash("sha256").update(data).digest()));
  // RFC 3161 §2.4.1: version 1, and the last member asks for the authority's certificate.
  const request = writeBer(TAG.sequence, writeBer(TAG.integer, [1]), imprint, nonce, writeBer(TAG.boolean, [0xff]));
  try {
    const token = tokenIn(await post(address, request));
    const opened = await openTimestamp(token, data);
    if (typeof opened === "string") throw new Error(opened);
    if (opened.nonce !== integerOf(readBer(nonce))) throw new Error("it answered another request");
    return token;
  } catch (error) {
    const reason = reasonOf((error as Error).cause ?? error);
    throw new RunProofError(`the authority at ${address.origin} gave no timestamp: ${reason}`);
  }
}

async function post(address: URL, body: Uint8Array): Promise<Uint8Array> {
  const response = await fetch(address, {
    method: "POST",
    headers: { "content-type": "application/timestamp-query" },
    body,
    redirect: "error",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (!response.ok) throw new Error(`it answered ${response.status}`);
  const answer = await readAnswer(response.body ?? new Blob([]).stream(), MAX_ANSWER_BYTES);
  if (!answer) throw new Error(`its answer is over ${MAX_ANSWER_BYTES} bytes`);
  return new Uint8Array(answer);
}

function tokenIn(answer: Uint8Array): Uint8Array {
  const [outcome, token] = partsOf(readBer(answer));
  const status = integerOf(partsOf(outcome)[0]);
  if (status > 1 || !token) throw new Error(`it refused, with status ${status}`);
  return token.bytes;
}
