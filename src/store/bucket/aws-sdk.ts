// What is used of the AWS SDK. It is built into one file, `#aws-sdk`, which is loaded only once a bucket is named.
export {
  GetObjectCommand,
  HeadObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  S3Client,
} from "@aws-sdk/client-s3";
export { fromHttp } from "@aws-sdk/credential-provider-http";
export { fromIni } from "@aws-sdk/credential-provider-ini";
export { fromTokenFile } from "@aws-sdk/credential-provider-web-identity";
export { parseKnownFiles } from "@smithy/core/config";
