export { RunProofError, UsageError } from "./errors.ts";
export { type VerifyRunProofOptions, verifyRunProof } from "./home/verify.ts";
export type { Input } from "./json/input.ts";
export type { IntactProof, Problem, ProofEvent, ProofResult, Signer } from "./proof/result.ts";
export { type EmitOptions, type Emitted, emitReceipts } from "./receipts/emit.ts";
export type { Finding } from "./receipts/findings.ts";
export { type ReceiptsResult, type VerifyReceiptsOptions, verifyReceipts } from "./receipts/verify.ts";
export { type VerifyReceiptsFileOptions, verifyReceiptsFile } from "./receipts/verify-file.ts";
