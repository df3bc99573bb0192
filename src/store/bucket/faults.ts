// Says why a bucket failed, in our own words: a server's or a credential program's may quote a key.
import { codeOf, reasonOf, UsageError } from "../../lib/errors.ts";

/** A fault that passes by itself, unlike a refusal, which someone has to mend. */
export class Outage extends UsageError {}

/** The keys lack a right. One that may only write is denied every reading. */
export class Denied extends UsageError {}

/** The same kind of fault, with the path that it is about. */
export function faultAt(what: string, error: unknown): UsageError {
  const Kind = [Outage, Denied].find((kind) => error instanceof kind) ?? UsageError;
  return new Kind(`${what}: ${reasonOf(error)}`, { cause: error });
}

export const statusOf = (error: unknown): number | undefined =>
  (error as { $metadata?: { httpStatusCode?: number } } | null)?.$metadata?.httpStatusCode;

const EXPIRED = "the session token is wrong or has expired. Renew AWS_SESSION_TOKEN, or sign in again";
const OTHER_REGION = "the bucket is in another region. Set AWS_REGION";

const REFUSALS: Record<string, string> = {
  NoSuchBucket: "there is no such bucket. Check its name, or create it",
  NoSuchKey: "no such file",
  InvalidAccessKeyId: "the access key is not known there. Check AWS_ACCESS_KEY_ID, or the profile",
  SignatureDoesNotMatch: "the secret key is wrong. Check AWS_SECRET_ACCESS_KEY, or the profile",
  AccessDenied: "access is denied. docs/guides/stores.md lists the rights that are needed",
  PreconditionFailed: "it changed in the meantime",
  RequestTimeTooSkewed: "this machine's clock is too far from the server's",
  EntityTooLarge: "the server takes no file so large",
  ExpiredToken: EXPIRED,
  InvalidToken: EXPIRED,
  InvalidTokenId: EXPIRED,
  AuthorizationHeaderMalformed: OTHER_REGION,
  PermanentRedirect: OTHER_REGION,
};

export function faultOf(error: unknown, server = "Amazon S3"): UsageError {
  if (error instanceof UsageError) return error;
  const [name, status] = [String((error as Error).name).replace(/\W.*/s, ""), statusOf(error)];
  if (status === undefined) {
    const code = codeOf(error) ?? (/^(Timeout|Abort)Error$/.test(name) ? "no answer in time" : name);
    if (!/CERT|SIGNATURE/.test(code)) return new Outage(`${server} cannot be reached (${code})`);
    return new UsageError(`${server} has a certificate that is not trusted (${code}). See NODE_EXTRA_CA_CERTS`);
  }
  const message = `${server} answered ${status}: ${Object.hasOwn(REFUSALS, name) ? REFUSALS[name] : name.slice(0, 60)}`;
  const isPassing = status >= 500 || status === 429 || /^(RequestTimeout|ConditionalRequestConflict)$/.test(name);
  // The answer to a HEAD has no body to name its fault in.
  const isDenied = status === 403 && (name === "AccessDenied" || !Object.hasOwn(REFUSALS, name));
  return new (isPassing ? Outage : isDenied ? Denied : UsageError)(message);
}
