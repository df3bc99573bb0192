// Which server has a bucket, and whose credentials open it, by the usual AWS_* settings.
import type { S3Client } from "#aws-sdk";
import { sha256 } from "#platform";
import { UsageError } from "../../lib/errors.ts";
import { statusOf } from "./faults.ts";

const CONNECT_MS = 3000;
const SILENT_MS = 20_000;

/**
 * The settings as they were when a bucket was named. They hold no secret, and are kept with what waits to be sent:
 * under other settings, the same name could be a stranger's bucket.
 */
export type Route = {
  /** Undefined for Amazon's own. */
  endpoint?: string;
  region: string;
  profile?: string;
  /** The digests of the profiles' `credential_process` commands. An agent could add one, to be run outside its shield. */
  programs: string[];
};

type Profiles = Record<string, Record<string, string | undefined> | undefined>;

const readProfiles = async (): Promise<Profiles> => (await import("#aws-sdk")).parseKnownFiles({ ignoreCache: true });

const programsIn = (profiles: Profiles): string[] =>
  Object.values(profiles).flatMap((one) => (one?.credential_process ? sha256(one.credential_process) : []));

export async function currentRoute(): Promise<Route> {
  const [{ env }, profiles] = [process, await readProfiles()];
  const chosen = profiles[env.AWS_PROFILE || "default"] ?? {};
  // A profile that is missing may be the one that names the server.
  if (env.AWS_PROFILE && !profiles[env.AWS_PROFILE])
    throw new UsageError(`AWS_PROFILE names ${env.AWS_PROFILE}, and there is no such profile`);
  const endpoint =
    env.AWS_ENDPOINT_URL_S3 ||
    env.AWS_ENDPOINT_URL ||
    profiles[`services.${chosen.services}`]?.["s3.endpoint_url"] ||
    chosen.endpoint_url;
  if (endpoint && !(/^https?:\/\/[^@?#]+$/.test(endpoint) && URL.canParse(endpoint)))
    throw new UsageError(
      "AWS_ENDPOINT_URL, or a profile's endpoint_url, must be http(s)://HOST:PORT, with no password",
    );
  return {
    endpoint: endpoint?.replace(/\/+$/, ""),
    region: env.AWS_REGION || env.AWS_DEFAULT_REGION || chosen.region || "us-east-1",
    profile: env.AWS_ACCESS_KEY_ID ? undefined : env.AWS_PROFILE || undefined,
    programs: programsIn(profiles),
  };
}

/** The SDK's own chain is not used, since it ends by probing the metadata address of EC2. */
async function credentialsFor({ profile: named, region, programs }: Route) {
  const [{ env }, sdk] = [process, await import("#aws-sdk")];
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = env;
  if (!named && accessKeyId && secretAccessKey)
    return { accessKeyId, secretAccessKey, sessionToken: env.AWS_SESSION_TOKEN || undefined };

  const [profile, profiles] = [named ?? (env.AWS_PROFILE || "default"), await readProfiles()];
  const clientConfig = { region, defaultsMode: "standard", requestHandler: TIME_LIMITS } as const;
  const from = <T>(source: string, provide: () => Promise<T>): Promise<T> =>
    provide().catch((error) => {
      const remedy = statusOf(error) ? `It was answered ${statusOf(error)}` : "Check it, or sign in again";
      throw new UsageError(`${source} gave no credentials. ${remedy}`);
    });
  if (!named && env.AWS_WEB_IDENTITY_TOKEN_FILE)
    return from("AWS_WEB_IDENTITY_TOKEN_FILE", sdk.fromTokenFile({ clientConfig }));
  if (!named && (env.AWS_CONTAINER_CREDENTIALS_RELATIVE_URI || env.AWS_CONTAINER_CREDENTIALS_FULL_URI))
    return from("the container's credential server", sdk.fromHttp({}));
  if (!profiles[profile])
    throw new UsageError("there are no credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE");
  if (programsIn(profiles).some((program) => !programs.includes(program)))
    throw new UsageError(
      "a profile has a new credential_process, which is not run. If it is yours, name the bucket again",
    );
  return from(`the AWS profile ${profile}`, sdk.fromIni({ profile, clientConfig }));
}

const TIME_LIMITS = { connectionTimeout: CONNECT_MS, socketTimeout: SILENT_MS };

export async function clientFor(route: Route): Promise<S3Client> {
  const { endpoint, region } = route;
  return new (await import("#aws-sdk")).S3Client({
    ...{ endpoint, region, forcePathStyle: endpoint !== undefined, ignoreConfiguredEndpointUrls: true },
    credentials: () => credentialsFor(route),
    followRegionRedirects: true,
    // `auto` would ask the metadata address.
    defaultsMode: "standard",
    // Not every server knows the newer checksums. Each upload has its MD5, and each download is verified as a proof.
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
    requestHandler: TIME_LIMITS,
    logger: { debug() {}, info() {}, warn() {}, error() {} },
  });
}
