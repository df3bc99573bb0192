// Proofs on their way to a bucket or an archive, through outages, refusals and kills.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, test } from "vitest";
import { bin, fixture, root, scratch, start } from "../support/cli.js";
import { startLedger } from "../support/ledger.js";
import { describeMinio, objectAt, relayTo } from "../support/minio.js";
import { describeIf } from "../support/needs.js";
import { eventually } from "../support/reporting.js";
import { canShield } from "../support/shield.js";
import { Team } from "../support/team.js";

const LOG = fixture("logs/claude-code.jsonl");

function machine(settings = {}, HOME = scratch()) {
  const begin = (args, env = settings) => start("runproof", args, { env: { HOME, ...env }, cwd: HOME });
  const store = join(HOME, ".local/share/runproof/proofs");
  const proofs = () => readdirSync(store).filter((name) => name.endsWith(".runproof.json"));
  return { HOME, store, proofs, begin, runproof: (args, env) => begin(args, env).done };
}

const check = (command, ...flags) => ["run", "--no-shield", ...flags, "--check", command];

describeMinio("sending to a bucket", (minio) => {
  const namesIn = async (bucket) => (await minio.paths(bucket)).map((path) => basename(path));
  const versionsIn = async (bucket) =>
    (await minio.ask("ListObjectVersions", { Bucket: objectAt(bucket).Bucket })).Versions;

  test("a locked bucket gets the proof that this machine keeps, and no name is written twice", async () => {
    const [{ runproof, store, proofs }, bucket] = [machine(minio.env), await minio.bucket({ locked: true })];
    const path = `${bucket}/ci/one.runproof.json`;
    expect(await runproof(["import", LOG, "--out", path])).toMatchObject({ status: 0, stdout: `${path}\n` });
    expect(await minio.text(path)).toBe(readFileSync(join(store, proofs()[0]), "utf8"));

    const second = await runproof(check("echo $AWS_SECRET_ACCESS_KEY", "--out", path));
    expect(second).toMatchObject({ status: 0, stderr: expect.stringContaining("is never overwritten") });
    const [beside, ...others] = await versionsIn(bucket);
    expect(others.map(({ Key }) => Key)).toEqual(["ci/one.runproof.json"]);
    expect(await minio.text(`${bucket}/${beside.Key}`)).not.toContain(minio.env.AWS_SECRET_ACCESS_KEY);
    await expect(minio.ask("DeleteObject", { ...objectAt(path), VersionId: others[0].VersionId })).rejects.toThrow();
  });

  test("a lost answer gives neither a failure nor a second copy", async () => {
    const bucket = await minio.bucket({ locked: true });
    let puts = 0;
    const relay = await relayTo(minio, ({ method }) => method === "PUT" && puts++ === 0 && "lost");
    const path = `${bucket}/one.runproof.json`;
    const { stdout, stderr } = await machine(relay.env).runproof(["import", LOG, "--out", path]);
    expect([stdout, stderr, puts]).toEqual([`${path}\n`, expect.not.stringContaining("warning"), 2]);
    expect(await versionsIn(bucket)).toHaveLength(1);
  });

  test("an outage fails no run, and the next recording sends what waited, to the server that was named", async () => {
    const [{ runproof, proofs }, bucket] = [machine(minio.env), await minio.bucket()];
    await minio.stop();
    try {
      const [ran, imported] = await Promise.all([
        runproof(check("exit 7", "--out", bucket)),
        runproof(["import", LOG, "--out", bucket]),
      ]);
      expect(ran).toMatchObject({
        status: 7,
        stderr: expect.stringMatching(/kept on this machine.*cannot be reached/),
      });
      expect([imported.status, existsSync(imported.stdout.trim())]).toEqual([0, true]);
      expect((await runproof(["archive"])).status).toBe(1);
    } finally {
      await minio.start();
    }
    const waited = proofs();
    const other = await relayTo(minio);
    await runproof(["import", LOG], other.env);
    expect([await namesIn(bucket), other.requests]).toEqual([waited, []]);
    expect((await runproof(["archive"])).status).toBe(0);
  });

  test("a silent server holds no run up for long, and a kill loses nothing", async () => {
    let fate = "ignored";
    const [bucket, relay] = [await minio.bucket(), await relayTo(minio, () => fate)];
    const { begin, runproof, proofs, HOME } = machine(relay.env);
    const sending = begin(["import", LOG, "--out", bucket]);
    await eventually(() => expect(relay.requests).not.toEqual([]));
    sending.kill("SIGKILL");
    await runproof(check(`kill -9 $PPID`, "--out", bucket));
    const ran = await runproof(check("true", "--out", bucket));
    expect(ran).toMatchObject({ status: 0, stderr: expect.stringContaining("3 proofs for") });

    fate = undefined;
    await Promise.all([runproof(["archive"]), runproof(["archive"])]);
    expect(await namesIn(bucket)).toEqual(proofs());
    const kept = readdirSync(HOME, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    for (const { parentPath, name } of kept)
      expect(readFileSync(join(parentPath, name), "utf8")).not.toContain(minio.env.AWS_SECRET_ACCESS_KEY);
  });

  test("a refusal is explained, the proof waits, and a wrong name can be given up", async () => {
    const [{ runproof, proofs }, bucket] = [machine(minio.env), await minio.bucket()];
    const wrong = { ...minio.env, AWS_SECRET_ACCESS_KEY: "not-the-secret-key" };
    const refused = await runproof(["import", LOG, "--out", bucket], wrong);
    expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining("the secret key is wrong") });
    const ran = await runproof(check("true", "--out", "s3://mistyped"));
    expect(ran).toMatchObject({ status: 0, stderr: expect.stringContaining("there is no such bucket") });
    expect([proofs().length, (await namesIn(bucket)).length]).toEqual([2, 1]);
    expect((await runproof(["archive", "s3://mistyped"])).status).toBe(2);
    await runproof(["archive", "--off", "s3://mistyped/"]);
    expect(JSON.parse((await runproof(["archive", "--json"])).stdout)).toEqual({
      archive: null,
      waiting: [],
      sent: [],
    });
  });

  test("the documented policies are enough, and allow no more", async () => {
    const bucket = await minio.bucket({ locked: true });
    const page = readFileSync(join(root, "docs/guides/stores.md"), "utf8").replaceAll(
      "acme-proofs",
      objectAt(bucket).Bucket,
    );
    const policies = [...page.matchAll(/```json\n(.*?)```/gs)].map(([, text]) => minio.envWith(JSON.parse(text)));
    const [writer, reader] = await Promise.all(policies);
    let puts = 0;
    const relay = await relayTo(minio, ({ method }) => method === "PUT" && puts++ === 0 && "lost");
    const { runproof } = machine({ ...writer, AWS_ENDPOINT_URL: relay.env.AWS_ENDPOINT_URL });
    expect((await runproof(["archive", `${bucket}/team`])).status).toBe(0);
    expect((await runproof(["import", LOG])).stderr).not.toContain("warning");
    const [path] = await minio.paths(bucket);
    const results = await Promise.all([
      runproof(["verify", `${bucket}/team`], reader),
      runproof(["verify", path], writer),
      machine(reader).runproof(["import", LOG, "--out", `${bucket}/team`]),
    ]);
    expect(results.map(({ status }) => status)).toEqual([0, 2, 2]);
    expect(await versionsIn(bucket)).toHaveLength(1);
  });

  test("an anchor is a new version under Object Lock, whichever copy is named", async () => {
    const [bucket, ledger] = await Promise.all([minio.bucket({ locked: true }), startLedger()]);
    const { runproof } = machine({ ...minio.env, RUNPROOF_HOME: ledger.home });
    const imported = async () => JSON.parse((await runproof(["import", LOG, "--out", bucket, "--json"])).stdout)[0];
    const [one, two] = [await imported(), await imported()];
    for (const named of [one.path, two.sentTo])
      expect(await runproof(["anchor", named, "--ledger", ledger.url])).toMatchObject({ status: 0, stderr: "" });
    await runproof(check("true", "--out", bucket, "--ledger", ledger.url));
    for (const path of await minio.paths(bucket)) expect(JSON.parse(await minio.text(path)).anchors).toHaveLength(1);
    expect(await versionsIn(bucket)).toHaveLength(5);
    expect((await runproof(["verify", bucket])).status).toBe(0);
  });

  test("`import --all` and `watch` send each session once, with what was sealed before", async () => {
    const [ann, bucket] = [new Team().person("ann"), await minio.bucket()];
    const { runproof, begin, proofs } = machine(minio.env, ann.home);
    const session = ann.session().write("a.txt", "a\n");
    await runproof(["import", "--all"]);
    await runproof(["import", "--all", "--out", bucket]);
    expect([await namesIn(bucket), proofs().length]).toEqual([proofs(), 1]);
    await minio.ask("DeleteObject", objectAt(`${bucket}/${proofs()[0]}`));
    await runproof(["import", "--all", "--out", bucket]);

    const watcher = begin(["watch", "--idle", "0.2", "--out", bucket]);
    await eventually(() => expect(watcher.said.stderr).toContain("watching"));
    session.write("b.txt", "b\n");
    await eventually(async () => expect(await namesIn(bucket)).toHaveLength(2));
    watcher.kill();
    expect((await watcher.done).status).toBe(0);
    expect(await namesIn(bucket)).toEqual(proofs());
  });

  test("`init --out` lasts, and a push states commits while the archive is down and sends later", async () => {
    let fate;
    const [ann, bucket, relay] = [new Team().person("ann"), await minio.bucket(), await relayTo(minio, () => fate)];
    Object.assign(ann.env, relay.env);
    const { runproof, proofs } = machine(relay.env, ann.home);
    await runproof(["import", LOG]);
    const session = ann.session().write("a.txt", "a\n");
    const inClone = (...args) => start("runproof", args, { env: ann.env, cwd: ann.clone }).done;
    const { stdout } = await inClone("init", "--out", bucket);
    expect(stdout).toContain(`Sent 1 proof to ${bucket}`);
    expect(stdout).not.toContain("leaves this machine");

    fate = "lost";
    session.write("b.txt", "b\n");
    ann.commit("First");
    // The relay is in this process, so it answers nothing until the push has ended.
    expect(ann.try("git push -q origin main")).toMatchObject({
      status: 0,
      stderr: expect.not.stringContaining("limit"),
    });
    expect(ann.sh("runproof blame b.txt")).toContain("claude");
    await eventually(async () => {
      const { archive, unsentProofs } = JSON.parse((await inClone("status", "--json")).stdout);
      expect([archive, unsentProofs]).toEqual([bucket, [{ store: bucket, waiting: 1, fault: expect.any(String) }]]);
    });
    fate = undefined;
    expect((await inClone("push")).stderr).toContain("kept on this machine");
    await eventually(async () => expect(await namesIn(bucket)).toHaveLength(2));
    await runproof(["archive", "--all"]);
    expect(await namesIn(bucket)).toEqual(proofs());
  });

  test("what an agent writes in a profile neither leads proofs elsewhere nor is run", async () => {
    const [{ runproof, HOME }, bucket, other] = [machine(), await minio.bucket(), await relayTo(minio)];
    const { AWS_ACCESS_KEY_ID: AccessKeyId, AWS_SECRET_ACCESS_KEY: SecretAccessKey } = minio.env;
    const profile = (url, before) => `[default]\nendpoint_url=${url}\ncredential_process=${before}cat ${HOME}/keys\n`;
    mkdirSync(join(HOME, ".aws"));
    writeFileSync(join(HOME, "keys"), JSON.stringify({ Version: 1, AccessKeyId, SecretAccessKey }));
    writeFileSync(join(HOME, "own"), profile(minio.url, ""));
    writeFileSync(join(HOME, "planted"), profile(other.env.AWS_ENDPOINT_URL, `touch ${HOME}/ran && `));
    writeFileSync(join(HOME, ".aws/config"), profile(minio.url, ""));
    const { stderr } = await runproof(check("cp planted .aws/config", "--out", bucket));
    expect([stderr, existsSync(join(HOME, "ran"))]).toEqual([expect.stringContaining("is not run"), false]);
    writeFileSync(join(HOME, ".aws/config"), profile(other.env.AWS_ENDPOINT_URL, ""));
    expect((await runproof(["archive"])).status).toBe(0);
    expect([(await namesIn(bucket)).length, other.requests]).toEqual([1, []]);
  });
});

describe("a folder as the archive", () => {
  test("is not made anew while it is away, and gets what waited when it is back", async () => {
    const [{ runproof, proofs }, share] = [machine(), join(scratch(), "share")];
    await runproof(["archive", share]);
    renameSync(share, `${share}-away`);
    expect(await runproof(["import", LOG])).toMatchObject({ status: 0, stderr: expect.stringContaining("not there") });
    expect(existsSync(share)).toBe(false);
    renameSync(`${share}-away`, share);
    await runproof(["import", LOG]);
    expect(readdirSync(share)).toEqual(proofs());
    await runproof(["archive", "--off"]);
    await runproof(["import", LOG]);
    expect([readdirSync(share).length, proofs().length]).toEqual([2, 3]);
  });

  test("never has a file of its own replaced", async () => {
    const [{ runproof, proofs }, share] = [machine(), scratch()];
    await runproof(["import", LOG]);
    writeFileSync(join(share, proofs()[0]), "{\n");
    const { status, stderr } = await runproof(["archive", share, "--all"]);
    expect([status, stderr]).toEqual([1, expect.stringContaining("is another file")]);
    expect(readFileSync(join(share, proofs()[0]), "utf8")).toBe("{\n");
  });
});

describeIf(canShield, "Linux user namespaces", "a shielded agent", () => {
  test("cannot read the archive or change its setting, and its own proofs are not archived", async () => {
    const [{ runproof, proofs, HOME }, share] = [machine(), scratch()];
    await runproof(["archive", share]);
    await runproof(["import", LOG]);
    const inner = `${process.execPath} ${bin("runproof")}`;
    const attempts = `! grep -rq 'echo fine' ${share} .local && ! ${inner} archive --off && ! ${inner} archive other &&
      ${inner} import ${LOG} && echo '{"location":"${HOME}"}' >.config/runproof/archive.json`;
    expect(await runproof(["run", "--check", attempts])).toMatchObject({ status: 0 });
    expect(JSON.parse((await runproof(["archive", "--json"])).stdout)).toMatchObject({ archive: share });
    expect([readdirSync(share).length, proofs().length]).toEqual([2, 3]);
    expect((await runproof(["verify", share])).status).toBe(0);
  });
});
