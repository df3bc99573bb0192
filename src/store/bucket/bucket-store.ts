import { createHash } from "node:crypto";
import { createReadStream, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import type { S3Client } from "#aws-sdk";
import { UsageError } from "../../lib/errors.ts";
import { readChunks, sharedLength } from "../../lib/files/read.ts";
import { temporaryBeside, writeAtomically } from "../../lib/files/write.ts";
import { homePaths, makePrivateFolder } from "../folders.ts";
import type { ProofStore, StoredFile } from "../proof-store.ts";
import { partsOf } from "./address.ts";
import { faultAt, faultOf, Outage, statusOf } from "./faults.ts";
import { clientFor, currentRoute, type Route } from "./route.ts";

/** How long a listing answers for `stat`. */
const LISTED_MS = 60_000;
const FIRST_ANSWER_MS = 5000;

type Sdk = typeof import("#aws-sdk");
type Condition = { IfNoneMatch: "*" } | { IfMatch: string };
type Described = { ETag?: string; LastModified?: Date; Size?: number };

/** A server, with what it last said of each object. The stores on it share both. */
class Server {
  readonly listed = new Map<string, Described & { at: number }>();
  readonly route: Promise<Route> | Route;
  #client: S3Client | undefined;

  constructor(route: Route | undefined) {
    this.route = route ?? currentRoute();
  }

  async ask<T>(request: (client: S3Client, sdk: Sdk) => Promise<T>): Promise<T> {
    const route = await this.route;
    try {
      this.#client ??= await clientFor(route);
      return await request(this.#client, await import("#aws-sdk"));
    } catch (error) {
      throw faultOf(error, route.endpoint);
    }
  }
}

const draftFolder = (): string => join(homePaths().state, "drafts");

const servers = new Map<string, Server>();

/** A program may change these while it runs. */
const SETTINGS = [
  "AWS_ENDPOINT_URL_S3",
  "AWS_ENDPOINT_URL",
  "AWS_PROFILE",
  "AWS_ACCESS_KEY_ID",
  "AWS_SECRET_ACCESS_KEY",
];

function serverFor(route: Route | undefined): Server {
  const key = JSON.stringify([route, SETTINGS.map((name) => process.env[name])]);
  return servers.get(key) ?? servers.set(key, new Server(route)).get(key)!;
}

/** It is read once, so that nothing which an agent then writes in a profile leads proofs elsewhere. */
export const routeNow = async (): Promise<Route> => serverFor(undefined).route;

/** `route` stands in for the present settings, and `signal` ends whatever is under way. */
export function bucketStore(address: string, route?: Route, signal?: AbortSignal): ProofStore {
  const location = address.replace(/(?<=[^/:])\/+$/, "");
  const { Bucket, Key: prefix } = partsOf(location);
  const options = { abortSignal: signal };
  let known: Server | undefined;
  const server = (): Server => (known ??= serverFor(route));

  const head = (path: string, abortSignal = signal): Promise<Described | undefined> =>
    server().ask((client, sdk) =>
      client.send(new sdk.HeadObjectCommand(partsOf(path)), { abortSignal }).then(
        ({ ETag, LastModified, ContentLength: Size }) => ({ ETag, LastModified, Size }),
        (error) => (statusOf(error) === 404 ? undefined : Promise.reject(error)),
      ),
    );

  /** False if the condition fails. Object Lock takes no upload without a checksum. */
  async function upload(path: string, file: string, condition: Condition): Promise<boolean> {
    const md5 = createHash("md5");
    for await (const chunk of readChunks(file)) md5.update(chunk);
    const [ContentMD5, ContentLength] = [md5.digest("base64"), statSync(file).size];
    const object = { ...partsOf(path), ...condition, ContentMD5, ContentLength, ContentType: "application/json" };
    const attempt = (): Promise<boolean> =>
      server().ask(async (client, sdk) => {
        const Body = createReadStream(file);
        try {
          await client.send(new sdk.PutObjectCommand({ ...object, Body }), options);
          return true;
        } catch (error) {
          if (statusOf(error) === 412) return false;
          throw error;
        } finally {
          Body.destroy();
        }
      });
    server().listed.delete(path);
    // The SDK repeats no request that has a stream.
    return attempt().catch((error) => (error instanceof Outage ? attempt() : Promise.reject(error)));
  }

  /** A download that breaks off goes on from there, for as long as each try gets further. */
  async function* download(path: string, start: number, end: number): AsyncGenerator<Uint8Array> {
    let IfMatch: string | undefined;
    while (start < end) {
      const from = start;
      const Range = start > 0 || end < Infinity ? `bytes=${start}-${end < Infinity ? end - 1 : ""}` : undefined;
      const { Body, ETag, ContentLength } = await server().ask((client, sdk) =>
        client.send(new sdk.GetObjectCommand({ ...partsOf(path), Range, IfMatch }), options),
      );
      // A proxy may drop the length, and then end its answer early as if that were whole.
      const size = ContentLength === undefined ? (await head(path))?.Size : start + ContentLength;
      [IfMatch, end] = [ETag, Math.min(end, size ?? Infinity)];
      try {
        for await (const chunk of Body as Readable) {
          start += chunk.length;
          yield chunk;
        }
        if (end === Infinity) return;
        if (start === from && start < end) throw new Outage("the server's answer was cut short");
      } catch (error) {
        if (start === from) throw faultOf(error, "the server");
      }
    }
  }

  return {
    location,
    get draftFolder() {
      return draftFolder();
    },
    pathOf: (name) => `${location}/${name}`,

    async *list({ shallow } = {}) {
      const under = { Bucket, Prefix: prefix && `${prefix}/`, Delimiter: shallow ? "/" : undefined };
      let ContinuationToken: string | undefined;
      do {
        const page = await server().ask((client, sdk) =>
          client.send(new sdk.ListObjectsV2Command({ ...under, ContinuationToken }), options),
        );
        ContinuationToken = page.IsTruncated ? page.NextContinuationToken : undefined;
        // Half a listing must not pass for the whole, and nor must a web page that is no listing.
        if (page.IsTruncated === undefined || (page.IsTruncated && !ContinuationToken))
          throw new UsageError("the server gave no whole listing. Check that AWS_ENDPOINT_URL names its S3 API");
        yield (page.Contents ?? []).flatMap(({ Key, ETag, LastModified, Size }) => {
          const path = `s3://${Bucket}/${Key}`;
          server().listed.set(path, { ETag, LastModified, Size, at: Date.now() });
          return path.endsWith("/") ? [] : path;
        });
      } while (ContinuationToken);
    },

    async stat(path) {
      const listed = server().listed.get(path);
      const found = listed && Date.now() - listed.at < LISTED_MS ? listed : await head(path);
      return found && storedFileOf(found);
    },

    async *read(path, { start = 0, end = Infinity } = {}) {
      try {
        yield* download(path, start, end);
      } catch (error) {
        throw faultAt(`cannot read ${path}`, error);
      }
    },

    prepare: () => void makePrivateFolder(draftFolder()),

    async put(path, draft) {
      // Looking first saves an upload, and protects a file on a server that ignores the condition.
      // It also finds out a silent server soon, however long the upload may take.
      const soon = AbortSignal.any([AbortSignal.timeout(FIRST_ANSWER_MS), ...(signal ? [signal] : [])]);
      const found = await head(path, soon).catch((error) =>
        error instanceof Outage ? Promise.reject(error) : undefined,
      );
      if (!found && (await upload(path, draft, { IfNoneMatch: "*" }))) return true;
      // It may be this very file, from a try whose answer was lost.
      const [stored, { size }] = [found ?? (await head(path).catch(() => {})), statSync(draft)];
      return stored?.Size === size && (await sharedLength(download(path, 0, size), readChunks(draft))) === size;
    },

    /** A bucket that keeps versions, as one with Object Lock does, keeps the old bytes too. */
    async replace(path, content) {
      const draft = temporaryBeside(join(makePrivateFolder(draftFolder()), "runproof"));
      try {
        const IfMatch = (await head(path))?.ETag;
        await writeAtomically(draft, content);
        if (!IfMatch || !(await upload(path, draft, { IfMatch }))) throw new UsageError("it changed in the meantime");
      } catch (error) {
        throw faultAt(`cannot write ${path}`, error);
      } finally {
        rmSync(draft, { force: true });
      }
    },
  };
}

function storedFileOf({ ETag, LastModified, Size: size = 0 }: Described): StoredFile {
  const mtimeMs = LastModified?.getTime() ?? 0;
  // A listing has milliseconds, and the answer about one object has not.
  return { size, mtimeMs, stamp: `${ETag} ${size} ${Math.floor(mtimeMs / 1000)}` };
}
