import { mkdirSync, readFileSync, watch } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch, start } from "../support/cli.js";
import { ownHome } from "../support/proofs.js";
import { append, claude, intactProof, proofPaths, stepsOf } from "../support/sessions.js";
import { idsOf, kills, PATIENCE_MS, recordsOf, stepsFor } from "./killing.js";
import { scale, seed } from "./scale.js";

const SESSIONS = scale(40, 120);

function machine(random) {
  const [HOME, { RUNPROOF_HOME }] = [scratch(), ownHome()];
  const store = join(RUNPROOF_HOME, "proofs");
  mkdirSync(store, { mode: 0o700 });
  const sessions = new Map(idsOf(SESSIONS, "s").map((name) => [name, []]));
  const known = new Map();
  const importAll = () => start("runproof", ["import", "--all"], { env: { HOME, RUNPROOF_HOME } });

  /** Each session's proofs hold its first steps, once each, and continue one another. Gives the sessions that lack some. */
  async function behind({ stdout, stderr }) {
    const paths = proofPaths(store);
    const printed = [...stdout.matchAll(/(.+)\n/g), ...stderr.matchAll(/sealed .* in (.+)\n/g)].map(([, path]) => path);
    expect([...known.keys(), ...printed].filter((path) => !paths.includes(path))).toEqual([]);
    for (const path of paths) {
      const text = readFileSync(path, "utf8");
      if (known.get(path)?.text !== text) known.set(path, { text, proof: await intactProof(path) });
    }
    const unplaced = new Set([...known.values()].map(({ proof }) => proof));
    const lacking = [...sessions].filter(([name, ids]) => {
      const own = [...unplaced].filter((proof) => stepsOf(proof)[0]?.startsWith(`${name}-`));
      const after = (last) => own.find(({ context }) => context.continues === last?.commitments.proof_hash);
      const steps = [];
      for (let proof = after(); proof; proof = after(proof)) {
        steps.push(...stepsOf(proof));
        unplaced.delete(proof);
      }
      expect(steps, `RUNPROOF_SEED=${seed}`).toEqual(stepsFor(ids).slice(0, steps.length));
      return steps.length < 2 * ids.length;
    });
    expect([...unplaced].map(stepsOf), `RUNPROOF_SEED=${seed}: these continue nothing`).toEqual([]);
    return lacking.map(([name]) => name);
  }

  return {
    behind,
    /** Most sessions gain a few calls, and some many. */
    grow() {
      for (const [name, ids] of sessions) {
        if (ids.length > 0 && random() < 0.3) continue;
        const added = idsOf(random() < 0.05 ? 60 : 2, `${name}-${ids.length}-`);
        ids.push(...added);
        append(claude.log(HOME, name), ...recordsOf(added));
      }
    },
    /** Resolves at the first draft. */
    async begin() {
      const [drafts, child] = [watch(store), importAll()];
      await Promise.race([new Promise((resolve) => drafts.once("change", resolve)), child.done]);
      drafts.close();
      return child;
    },
    async catchUp() {
      const ended = await importAll().done;
      expect([ended.status, await behind(ended)], ended.stderr).toEqual([0, []]);
    },
  };
}

test("after kills, `import --all` puts every event in exactly one proof", { timeout: PATIENCE_MS }, async () => {
  let here;
  await kills("import --all", scale(2, 100), async (kill, random) => {
    here ??= machine(random);
    here.grow();
    const ended = await kill(await here.begin());
    const lacking = await here.behind(ended);
    if (ended.status === 0) expect(lacking).toEqual([]);
    // Otherwise the next import takes up what this one left, and may be killed in that.
    if (random() < 0.25) here = await here.catchUp();
    return lacking.length === 0 ? "all sealed" : ended.stdout ? "some printed" : "none printed";
  });
  await here?.catchUp();
});
