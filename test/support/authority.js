import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { startRun } from "runproof";
import { expect } from "vitest";
import { scratch } from "./cli.js";
import { ownHome, readProof } from "./proofs.js";
import { runproof, serve } from "./reporting.js";

export const onCurve = (name) => `ec -pkeyopt ec_paramgen_curve:${name}`;
export const EC = onCurve("P-256");
export const hasOpenssl = spawnSync("openssl", ["version"]).status === 0;
export const record = async () => (await (await startRun({})).end("done")).path;

/** An `openssl ts` authority on loopback, under a root and one issuer. `answer(reply)` may change what it says. */
export async function startAuthority(options = {}) {
  const { key = EC, naming = "sha256", issuer = "critical,CA:TRUE", answer = (reply) => reply } = options;
  const { rootKey = EC, rootHas = "-days 9", issuerHas = "-days 9" } = options;
  const cwd = scratch();
  const openssl = (line) => execFileSync("openssl", line.split(" "), { cwd, stdio: "pipe" }).toString();
  const issue = (name, kind, more) =>
    openssl(`req -x509 -newkey ${kind} -nodes -subj /CN=${name} -keyout ${name}.key -out ${name}.pem ${more}`);
  issue("root", rootKey, rootHas);
  issue("issuer", EC, `-CA root.pem -CAkey root.key -addext basicConstraints=${issuer} ${issuerHas}`);
  const use = "-addext basicConstraints=critical,CA:FALSE -addext extendedKeyUsage=critical,timeStamping";
  issue("tsa", key, `-CA issuer.pem -CAkey issuer.key ${use}`);
  const settings = `[tsa] default_tsa=t [t] serial=serial signer_cert=tsa.pem signer_key=tsa.key certs=issuer.pem
    signer_digest=sha384 default_policy=1.2.3.4.1 digests=sha256 accuracy=secs:2 ess_cert_id_alg=${naming}`;
  writeFileSync(join(cwd, "tsa.cnf"), `${settings.split(/\s+/).join("\n")}\n`);
  const url = await serve(async (request, response) => {
    writeFileSync(join(cwd, "query"), await buffer(request));
    openssl("ts -reply -config tsa.cnf -queryfile query -out reply");
    response.end(answer(readFileSync(join(cwd, "reply"))));
  });
  return { url, root: join(cwd, "root.pem"), cwd, openssl };
}

export async function stamped(options) {
  const home = ownHome().RUNPROOF_HOME;
  const authority = await startAuthority(options);
  const path = await record();
  expect(await runproof(home, "trust", "add", authority.root)).toMatchObject({ status: 0 });
  expect(await runproof(home, "anchor", "--tsa", authority.url, path)).toMatchObject({ status: 0, stderr: "" });
  return { ...authority, home, path, proof: readProof(path) };
}
