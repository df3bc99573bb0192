// Reading a bucket, on the real MinIO.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fixture, scratch, start } from "../support/cli.js";
import { describeMinio, relayTo } from "../support/minio.js";

describeMinio("a bucket", (minio) => {
  /** A machine with one proof in its own store. */
  async function machine() {
    const HOME = scratch();
    const runproof = (args, env = minio.env) => start("runproof", args, { env: { HOME, ...env }, cwd: HOME }).done;
    const file = (await runproof(["import", fixture("logs/claude-code.jsonl")])).stdout.trim();
    return { HOME, runproof, file, proof: readFileSync(file, "utf8") };
  }

  test("is read by every command that reads a folder, and no further than its prefix", async () => {
    const [{ runproof, proof }, bucket] = await Promise.all([machine(), minio.bucket()]);
    const [store, path] = [`${bucket}/a b+ü`, `${bucket}/a b+ü/2027/one.runproof.json`];
    await minio.put(path, proof);
    await minio.put(`${store}-other/two.runproof.json`, proof.replace("echo fine", "echo fune"));
    const [verified, shown, found, all] = await Promise.all([
      runproof(["verify", store]),
      runproof(["show", path]),
      runproof(["search", "--command", "echo", "--in", `${store}/`]),
      runproof(["verify", bucket]),
    ]);
    expect(verified).toMatchObject({ status: 0, stdout: expect.stringContaining("VERIFIED") });
    expect(shown).toMatchObject({ status: 0, stdout: expect.stringContaining("echo fine") });
    expect(found).toMatchObject({ status: 0, stdout: expect.stringContaining("echo fine") });
    expect(all.status).toBe(1);

    // The index must notice a change that keeps the size.
    await minio.put(path, proof.replace("echo fine", "echo fune"));
    const changed = await runproof(["list", "--in", store]);
    expect(changed.status).toBe(1);
    expect(changed.stdout + changed.stderr).toContain("one.runproof.json");
  });

  test("is listed past its first thousand objects", async () => {
    const [{ runproof, proof }, bucket] = await Promise.all([machine(), minio.bucket()]);
    const names = Array.from({ length: 1001 }, (_, index) => `${bucket}/a-${index}.txt`).values();
    await Promise.all(
      Array.from({ length: 8 }, async () => {
        for (const name of names) await minio.put(name, Buffer.alloc(0));
      }),
    );
    await minio.put(`${bucket}/z.runproof.json`, proof.replace("echo fine", "echo fune"));
    const { status, stdout } = await runproof(["verify", bucket]);
    expect([status, stdout]).toEqual([1, expect.stringContaining("z.runproof.json")]);
  });

  test("a download that breaks off goes on from there", async () => {
    const [{ runproof, proof }, bucket] = await Promise.all([machine(), minio.bucket()]);
    await minio.put(`${bucket}/one.runproof.json`, proof);
    const relay = await relayTo(minio, ({ method, headers }) => method === "GET" && !headers.range && "cut");
    expect(await runproof(["verify", `${bucket}/one.runproof.json`], relay.env)).toMatchObject({ status: 0 });
    expect(relay.requests.filter(({ headers }) => headers["if-match"])).toHaveLength(1);
  });

  test("says what is wrong with the name or the settings, and quotes no secret", async () => {
    const [{ runproof, HOME }, bucket] = await Promise.all([machine(), minio.bucket()]);
    const SECRET = "Wr0ngWr0ngS3cretS3cret";
    const cases = [
      ["s3://no-such-bucket", {}, "there is no such bucket"],
      [`${bucket}/none.runproof.json`, {}, "no such file"],
      [bucket, { AWS_SECRET_ACCESS_KEY: SECRET }, "the secret key is wrong"],
      [bucket, { AWS_ACCESS_KEY_ID: SECRET }, "the access key is not known"],
      [bucket, { AWS_SESSION_TOKEN: SECRET }, "the session token is wrong"],
      [bucket, { AWS_ACCESS_KEY_ID: "", AWS_EC2_METADATA_DISABLED: "true" }, "there are no credentials"],
      [bucket, { AWS_PROFILE: "absent" }, "there is no such profile"],
      [bucket, { AWS_ENDPOINT_URL: minio.url.replace("//", `//me:${SECRET}@`) }, "with no password"],
      [`s3://me:${SECRET}@bucket`, {}, "s3://BUCKET/PREFIX"],
    ];
    for (const [index, { status, stdout, stderr }] of (
      await Promise.all(cases.map(([name, env]) => runproof(["verify", name], { ...minio.env, ...env })))
    ).entries()) {
      expect([status, stdout + stderr]).toEqual([2, expect.stringContaining(cases[index][2])]);
      expect(stdout + stderr).not.toContain(SECRET);
    }
    const other = await runproof(["import", fixture("logs/pi.jsonl"), "--out", "gs://bucket/"]);
    expect([other.status, existsSync(join(HOME, "gs:"))]).toEqual([2, false]);
  });

  test("is found through a profile, and AWS_ENDPOINT_URL_S3 outranks AWS_ENDPOINT_URL", async () => {
    const [{ runproof, HOME, proof }, bucket] = await Promise.all([machine(), minio.bucket()]);
    await minio.put(`${bucket}/one.runproof.json`, proof);
    const { AWS_ACCESS_KEY_ID: id, AWS_SECRET_ACCESS_KEY: secret } = minio.env;
    mkdirSync(join(HOME, ".aws"));
    const config = `[profile team]\nservices = own\n[services own]\ns3 =\n  endpoint_url = ${minio.url}\n`;
    writeFileSync(join(HOME, ".aws/config"), config);
    writeFileSync(join(HOME, ".aws/credentials"), `[team]\naws_access_key_id=${id}\naws_secret_access_key=${secret}\n`);
    const relay = await relayTo(minio);
    const both = { ...relay.env, AWS_ENDPOINT_URL_S3: minio.url };
    expect(await runproof(["verify", bucket], both)).toMatchObject({ status: 0 });
    expect(relay.requests).toEqual([]);
    // The relay is the profile's own server too, should its `services` be passed over.
    writeFileSync(join(HOME, ".aws/config"), config.replace("\n", `\nendpoint_url = ${relay.env.AWS_ENDPOINT_URL}\n`));
    expect(await runproof(["verify", bucket], { AWS_PROFILE: "team" })).toMatchObject({ status: 0 });
    expect(relay.requests).toEqual([]);
  });

  test("takes a redacted copy under a free name only", async () => {
    const [{ runproof, file }, bucket] = await Promise.all([machine(), minio.bucket({ locked: true })]);
    const path = `${bucket}/copy.runproof.json`;
    expect(await runproof(["redact", file, "--all", "--out", path])).toMatchObject({ status: 0 });
    const first = await minio.text(path);
    await runproof(["redact", file, "--outputs", "--out", path]);
    expect(await minio.text(path)).toBe(first);
    expect(await runproof(["verify", "--allow-withheld", path])).toMatchObject({ status: 0 });
  });
});
