type AuditCode =
  | "LEDGER_UNTRUSTED"
  | "CHECKPOINT"
  | "TILES"
  | "ENTRY"
  | "TIMES"
  | "FORK"
  | "UNSEALED"
  | "TWO_HISTORIES"
  | "PROOF"
  | "NOT_WITNESSED"
  | "HEAD_DIFFERS"
  | "SEAL_DIFFERS"
  | "SEAL_NOT_REPORTED"
  | "PARTIAL"
  | "MISSING"
  | "STATEMENT"
  | "NO_STATEMENTS"
  | "MANIFEST"
  | "BUNDLE_DIFFERS";

export interface AuditFinding {
  code: AuditCode;
  /** What this alone would make the audit's verdict. */
  verdict: "failed" | "unproven";
  message: string;
  runId?: string;
  /** The file that it is about. */
  path?: string;
  /** A folder that holds two checkpoints of one ledger that contradict each other. */
  evidence?: string;
}

export const failure = (code: AuditCode, message: string): AuditFinding => ({ code, verdict: "failed", message });

export const doubt = (code: AuditCode, message: string): AuditFinding => ({ code, verdict: "unproven", message });
