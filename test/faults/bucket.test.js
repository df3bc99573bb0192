// Sending to the real MinIO and reading from it, through kills and a bad network.
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { scratch, start } from "../support/cli.js";
import { seeded } from "../support/edits.js";
import { describeMinio, objectAt } from "../support/minio.js";
import { ownHome, proofOf } from "../support/proofs.js";
import { append, claude, proofPaths } from "../support/sessions.js";
import { idsOf, kills, PATIENCE_MS, recordsOf, storedIn } from "./killing.js";
import { atRate, badNetwork } from "./network.js";
import { scale, seed } from "./scale.js";

const settings = { timeout: PATIENCE_MS };
const tell = scale(() => {}, console.log);

/** Plays several rounds at a time, so that their waits overlap. Each has a seed of its own. */
async function inLanes(count, round) {
  const numbers = Array(count).keys();
  async function lane() {
    for (const number of numbers) await round(number, seeded(seed * 100_003 + number));
  }
  await Promise.all(Array.from({ length: 4 }, lane));
}

/** The first request that is aimed at meets this fate, and `otherwise` decides for the rest. */
function firstOf(isAimedAt, fate, otherwise) {
  let hasStruck = false;
  return (asked) => {
    if (hasStruck || !isAimedAt(asked)) return otherwise(asked);
    hasStruck = true;
    return fate;
  };
}

describeMinio("a bucket", (minio) => {
  /** A machine behind a bad network, and its bucket, which keeps every version. */
  async function sender(random, met) {
    const [HOME, home] = [scratch(), scratch()];
    const [bucket, network] = await Promise.all([minio.bucket({ locked: true }), badNetwork(minio, random, met)]);
    const runproof = (...args) => start("runproof", args, { env: { HOME, RUNPROOF_HOME: home, ...network.env } });
    const local = () =>
      new Map(proofPaths(join(home, "proofs")).map((path) => [basename(path), readFileSync(path, "utf8")]));
    let [sessions, kept] = [0, new Map()];

    /** The names in the bucket, each of which has one version, with the bytes of this machine's proof. */
    async function arrived() {
      await network.idle();
      const [before, now] = [kept, local()];
      expect([...before.keys()].filter((name) => before.get(name) !== now.get(name))).toEqual([]);
      kept = now;
      const { Versions = [] } = await minio.ask("ListObjectVersions", { Bucket: objectAt(bucket).Bucket });
      const names = Versions.map(({ Key }) => Key);
      expect(names).toEqual([...new Set(names)]);
      for (const name of names) expect(await minio.text(`${bucket}/${name}`), name).toBe(now.get(name));
      return names;
    }

    return {
      network,
      /** Starts to seal and send a few new sessions. */
      send() {
        const logs = idsOf(3).map(() => {
          const name = `s${sessions++}`;
          return append(claude.log(HOME, name), ...recordsOf(idsOf(1 + Math.floor(random() * 60), `${name}-`)));
        });
        return runproof("import", ...(random() < 0.5 ? logs : ["--all"]), "--out", bucket);
      },
      /** What a sender printed as sealed is on this machine, and what it printed as sent is in the bucket. */
      async check({ stdout, stderr }) {
        const names = await arrived();
        const printed = (pattern) => [...(stdout + stderr).matchAll(pattern)].map(([, path]) => basename(path));
        expect([...kept.keys()]).toEqual(expect.arrayContaining(printed(/sealed .* in (.*)\n/g)));
        expect(names).toEqual(expect.arrayContaining(printed(/(s3:\S*\.json)\n/g)));
        return names.length === kept.size ? "all sent" : "some waiting";
      },
      /** On a sound network, one `archive` sends all the rest. Gives the number of proofs. */
      async mend() {
        network.fateOf = () => {};
        const { stderr } = await runproof("archive").done;
        expect((await arrived()).sort(), stderr).toEqual([...kept.keys()].sort());
        return (await storedIn(home)).length;
      },
    };
  }

  test("has each proof once and whole after its senders were killed", settings, async () => {
    ownHome();
    let [machine, proofs] = [undefined, 0];
    await kills("the sender", scale(2, 100), async (kill, random) => {
      machine ??= await sender(seeded(Math.floor(random() * 2 ** 31)));
      machine.network.fateOf = atRate(random() < 0.5 ? 0.2 : 0, seeded(Math.floor(random() * 2 ** 31)));
      const child = machine.send();
      await Promise.race([new Promise((onRequest) => Object.assign(machine.network, { onRequest })), child.done]);
      const state = await machine.check(await kill(child));
      // Otherwise the next sender finds proofs waiting, and may be killed over those.
      if (random() < 0.25) [proofs, machine] = [proofs + (await machine.mend()), undefined];
      return state;
    });
    expect(proofs + ((await machine?.mend()) ?? 0)).toBeGreaterThan(0);
  });

  test("has each proof once and whole after requests and answers were cut, stalled or lost", settings, async () => {
    ownHome();
    const [count, met] = [scale(1, 24), {}];
    await inLanes(count, async (number, random) => {
      const machine = await sender(random, met);
      const stall = { 1: "request stalled", 2: "answer stalled" }[number];
      const isPut = ({ method }) => method === "PUT";
      machine.network.fateOf = firstOf(isPut, stall ?? "answer lost", atRate(0.4, random));
      const ended = await machine.send().done;
      expect(ended.status, `RUNPROOF_SEED=${seed}, round ${number}: ${ended.stderr}`).toBe(0);
      await machine.check(ended);
      expect(await machine.mend()).toBe(3);
    });
    expect(met).not.toEqual({});
    tell(`${count} senders, seed ${seed}:`, met);
  });

  test("is never passed by a reader that got only a part of a listing or a proof", settings, async () => {
    const [env, count, met, outcomes] = [ownHome(), scale(6, 90), {}, {}];
    const proofs = [];
    for (const id of idsOf(5)) proofs.push((await proofOf(() => id.repeat(4000))).text);
    // The last is known for a proof only by its content.
    const names = [...idsOf(4).map((id) => `${id}.runproof.json`), "renamed.json"];
    /** A bucket's address, with the proof at this index changed. A large one is listed in two pages. */
    async function bucketWith(changed, { large } = {}) {
      const bucket = await minio.bucket();
      for (const [index, text] of proofs.entries())
        await minio.put(`${bucket}/${names[index]}`, index === changed ? text.replace("tester", "taster") : text);
      await inLanes(large ? 1000 : 0, (number) => minio.put(`${bucket}/c1-${number}.txt`, Buffer.alloc(0)));
      return { bucket, changed };
    }
    const buckets = await Promise.all([bucketWith(), bucketWith(3, { large: scale(false, true) }), bucketWith(4)]);

    await inLanes(count, async (number, random) => {
      const { bucket, changed } = buckets[number % buckets.length];
      const network = await badNetwork(minio, random, met);
      // Left to chance, few cuts would fall where they could hide the changed proof.
      const aim = Math.floor(number / buckets.length) % 2 ? names[changed ?? 4] : "list-type";
      const cut = { 3: "answer stalled" }[number] ?? (random() < 0.5 ? "answer cut" : "answer cut unseen");
      network.fateOf = firstOf(({ url }) => url.includes(aim), cut, atRate(random() < 0.5 ? 0.3 : 0, random));
      const command = random() < 0.5 ? ["verify"] : ["list", "--all"];
      const reader = start("runproof", [...command, "--json", bucket], { env: { ...env, ...network.env } });
      const { status, stdout, stderr } = await reader.done;
      const where = `RUNPROOF_SEED=${seed}, round ${number}: ${stderr}`;
      expect(changed === undefined ? [0, 2] : [1, 2], where).toContain(status);
      expect(stderr, where).not.toMatch(/^\s+at /m);
      const passed = JSON.parse(stdout || "[]").filter(({ verdict }) => verdict === "verified");
      const passedNames = passed.map(({ file }) => basename(file)).sort();
      expect(passedNames, where).not.toContain(names[changed]);
      if (status === 0) expect(passedNames, where).toEqual(names);
      const outcome = `${changed === undefined ? "sound" : "changed"}, exit ${status}`;
      outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
    });
    expect(met).not.toEqual({});
    tell(`${count} readers, seed ${seed}:`, outcomes, met);
  });
});
