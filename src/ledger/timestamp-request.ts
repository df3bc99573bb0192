// Asking an RFC 3161 authority for a timestamp. It is sent one hash and a nonce.

import { createHash, randomBytes } from "node:crypto";
import { Integer, OctetString } from "asn1js";
import { AlgorithmIdentifier, MessageImprint, TimeStampReq, TimeStampResp } from "pkijs";
import { RunProofError, reasonOf, UsageError } from "../lib/errors.ts";
import { readAnswer } from "../lib/http.ts";
import { openTimestamp, SHA256 } from "../verify/timestamps/token.ts";

const TIMEOUT_MS = 20_000;
const MAX_ANSWER_BYTES = 2 ** 15;

/** A token for `data`, checked to be the answer to this request. */
export async function requestTimestamp(url: string, data: Uint8Array): Promise<Uint8Array> {
  const address = URL.canParse(url) ? new URL(url) : undefined;
  if (!address || !/^https?:$/.test(address.protocol) || address.username || address.password) {
    throw new UsageError("an authority's address is an http:// or https:// URL with no user or password");
  }
  const nonce = randomBytes(8).readBigUInt64BE();
  const request = new TimeStampReq({
    version: 1,
    messageImprint: new MessageImprint({
      hashAlgorithm: new AlgorithmIdentifier({ algorithmId: SHA256 }),
      hashedMessage: new OctetString({ valueHex: createHash("sha256").update(data).digest() }),
    }),
    nonce: Integer.fromBigInt(nonce),
    certReq: true,
  });
  try {
    const token = tokenIn(await post(address, request.toSchema().toBER()));
    const opened = openTimestamp(token, data);
    if (typeof opened === "string") throw new Error(opened);
    if (opened.nonce !== nonce) throw new Error("it answered another request");
    return token;
  } catch (error) {
    const reason = reasonOf((error as Error).cause ?? error);
    throw new RunProofError(`the authority at ${address.origin} gave no timestamp: ${reason}`);
  }
}

async function post(address: URL, body: ArrayBuffer): Promise<Uint8Array<ArrayBuffer>> {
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

function tokenIn(answer: Uint8Array<ArrayBuffer>): Uint8Array {
  const { status, timeStampToken } = TimeStampResp.fromBER(answer);
  if (status.status > 1 || !timeStampToken) throw new Error(`it refused, with status ${status.status}`);
  return new Uint8Array(timeStampToken.toSchema().toBER());
}
