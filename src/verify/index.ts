// `runproof/verify`: the verifiers alone. They read no file and no trust store, so they run in a browser too.

export type { Statement, Waiver } from "../format/statement.ts";
export { RunProofError, UsageError } from "../lib/errors.ts";
export type { Input } from "../lib/json/input.ts";
export type { ProofEvent } from "./event.ts";
export type { Finding } from "./receipts/findings.ts";
export { type ReceiptsResult, type VerifyReceiptsOptions, verifyReceipts } from "./receipts/verify.ts";
export type { AnchorResult, IntactProof, Problem, ProofResult, SignedBy } from "./result.ts";
export { type StatementResult, type VerifyStatementOptions, verifyStatement } from "./statement.ts";
export { parseTrust, type TrustEntry } from "./trust.ts";
export { type VerifyOptions, verifyProof } from "./verify.ts";
