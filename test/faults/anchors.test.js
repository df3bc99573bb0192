// Changed copies of proofs that a real ledger has anchored, and that OpenSSL has timestamped.
import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import canonicalize from "canonicalize";
import { startRun, verifyRunProof } from "runproof";
import { expect, test } from "vitest";
import { hasOpenssl, record, startAuthority } from "../support/authority.js";
import { scratch } from "../support/cli.js";
import { pathsIn, seeded } from "../support/edits.js";
import { startLedger } from "../support/ledger.js";
import { describeIf } from "../support/needs.js";
import { ownHome, readProof } from "../support/proofs.js";
import { runproof } from "../support/reporting.js";
import { anchorsJudge } from "./judge.js";
import { PATIENCE_MS } from "./killing.js";
import { mutator } from "./mutate.js";
import { scale, seed } from "./scale.js";

const [COUNT, BATCH] = [scale(90, 10_000), 2500];

function ledgerTruth(anchor, { header }) {
  const { report, received_at, heard } = anchor.entry;
  const since = (from, until) => Date.parse(until) - Date.parse(from);
  const delays = [since(header.started_at, heard?.first_at ?? received_at), since(report.at, received_at)];
  const [text, signature] = anchor.checkpoint.split("\n\n");
  return {
    anchor,
    shown: {
      ...{ kind: "ledger", checked: true, by: "this machine's ledger", existedBy: received_at, endsLater: false },
      firstHeardAt: heard?.first_at,
      lateMs: Math.max(heard?.longest_delay_ms ?? 0, ...delays),
    },
    keeps: (other) =>
      other?.kind === "ledger" &&
      ["entry", "index", "inclusion"].every((name) => canonicalize(other[name]) === canonicalize(anchor[name])) &&
      `${other.checkpoint}`.startsWith(`${text}\n\n`) &&
      other.checkpoint.includes(`\n${signature}`),
  };
}

/** The time and the token's parts are as OpenSSL reads them. */
function timestampTruth(anchor, { cwd, openssl }) {
  const token = Buffer.from(anchor.token, "base64");
  writeFileSync(join(cwd, "token"), token);
  const [, time] = /Time stamp: (.*)/.exec(openssl("ts -reply -token_in -in token -text"));
  // The long elements at this depth: the timestamp, the signed attributes and the certificates, and their signatures.
  const signed = [...openssl("asn1parse -inform DER -in token").matchAll(/(\d+):d=5 +hl=(\d+) +l= *(\d+)(.*)/g)]
    // A bit string's first byte only counts its unused bits.
    .map(([, at, head, length, type]) => token.subarray(+at + +head + type.includes("BIT"), +at + +head + +length))
    .filter(({ length }) => length > 60);
  expect(signed).toHaveLength(7);
  const existedBy = new Date(Date.parse(time) + 2000).toISOString();
  return {
    anchor,
    stamp: signed[0],
    shown: { kind: "rfc3161", checked: true, by: "root", existedBy, endsLater: false },
    keeps: (other) =>
      other?.kind === "rfc3161" && signed.every((part) => Buffer.from(`${other.token}`, "base64").includes(part)),
  };
}

/** One proof that was reported live and one that was anchored afterwards, each with both kinds of anchor. */
async function anchoredProofs() {
  const home = ownHome().RUNPROOF_HOME;
  const [{ url }, authority] = await Promise.all([startLedger({ home }), startAuthority()]);
  const paths = [await record(), (await (await startRun({ ledger: url })).end("done")).path];
  const succeed = async (...args) => expect(await runproof(home, ...args)).toMatchObject({ status: 0 });
  await Promise.all([succeed("trust", "add", authority.root), succeed("anchor", "--ledger", url, paths[0])]);
  await Promise.all(paths.map((path) => succeed("anchor", "--tsa", authority.url, path)));
  const proofs = paths.map(readProof).map((proof) => {
    const truths = [ledgerTruth(proof.anchors[0], proof), timestampTruth(proof.anchors[1], authority)];
    return { proof, truths, judge: anchorsJudge(bytesOf(proof), truths) };
  });
  return { home, proofs };
}

const bytesOf = (value) => Buffer.from(JSON.stringify(value));
const digest = (name, ...parts) => parts.reduce((hash, part) => hash.update(part), createHash(name)).digest();

/** Each changes a copy of a proof, or gives its changed bytes. The later ones keep the anchor well formed. */
function editsBy({ mutate, pick, below }) {
  const otherDigit = (text) => {
    const { index } = pick([...text.matchAll(/\d/g)]) ?? { index: 0 };
    return text.slice(0, index) + ((Number(text[index]) + 1 + below(9)) % 10) + text.slice(index + 1);
  };
  const anyPlace = (value) => {
    const path = pick(pathsIn(value));
    return [(inside) => path.slice(0, -1).reduce((holder, name) => holder?.[name], inside), path.at(-1)];
  };
  const inToken = ({ anchors: [, stamp] }, change) => {
    const token = Buffer.from(stamp.token, "base64");
    stamp.token = (change(token) ?? token).toString("base64");
  };
  return {
    anywhere: (proof) => mutate(bytesOf(proof)).bytes,
    "in the anchors": ({ anchors, ...signed }) =>
      Buffer.concat([
        bytesOf(signed).subarray(0, -1),
        Buffer.from(',"anchors":'),
        mutate(bytesOf(anchors)).bytes,
        Buffer.from("}"),
      ]),
    "a bit of the token": (proof) =>
      inToken(proof, (token) => {
        token[below(token.length)] ^= 1 << below(8);
      }),
    "bytes of the token": (proof) =>
      inToken(proof, (token) => {
        const at = below(token.length);
        return Buffer.concat([
          token.subarray(0, at),
          token.subarray(Math.max(0, at + pick([-1, 1]) * (1 + below(40)))),
        ]);
      }),
    "a digit"({ anchors }) {
      const [holderIn, name] = anyPlace(anchors);
      const value = holderIn(anchors)[name];
      holderIn(anchors)[name] = typeof value === "string" ? otherDigit(value) : below(3);
    },
    "another proof's part"({ anchors }, _, other) {
      const [holderIn, name] = anyPlace(anchors);
      holderIn(anchors)[name] = holderIn(other.anchors)?.[name] ?? null;
    },
    "another proof's anchor"({ anchors }, _, other) {
      anchors.splice(below(3), below(2), pick(other.anchors));
    },
    "a new time, in a tree that holds it"({ anchors: [anchor] }) {
      const { entry, checkpoint } = anchor;
      const holder = pick([entry, entry.heard ?? entry]);
      const name = holder === entry ? "received_at" : "first_at";
      holder[name] = new Date(Date.parse(holder[name]) - 1 - below(1e6)).toISOString();
      const root = digest("sha256", Buffer.of(0), canonicalize(entry)).toString("base64");
      const rewritten = checkpoint.replace(/\n\d+\n.*\n/, `\n1\n${root}\n`);
      const signedAs = pick([rewritten, rewritten.replace("— ", "— other"), rewritten.replace(/— .*\n/, "")]);
      Object.assign(anchor, { index: 0, inclusion: [], checkpoint: signedAs });
    },
    "a new time, with the digest to match": (proof, [, { stamp }]) =>
      inToken(proof, (token) => {
        const earlier = (time) => time.slice(0, -2) + ((Number(time.at(-2)) + 1 + below(9)) % 10) + time.at(-1);
        const forged = Buffer.from(stamp.toString("latin1").replace(/\d{14}Z/, earlier), "latin1");
        forged.copy(token, token.indexOf(stamp));
        if (below(4) > 0) digest("sha384", forged).copy(token, token.indexOf(digest("sha384", stamp)));
      }),
  };
}

function* mutantsOf(proofs) {
  const random = mutator(seeded(seed));
  const edits = Object.entries(editsBy(random));
  for (let number = 0; number < COUNT; number++) {
    const [{ proof, truths, judge }, other] = random.below(2) ? proofs : proofs.toReversed();
    const [kind, edit] = edits[number % edits.length];
    const copy = structuredClone(proof);
    let bytes = edit(copy, truths, other.proof);
    if (!bytes) {
      // Otherwise the untouched anchor would always meet the requirement.
      const isChanged = (anchor) => !proof.anchors.some((one) => canonicalize(one) === canonicalize(anchor));
      bytes = bytesOf({ ...copy, anchors: random.below(2) ? copy.anchors.filter(isChanged) : copy.anchors });
    }
    yield { number, kind, bytes, judge };
  }
}

describeIf(hasOpenssl, "openssl", "a changed proof with anchors", () => {
  test("shows only true anchors, and needs one where one is required", { timeout: PATIENCE_MS }, async () => {
    const [{ home, proofs }, folder, counts] = [await anchoredProofs(), scratch(), {}];
    for (const { proof, truths } of proofs)
      expect(await verifyRunProof(proof)).toMatchObject({ valid: true, anchors: truths.map(({ shown }) => shown) });

    const mutants = [...mutantsOf(proofs)];
    while (mutants.length > 0) {
      const batch = mutants.splice(0, BATCH);
      const paths = batch.map((_, index) => join(folder, `${index}.json`));
      for (const [index, path] of paths.entries()) writeFileSync(path, batch[index].bytes);
      const { status, stdout, stderr } = await runproof(home, "verify", "--json", "--require-anchor", ...paths);
      expect({ status, stderr }, `RUNPROOF_SEED=${seed}`).toEqual({ status: 1, stderr: "" });
      const byCommand = JSON.parse(stdout);
      for (const [index, { number, kind, bytes, judge }] of batch.entries()) {
        const [free, required] = [await verifyRunProof(bytes), byCommand[index]];
        const fault = judge(bytes, free) ?? judge(bytes, required, { requireAnchor: true });
        // The mutant itself is shown, since fresh anchors differ even under the same seed.
        if (fault) expect.fail(`RUNPROOF_SEED=${seed}, mutant ${number} (${kind}): ${fault}\n${bytes}\n`);
        const outcome = `${free.verdict}, and ${required.verdict} if an anchor is required`;
        counts[outcome] = (counts[outcome] ?? 0) + 1;
      }
    }
    expect(counts).toHaveProperty("verified, and failed if an anchor is required");
    expect(counts).toHaveProperty("verified, and verified if an anchor is required");
    scale(() => {}, console.log)(`${COUNT} anchored proofs, seed ${seed}:`, counts);
  });
});
