// Substr8's dialect, read only. Their own verifier recomputes neither payload_hash nor proof_hash; this does both.
import { sha256 } from "#platform";
import type { Commitments, Context, Header, Identity } from "../../format/document.ts";
import { digestIn, hashOf } from "../../format/hashes.ts";
import { EVENT_TYPE, hash, publicKey, SCHEMA_VERSION, signatureValue } from "../../format/schema.ts";
import { inspect, plain } from "../../lib/json/canonical.ts";
import { type Json, parseStrictly, tryParse } from "../../lib/json/json.ts";
import { trim } from "../../lib/json/lines.ts";
import { JsonError } from "../../lib/json/scan.ts";
import { closed, findMismatch, nullable, object, type Shape, text } from "../../lib/json/shape.ts";
import { ChainCheck, checkEntryHash } from "../chain.ts";
import { Checks } from "../checks.ts";
import { type EventListener, type ProofEvent, type UncheckedEvent, uncheckedEventOf } from "../event.ts";
import { MerkleCheck } from "../merkle.ts";
import type { IntactProof } from "../result.ts";
import { checkProofHash } from "../signature.ts";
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
      trace: { type: "array", items: EVENT, minItems: 1 },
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

/** Their header has no `profile`. */
export const isSubstr8 = ({ schema_version, header }: Record<string, Json>): boolean =>
  schema_version?.is(SCHEMA_VERSION) === true && header?.has("profile") === false;

/** The same four checks, with their shapes and over what their tools hash. The file is read whole. */
export async function checkSubstr8(
  bytes: Uint8Array,
  listener?: EventListener,
): Promise<{ checks: Checks; proof?: IntactProof }> {
  const checks = new Checks();
  const file = checkSchema(checks, bytes);
  if (!file) return { checks };

  const [chain, merkle] = [new ChainCheck(checks), new MerkleCheck(checks)];
  const trace = file.get("trace").items();
  let withheld = 0;
  for (const [index, json] of trace.entries()) {
    const theirs = uncheckedEventOf(json, index + 1);
    const entry = checkEntryHash(checks, theirs, payloadDigestOf(theirs));
    chain.add(theirs, entry);
    merkle.add(entry);
    const event = translate(theirs);
    if (event.withheld) withheld++;
    if (!checks.failed) listener?.(event);
  }

  const signer = file.get("identity").get("signer");
  const claimed = plainOf<Commitments>(file.get("commitments"));
  const signature = { ...claimed.signature, public_key: signer.get("public_key").string()! };
  const commitments = { ...claimed, event_count: trace.length, signature };
  merkle.end(commitments);
  const signed = ["schema_version", "header", "context", "outputs"].map((name): [string, string] => [
    name,
    pythonJson(file.get(name)),
  ]);
  signed.push(["identity", `{"signer":${pythonJson(signer)}}`], ["trace_root", `"${commitments.event_root}"`]);
  await checkProofHash(checks, commitments, hashOf(pythonObject(signed)));
  checks.complete();

  if (checks.failed) return { checks };

  const proof: IntactProof = {
    dialect: "substr8",
    header: plainOf<Header>(file.get("header")),
    identity: { signer: plainOf<Identity["signer"]>(signer) },
    context: plainOf<Context>(file.get("context")),
    outputs: plainOf(file.get("outputs")),
    commitments,
    grade: "logged",
    isolated: false,
    shielded: false,
    withheld: { events: withheld, outputs: false },
    masked: 0,
    unsigned: UNSIGNED,
  };
  return { checks, proof };
}

function checkSchema(checks: Checks, bytes: Uint8Array): Json | undefined {
  try {
    const file = parseStrictly(trim(bytes));
    pythonJson(file); // refuses what two readers could read differently, in the unsigned members too
    const { member, problem } = findMismatch(file, PROOF) ?? {};
    if (!problem) return file;
    checks.fail("schema", { member, problem: `${problem} (with no header.profile, this is read as Substr8's)` });
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
    checks.fail("schema", { problem: error.message });
  }
  return undefined;
}

/** Read again as a recorder would, since their integers may be of any size. */
const leniently = (json: Json): Json => tryParse(json.source)!;
const plainOf = <T>(json: Json): T => plain(leniently(json)) as T;

/** A payload that is withheld is known by its claimed hash alone. */
const payloadDigestOf = ({ json, claims }: UncheckedEvent): string | null =>
  json.get("payload").present ? sha256(pythonJson(json.get("payload"))) : digestIn(claims.payload_hash.string());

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
function translate({ seq, timestamp, claims, ...theirs }: UncheckedEvent): ProofEvent {
  const [type, implied] = TYPES.get(theirs.type) ?? [theirs.type];
  const payload = leniently(theirs.json.get("payload"));
  const named = {
    node: payload.get("node").string(),
    tool: payload.get("tool").or(payload.get("tool_name")).string(),
    call_id: payload.get("call_id").string(),
  };
  const json = inspect({ type, ...named, ...implied, content: payload });
  const withheld = !payload.present && claims.payload_hash.present;
  return { seq, type, timestamp, json, content: json.get("content"), withheld };
}
