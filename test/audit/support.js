import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startRun } from "runproof";
import { signReport } from "../../src/format/ledger-entry.ts";
import { PrivateKey } from "../../src/store/keys.ts";
import { scratch, start } from "../support/cli.js";
import { startLedger } from "../support/ledger.js";
import { ownHome } from "../support/proofs.js";

export const SECRET = "the acquisition of Initech";

/** A real ledger that has enrolled ann and bob, a store that they share, and an auditor who trusts all three. */
export async function company() {
  ownHome();
  const [ann, bob, eve] = [PrivateKey.generate(), PrivateKey.generate(), PrivateKey.generate()];
  const folder = scratch();
  const [trust, store] = [join(folder, "trusted-keys"), join(folder, "store")];
  const people = `${ann.publicKey} ann\n${bob.publicKey} bob\n`;
  writeFileSync(join(folder, "enrolled"), people);
  const ledger = await startLedger({ args: ["--signers", join(folder, "enrolled")] });
  writeFileSync(trust, `${people}ledger ${ledger.key}\n`);
  mkdirSync(store);
  const home = scratch();

  /** Runs a command with that key, under the auditor's trust file. */
  const as = (key, args, env) =>
    start("runproof", [...args, "--trust", trust], {
      cwd: folder,
      env: { RUNPROOF_HOME: home, RUNPROOF_SIGNING_KEY: key.toPem(), ...env },
    }).done;
  const json = async (key, args, env) => {
    const { status, stdout, stderr } = await as(key, [...args, "--json"], env);
    const result = stdout ? JSON.parse(stdout) : {};
    return { status, stderr, ...result, codes: result.findings?.map(({ code }) => code) };
  };
  const begin = (signer, options) =>
    startRun({ signer, agentId: "clerk", ledger: ledger.url, out: `${store}/`, ...options });
  return {
    ...{ ann, bob, eve, folder, trust, store, ledger, as, json, begin },
    audit: (...more) => json(eve, ["ledger", "audit", "--ledger", ledger.url, ...more]),
    explain: (key, runId, ...more) =>
      as(key, ["explain", runId, "--reason", "The disk died", "--ledger", ledger.url, "--in", store, ...more]),
    say: async (key, report) => ledger.add(await signReport({ at: new Date().toISOString(), ...report }, key)),
    async seal(signer, options) {
      const run = await begin(signer, options);
      run.tool("search", () => `news of ${SECRET}`)(SECRET);
      return run.end(`All about ${SECRET}`);
    },
  };
}
