// Statements as their signers and their forgers handle them.
import { createPrivateKey, createPublicKey, sign } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Team } from "./team.js";

export const payloadOf = (bundle) => JSON.parse(Buffer.from(JSON.parse(bundle).dsseEnvelope.payload, "base64"));

/** A bundle made from the specifications alone. `payload` is bytes or a value. */
export function bundleOf(payload, privateKey) {
  const body = Buffer.isBuffer(payload) ? payload : Buffer.from(JSON.stringify(payload));
  const payloadType = "application/vnd.in-toto+json";
  const signed = Buffer.concat([Buffer.from(`DSSEv1 ${payloadType.length} ${payloadType} ${body.length} `), body]);
  const hint = `ed25519:${Buffer.from(createPublicKey(privateKey).export({ format: "jwk" }).x, "base64url").toString("hex")}`;
  const signatures = [{ sig: sign(null, signed, privateKey).toString("base64") }];
  return JSON.stringify({
    mediaType: "application/vnd.dev.sigstore.bundle.v0.3+json",
    verificationMaterial: { publicKey: { hint } },
    dsseEnvelope: { payload: body.toString("base64"), payloadType, signatures },
  });
}

/** The bundle with its predicate changed by `edit`: signed again with the key, or else with its old signature. */
export function edited(bundle, edit, privateKey) {
  const payload = payloadOf(bundle);
  edit(payload.predicate, payload);
  if (privateKey) return bundleOf(payload, privateKey);
  const copy = JSON.parse(bundle);
  copy.dsseEnvelope.payload = Buffer.from(JSON.stringify(payload)).toString("base64");
  return JSON.stringify(copy);
}

/** A team whose main branch trusts Ann, who stands on a branch of her own. `files` are on main too. */
export function teamOfAnn(policy, files = {}) {
  const team = new Team();
  const ann = team.person("ann");
  ann.env.RUNPROOF_HOME = join(ann.home, "runproof");
  const key = ann.sh("runproof key");
  const all = { ".runproof/trusted-keys": `${key} ann\n`, ".runproof/policy.yml": policy, ...files };
  for (const [path, text] of Object.entries(all)) ann.write(path, text);
  ann.at(Date.now() - 3_600_000).commit("Start");
  ann.sh("git push -q origin main && git checkout -qb work");
  ann.at(Date.now() - 1_800_000);
  const privateKey = createPrivateKey(readFileSync(join(ann.env.RUNPROOF_HOME, "signing-key.pem")));
  return { team, ann, key, privateKey, proofs: join(ann.env.RUNPROOF_HOME, "proofs") };
}

/** Every file that the remote holds under its refs of statements. */
export function publishedBy(person) {
  const git = `git -C "$(git remote get-url origin)"`;
  const list = `${git} for-each-ref --format='%(objectname)' refs/runproof | xargs -n1 ${git} ls-tree --object-only`;
  return person.sh(`${list} | xargs -n1 ${git} cat-file blob`).split("\n");
}
