// Words that every view of a proof shares.
import type { CheckName, IntactProof } from "./result.ts";

export const CHECK_LABELS: Record<CheckName, { name: string; passed: string; failed: string }> = {
  schema: { name: "Schema", passed: "Schema valid", failed: "Schema invalid" },
  chain: { name: "Hash chain", passed: "Hash chain valid", failed: "Hash chain broken" },
  merkle: { name: "Merkle root", passed: "Merkle root matches", failed: "Merkle root does not match" },
  signature: { name: "Signature", passed: "Signature valid", failed: "Signature invalid" },
};

const GRADES = {
  receipted: "receipted (seen from outside the agent as it happened)",
  logged: "logged (the agent's own record, unchanged since sealing)",
};

export const describeGrade = ({ grade, isolated }: IntactProof): string =>
  `${GRADES[grade]}, ${isolated ? "isolated (the agent ran as another user)" : "not isolated"}`;
