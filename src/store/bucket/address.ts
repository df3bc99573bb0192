import { UsageError } from "../../lib/errors.ts";

export const isInBucket = (path: string): boolean => path.startsWith("s3://");

/** The bucket and the key in `s3://bucket/key`. */
export function partsOf(address: string): { Bucket: string; Key: string } {
  const [, Bucket, Key = ""] = /^s3:\/\/([\w.-]+)(?:\/(.*))?$/s.exec(address) ?? [];
  // It is not quoted, since it may have been given a password.
  if (!Bucket)
    throw new UsageError("a bucket is named as s3://BUCKET/PREFIX. Its server and keys go in AWS_* settings");
  return { Bucket, Key };
}
