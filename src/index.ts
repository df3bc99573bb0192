export { type EmitOptions, type Emitted, emitReceipts } from "./capture/emit.ts";
export { type ImportOptions, importLog } from "./capture/import/log.ts";
export {
  type DelegateOptions,
  DelegationError,
  type ProgramEvent,
  type Run,
  type RunOptions,
  startRun,
} from "./capture/library/run.ts";
export {
  type AgentRun,
  type RunAgentOptions,
  type RunChecksOptions,
  runAgent,
  runChecks,
} from "./capture/run/run-agent.ts";
export type { Signer } from "./format/signer.ts";
export type { Statement, Waiver } from "./format/statement.ts";
export { RunProofError, UsageError } from "./lib/errors.ts";
export type { Input } from "./lib/json/input.ts";
export { type ExportFormat, exportRunProof } from "./review/export/formats.ts";
export { type RedactOptions, redactRunProof } from "./review/redact/file.ts";
export type { Redaction } from "./review/redact/redactor.ts";
export { openReplay, type Replay, ReplayError, type ReplayOptions } from "./review/replay/replay.ts";
export type { Sealed } from "./seal/seal.ts";
export { type Listing, listProofs } from "./store/listing.ts";
export type { Skipped } from "./store/proof-store.ts";
export { type VerifyRunProofOptions, verifyRunProof } from "./store/verify.ts";
export { type VerifyReceiptsFileOptions, verifyReceiptsFile } from "./store/verify-receipts.ts";
export { verifyStatement } from "./store/verify-statement.ts";
export type { ProofEvent } from "./verify/event.ts";
export type { Finding } from "./verify/receipts/findings.ts";
export { type ReceiptsResult, type VerifyReceiptsOptions, verifyReceipts } from "./verify/receipts/verify.ts";
export type { AnchorResult, IntactProof, Problem, ProofResult, SignedBy } from "./verify/result.ts";
export type { StatementResult } from "./verify/statement.ts";
