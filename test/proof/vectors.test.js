import { createReadStream, readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv/dist/2020.js";
import { verifyRunProof } from "runproof";
import { describe, expect, test } from "vitest";
import { PUBLISHED } from "../../src/format/schema.ts";
import { STATEMENT_SCHEMAS } from "../../src/format/statement-schemas.ts";
import { ByteWriter, decode } from "../../src/lib/json/bytes.ts";
import { EventChain } from "../../src/seal/chain.ts";
import { seal } from "../../src/seal/seal.ts";
import { PrivateKey } from "../../src/store/keys.ts";
import { fixture, root, run } from "../support/cli.js";
import { everyEdit } from "../support/edits.js";
import { logsIn } from "../support/logs.js";
import { describeOutside, outside } from "../support/needs.js";
import { optionsOf, readProof, VECTOR_SEED, VECTOR_SIGNER } from "../support/proofs.js";
import { inPieces } from "../support/receipts.js";

const VERDICTS = { 0: "verified", 1: "failed", 3: "unproven" };
const COMPLETED = fixture("proofs/completed.json");

async function holds({ path, flags, exit }) {
  expect(run("runproof", ["verify", ...(flags === "-" ? [] : flags.split(" ")), path]).status).toBe(Number(exit));
  const options = { ...optionsOf(flags), trust: [] };
  const bytes = readFileSync(path);
  const whole = await verifyRunProof(bytes, options);
  expect(whole).toMatchObject({ verdict: VERDICTS[exit], valid: exit === "0" });
  expect(whole.errors.length > 0).toBe(exit !== "0");
  for (const input of [String(bytes), createReadStream(path), ReadableStream.from(inPieces(bytes, () => 1))]) {
    expect(await verifyRunProof(input, options)).toEqual(whole);
  }
}

describe("the conformance vectors", () => {
  test.each(logsIn(fixture("proofs/EXPECTED.tsv")))("$file $flags", holds);
});

describeOutside("Substr8's proofs", () => {
  const rows = logsIn(join(outside, "vectors/proofs/EXPECTED.tsv")).filter(({ file }) => file.startsWith("substr8"));
  test.each(rows)("$file $flags", holds);

  test("every edit fails, or is of a member that is named as unsigned and never passed on", async () => {
    for (const edit of everyEdit(readFileSync(rows[0].path, "utf8"))) {
      const events = [];
      const result = await verifyRunProof(edit.text, { signers: "any", trust: [] }, ({ json }) =>
        events.push(decode(json.source)),
      );
      if (!result.valid) continue;
      // An absent prev_hash is a null one to them.
      expect(edit.what).toMatch(
        /event_id|payload_ref|identity\.policy|anchors|metadata|^delete at trace\.0\.prev_hash/,
      );
      expect(JSON.stringify([events, { ...result.proof, unsigned: [] }])).not.toMatch(
        /event_id|payload_ref|policy|registry_id|metadata/,
      );
    }
  });
});

test("`substr8 proof verify` is the same command", () => {
  const args = ["verify", "--signer", VECTOR_SIGNER, COMPLETED];
  const { status, stdout } = run("substr8", ["proof", ...args]);
  expect([status, stdout]).toEqual([0, run("runproof", args).stdout]);
  expect(stdout).toMatch(/^✓ Schema valid\n✓ Hash chain valid\n✓ Merkle root matches\n✓ Signature valid\n/);
});

test("the writer reproduces completed.json from its events and salts", async () => {
  const expected = readProof(COMPLETED);
  const salts = expected.trace.flatMap(({ content }) => content?.salt ?? []);
  const chain = new EventChain(undefined, () => salts.shift());
  const trace = expected.trace.map(
    ({ seq, timestamp, prev_hash, payload_hash, entry_hash, content_hash, content, ...clear }) => {
      const out = new ByteWriter();
      chain.write(out, { ...clear, ...content, salt: undefined }, timestamp);
      return JSON.parse(decode(out.view()));
    },
  );
  const { header, context, outputs, commitments } = expected;
  const unsealed = { header, context, outputs, events: chain.root, outputsSalt: commitments.outputs_salt };
  const sealed = await seal(unsealed, PrivateKey.parse(VECTOR_SEED), { key_id: "test", issuer: "test" });
  expect({ schema_version: "runproof/v2", ...sealed, trace }).toEqual(expected);
});

describe("the published JSON Schemas", () => {
  const schemas = { ...PUBLISHED, ...STATEMENT_SCHEMAS };
  const published = (name) => ({ $schema: "https://json-schema.org/draft/2020-12/schema", ...schemas[name] });

  test.each(Object.keys(schemas))("%s is what the verifier runs (`vitest -u` rewrites it)", (name) =>
    expect(`${JSON.stringify(published(name), null, 2)}\n`).toMatchFileSnapshot(join(root, "schemas", name)),
  );

  test("whatever another validator refuses, the verifier's schema check fails too", async () => {
    const validate = new Ajv({ allowUnionTypes: true, strictRequired: false }).compile(published("proof.schema.json"));
    expect(validate(readProof(COMPLETED))).toBe(true);
    const refused = [...everyEdit(readFileSync(COMPLETED, "utf8"))].filter(({ text }) => !validate(JSON.parse(text)));
    expect(refused.length).toBeGreaterThan(200);
    for (const { text, what } of refused)
      expect((await verifyRunProof(text, { trust: [] })).checks.schema, what).toBe(false);
  });
});
