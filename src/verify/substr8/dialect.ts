// Substr8's dialect, read only. Their own verifier recomputes neither payload_hash nor proof_hash; this does both.
import { sha256 } from "#platform";
import type { Commitments, Context, Header, Identity } from "../../format/document.ts";
import { digestIn, hashOf } from "../../format/hashes.ts";
import { EVENT_TYPE, hash, publicKey, SCHEMA_VERSION, signatureValue } from "../../format/schema.ts";
import { inspect, plain } from "../../lib/json/canonical.ts";
import { type Json, tryParse } from "../../lib/json/json.ts";
import { closed, findMismatch, nullable, object, type Shape, text } from "../../lib/json/shape.ts";
import { checkSignature, Links, recomputeLink } from "../links.ts";
import type { Checks, EventListener, IntactProof, ProofEvent } from "../result.ts";
import { pythonJson, pythonObject } from "./python-json.ts";

export const MAX_SUBSTR8_BYTES = 64 * 2 ** 20;

const UNSIGNED = ["event_id", "payload_ref", "identity.policy", "anchors", "metadata"];

const string: Shape = { type: "string" };
const anything: Shape = {};
const time = text("a time", /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?$/);

const EVENT = closed(
  object(
    { seq: { type: "integer" }, type: text("a lower-case name", EVENT_TYPE), timestamp: time, entry_hash: hash },
    {
      prev_hash: nullable(hash),
      payload_hash: nullable(hash),
      payload: anything,
      event_id: anything,
      payload_ref: anything,
    },
  ),
);

const PROOF = closed(
  object(
    {
      schema_version: { enum: [SCHEMA_VERSION] },
      header: object(
        {
          proof_id: string,
          run_id: string,
          agent_id: string,
          runtime: string,
          started_at: time,
          ended_at: nullable(time),
          status: { enum: ["completed", "failed", "interrupted"] },
        },
        { project: string },
      ),
      identity: closed(object({ signer: object({ public_key: publicKey }) }, { policy: anything })),
      context: { type: "object" },
      trace: { type: "array", items: EVENT },
      outputs: anything,
      commitments: closed(
        object({
          event_root: hash,
          proof_hash: hash,
          signature: closed(object({ algorithm: { enum: ["ed25519"] }, value: signatureValue })),
        }),
      ),
    },
    { anchors: anything, metadata: anything },
  ),
);

/** Throws `JsonError` on what two readers could read differently. */
export async function checkSubstr8(
  file: Json,
  checks: Checks,
  listener?: EventListener,
): Promise<IntactProof | undefined> {
  pythonJson(file); // the unsigned members too
  const trace = file.get("trace").items();
  const mismatch = findMismatch(file, PROOF) ?? (trace.length === 0 && { member: "trace", problem: "has no events" });
  if (mismatch) {
    checks.fail("schema", `${mismatch.problem} (with no header.profile, this is read as Substr8's)`, mismatch.member);
    return undefined;
  }

  const links = new Links(checks);
  let withheld = 0;
  for (const [index, json] of trace.entries()) {
    const event = checkEvent(json, index + 1, links);
    if (event.withheld) withheld++;
    if (!checks.failed) listener?.(event);
  }

  const signer = file.get("identity").get("signer");
  const claimed = plainOf<Commitments>(file.get("commitments"));
  const signature = { ...claimed.signature, public_key: signer.get("public_key").string()! };
  const commitments = { ...claimed, event_count: trace.length, signature };
  links.checkRoot(commitments);
  const signed = ["schema_version", "header", "context", "outputs"].map((name): [string, string] => [
    name,
    pythonJson(file.get(name)),
  ]);
  signed.push(["identity", `{"signer":${pythonJson(signer)}}`], ["trace_root", `"${commitments.event_root}"`]);
  await checkSignature(checks, commitments, hashOf(pythonObject(signed)));
  checks.complete();

  return {
    dialect: "substr8",
    header: plainOf<Header>(file.get("header")),
    identity: { signer: plainOf<Identity["signer"]>(signer) },
    context: plainOf<Context>(file.get("context")),
    outputs: plainOf(file.get("outputs")),
    commitments,
    grade: "logged",
    isolated: false,
    withheld: { events: withheld, outputs: false },
    masked: 0,
    unsigned: UNSIGNED,
  };
}

/** Read again as a recorder would, since their integers may be of any size. */
const leniently = (json: Json): Json => tryParse(json.source)!;
const plainOf = <T>(json: Json): T => plain(leniently(json)) as T;

function checkEvent(json: Json, place: number, links: Links): ProofEvent {
  const type = json.get("type").string()!;
  const timestamp = json.get("timestamp").string()!;
  const payload = json.get("payload");
  const payloadHash = json.get("payload_hash");
  const link = {
    seq: json.get("seq"),
    type,
    timestamp,
    prevHash: json.get("prev_hash"),
    payloadHash,
    entryHash: json.get("entry_hash"),
  };
  const recomputed = payload.present ? sha256(pythonJson(payload)) : digestIn(payloadHash.string());
  links.add(place, recomputeLink(link, recomputed, "does not match the payload"));
  return {
    ...translate(type, leniently(payload)),
    seq: place,
    timestamp,
    withheld: !payload.present && payloadHash.present,
  };
}

/** Their event types in our terms, as a type and the members that the name implies. */
const TYPES = new Map<string, [string, Record<string, string>?]>([
  ["node_completed", ["node_ended", { status: "ok" }]],
  ["tool_call_started", ["tool_called"]],
  ["tool_call_completed", ["tool_result", { status: "ok" }]],
  ["tool_call_failed", ["tool_result", { status: "error" }]],
  ["decision_made", ["decision"]],
  ["memory_read", ["memory_op", { op: "read" }]],
  ["memory_write", ["memory_op", { op: "write" }]],
  ["run_completed", ["run_ended", { status: "completed" }]],
  ["run_failed", ["run_ended", { status: "failed" }]],
]);

/** Only what is signed is passed on. */
function translate(theirs: string, payload: Json): Pick<ProofEvent, "type" | "json" | "content"> {
  const [type, implied] = TYPES.get(theirs) ?? [theirs];
  const named = {
    node: payload.get("node").string(),
    tool: payload.get("tool").or(payload.get("tool_name")).string(),
    call_id: payload.get("call_id").string(),
  };
  const json = inspect({ type, ...named, ...implied, content: payload });
  return { type, json, content: json.get("content") };
}
