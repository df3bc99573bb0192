// Reports to send to a ledger, and a reading of its whole log that shares no code with the server.
import { createHash, sign } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import canonicalize from "canonicalize";
import { PrivateKey } from "../../src/store/keys.ts";
import { scratch } from "./cli.js";
import { startLedger } from "./ledger.js";

const HASH = `sha256:${"ab".repeat(32)}`;
const MEMBERS = {
  start: {},
  head: { event_count: 1, entry_hash: HASH },
  seal: { event_count: 2, status: "completed", proof_hash: HASH, proof_signature: `${"A".repeat(86)}==` },
};

function signed(body, key) {
  const report = { ...body, schema: "ledger-report/1", signer: key.publicKey };
  return { ...report, sig: sign(null, Buffer.from(canonicalize(report)), key.toPem()).toString("base64") };
}

/** A ledger key and one enrolled signer, for any number of servers on a database. */
export function team(db) {
  const [key, signer, signers] = [PrivateKey.generate(), PrivateKey.generate(), join(scratch(), "signers")];
  writeFileSync(signers, `${signer.publicKey} CI\n`);
  const env = { RUNPROOF_LEDGER_KEY: key.toPem() };
  return {
    key,
    signer,
    signers,
    serve: (...args) => startLedger({ env, args: ["--db", db, "--signers", signers, ...args] }),
    report: (kind, run_id, members, by = signer) =>
      signed({ kind, run_id, at: new Date().toISOString(), ...MEMBERS[kind], ...members }, by),
  };
}

export const checkpointOf = async ({ url }) => (await fetch(`${url}/checkpoint`)).text();

export const sizeOf = (checkpoint) => Number(checkpoint.split("\n")[1]);

/** The text of every entry, in a log of fewer than 256,000. */
export async function entriesOf(ledger) {
  const size = sizeOf(await checkpointOf(ledger));
  const entries = [];
  for (let tile = 0; 256 * tile < size; tile++) {
    const partial = size - 256 * tile < 256 ? `.p/${size % 256}` : "";
    const response = await fetch(`${ledger.url}/tile/entries/${String(tile).padStart(3, "0")}${partial}`);
    const bytes = Buffer.from(await response.arrayBuffer());
    for (let at = 0; at < bytes.length; at += 2 + bytes.readUInt16BE(at))
      entries.push(bytes.toString("utf8", at + 2, at + 2 + bytes.readUInt16BE(at)));
  }
  return entries;
}

const hash = (...parts) => createHash("sha256").update(Buffer.concat(parts)).digest();

function rootOf(entries) {
  if (entries.length < 2) return entries.length ? hash(Buffer.of(0), Buffer.from(entries[0])) : hash();
  const split = 2 ** Math.floor(Math.log2(entries.length - 1));
  return hash(Buffer.of(1), rootOf(entries.slice(0, split)), rootOf(entries.slice(split)));
}

/** Whether a checkpoint is of the first so many of these entries, by RFC 9162. */
export const covers = (checkpoint, entries) =>
  sizeOf(checkpoint) <= entries.length &&
  checkpoint.split("\n")[2] === rootOf(entries.slice(0, sizeOf(checkpoint))).toString("base64");
