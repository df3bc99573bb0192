import type { Input } from "../lib/json/input.ts";
import { type StatementResult, verifyStatement as verifyWithTrust } from "../verify/statement.ts";
import { loadTrust, type VerifyRunProofOptions } from "./verify.ts";

/** Verifies a statement or a waiver, by default with this machine's trust store. A bad one never throws. */
export const verifyStatement = async (
  statement: Input | object,
  { signers, trust }: Pick<VerifyRunProofOptions, "signers" | "trust"> = {},
): Promise<StatementResult> => verifyWithTrust(statement, { signers, trust: await loadTrust(trust) });
