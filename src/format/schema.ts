import { closed, nullable, object, type Shape, text } from "../lib/json/shape.ts";
import { TIME } from "./time.ts";

export const SCHEMA_VERSION = "runproof/v2";
export const PROFILE = "jcs/1";
export const PUBLIC_KEY = /^ed25519:[0-9a-f]{64}$/;
export const EVENT_TYPE = /^[a-z][a-z0-9_]*$/;

const string: Shape = { type: "string" };
const time = text("a UTC time with milliseconds", TIME);
export const hash = text("a SHA-256 hash", /^sha256:[0-9a-f]{64}$/);
export const publicKey = text("an Ed25519 public key", PUBLIC_KEY);
/** The last character before the padding has four unused bits, which must be zero. */
export const signatureValue = text("64 bytes in canonical base64", /^[A-Za-z0-9+/]{85}[AQgw]==$/);

const eventWith = (hash: Shape): Shape => ({
  ...object(
    {
      seq: { type: "integer" },
      type: text("a lower-case name", EVENT_TYPE),
      timestamp: time,
      prev_hash: nullable(hash),
      payload_hash: hash,
      entry_hash: hash,
    },
    { content: { description: "Whatever may be private. Any holder may withhold it." }, content_hash: hash },
  ),
  dependentRequired: { content: ["content_hash"] },
});

export const EVENT = eventWith(hash);

/** For an event whose hashes equal the recomputed ones, and so have a hash's form. Testing that is as slow as hashing. */
export const HASHED_EVENT = eventWith(string);

export const PROOF: Shape = closed(
  object(
    {
      schema_version: { enum: [SCHEMA_VERSION] },
      header: object({
        profile: { enum: [PROFILE] },
        proof_id: string,
        run_id: string,
        agent_id: string,
        project: string,
        runtime: string,
        started_at: time,
        ended_at: nullable(time),
        status: { enum: ["completed", "failed", "running"] },
      }),
      identity: object({ signer: object({ key_id: string, public_key: publicKey, issuer: string }) }),
      context: object({ capture: { enum: ["receipted", "logged"] } }),
      trace: { type: "array", items: EVENT },
      outputs: { description: "What the run produced; null, with no outputs_salt, if it is withheld." },
      commitments: closed(
        object(
          {
            event_root: hash,
            event_count: { type: "integer" },
            outputs_hash: hash,
            proof_hash: hash,
            signature: closed(
              object({ algorithm: { enum: ["ed25519"] }, public_key: publicKey, value: signatureValue }),
            ),
          },
          { outputs_salt: text("16 bytes in hex", /^[0-9a-f]{32}$/) },
        ),
      ),
    },
    { anchors: { type: "array", items: object({ kind: string }) } },
  ),
);

/** What `schemas/` holds, by file name. */
export const PUBLISHED: Record<string, Shape> = { "proof.schema.json": PROOF, "event.schema.json": EVENT };
