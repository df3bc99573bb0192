// A throw-away MinIO on loopback, and the settings that lead a command to it and to nowhere else.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { createServer, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import s3 from "@aws-sdk/client-s3";
import { AssumeRoleCommand, STSClient } from "@aws-sdk/nested-clients/sts";
import { afterAll, beforeAll, onTestFinished, vi } from "vitest";
import { root } from "./cli.js";
import { describeIf } from "./needs.js";
import { freePort } from "./port.js";

const PROGRAM = join(root, ".cache/minio/bin/minio");
const KEYS = { accessKeyId: "runproof-test-user", secretAccessKey: "Zq7Lw2Xc9Vb4Nm1Kj8Hg5Fd3Sa6Po0Iu" };

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";

class Minio {
  #folder;
  #child;
  #client;
  #buckets = 0;
  /** Its address, and the variables to give a command. */
  url;
  env;

  /** After `stop`, it comes back at the same address, with the same objects. */
  async start() {
    this.#folder ??= mkdtempSync(join(tmpdir(), "runproof-minio-"));
    this.url ??= `http://127.0.0.1:${await freePort()}`;
    const { accessKeyId, secretAccessKey } = KEYS;
    this.env = { AWS_ENDPOINT_URL: this.url, AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey };
    const user = { MINIO_ROOT_USER: accessKeyId, MINIO_ROOT_PASSWORD: secretAccessKey };
    this.#child = spawn(
      PROGRAM,
      ["server", "--quiet", "--address", new URL(this.url).host, join(this.#folder, "data")],
      {
        env: { HOME: this.#folder, MINIO_UPDATE: "off", MINIO_BROWSER: "off", MINIO_CI_CD: "1", ...user },
        stdio: "ignore",
      },
    );
    const settings = { endpoint: this.url, region: "us-east-1", credentials: { ...KEYS }, defaultsMode: "standard" };
    this.#client = new s3.S3Client({ ...settings, forcePathStyle: true });
    await vi.waitFor(() => this.ask("ListBuckets"), { timeout: 60_000, interval: 100 });
  }

  async stop() {
    this.#client.destroy();
    if (this.#child.kill("SIGKILL")) await once(this.#child, "exit");
  }

  async remove() {
    await this.stop();
    rmSync(this.#folder, { recursive: true });
  }

  /** Any request of the S3 API, such as `ask("DeleteObject", objectAt(path))`. */
  ask(name, input = {}) {
    return this.#client.send(new s3[`${name}Command`](input));
  }

  /** The `s3://` address of a new bucket. In a `locked` one, no version can be removed for a day. */
  async bucket({ locked = false } = {}) {
    const Bucket = `proofs-${this.#buckets++}`;
    await this.ask("CreateBucket", { Bucket, ObjectLockEnabledForBucket: locked });
    const lock = { ObjectLockEnabled: "Enabled", Rule: { DefaultRetention: { Mode: "COMPLIANCE", Days: 1 } } };
    if (locked) await this.ask("PutObjectLockConfiguration", { Bucket, ObjectLockConfiguration: lock });
    return `s3://${Bucket}`;
  }

  /** The variables of a passing user, who has only the rights of this policy. */
  async envWith(policy) {
    const client = new STSClient({ endpoint: this.url, region: "us-east-1", credentials: { ...KEYS } });
    const role = { RoleArn: "arn:aws:iam::000000000000:role/any", RoleSessionName: "test" };
    const { Credentials: given } = await client.send(
      new AssumeRoleCommand({ ...role, Policy: JSON.stringify(policy) }),
    );
    const keys = { AWS_ACCESS_KEY_ID: given.AccessKeyId, AWS_SECRET_ACCESS_KEY: given.SecretAccessKey };
    return { ...this.env, ...keys, AWS_SESSION_TOKEN: given.SessionToken };
  }

  put(path, Body) {
    return this.ask("PutObject", { ...objectAt(path), Body });
  }

  async text(path) {
    return (await this.ask("GetObject", objectAt(path))).Body.transformToString();
  }

  /** The first thousand paths under an address. */
  async paths(address) {
    const { Bucket, Key: Prefix } = objectAt(address);
    const { Contents = [] } = await this.ask("ListObjectsV2", { Bucket, Prefix });
    return Contents.map(({ Key }) => `s3://${Bucket}/${Key}`);
  }
}

export function objectAt(path) {
  const [, Bucket, Key] = /^s3:\/\/([^/]+)\/?(.*)$/.exec(path);
  return { Bucket, Key };
}

/**
 * A network between a command and the server. For each request, `fate` may say that it is `ignored`, that its answer
 * is `lost`, or that the answer is `cut` in half.
 */
export async function relayTo(minio, fate = () => undefined) {
  const requests = [];
  const server = createServer((asked, answer) => {
    const { method, url, headers } = asked;
    requests.push({ method, url, headers });
    const chosen = fate(asked);
    if (chosen === "ignored") return;
    const passed = request(minio.url, { method, path: url, headers }, async (reply) => {
      const body = Buffer.concat(await reply.toArray());
      if (chosen === "lost") return answer.destroy();
      answer.writeHead(reply.statusCode, reply.headers);
      if (chosen === "cut")
        answer.write(body.subarray(0, body.length / 2), () => setTimeout(() => answer.destroy(), 200));
      else answer.end(body);
    });
    asked.pipe(passed.on("error", () => answer.destroy()));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { requests, env: { ...minio.env, AWS_ENDPOINT_URL: `http://127.0.0.1:${server.address().port}` } };
}

/** A suite that is given one running server. */
export const describeMinio = (name, suite) =>
  describeIf(existsSync(PROGRAM), "MinIO (.ci/run installs it)", name, () => {
    const minio = new Minio();
    beforeAll(() => minio.start());
    afterAll(() => minio.remove());
    suite(minio);
  });
