// Words that every view of a proof shares.

import { counted } from "../lib/counted.ts";
import type { CheckName } from "./checks.ts";
import type { AnchorResult, IntactProof } from "./result.ts";
import { describeWithheld } from "./verify.ts";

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

type KeyKeeping = Partial<Pick<IntactProof, "isolated" | "shielded" | "inside" | "maybeInside">>;

/** How the key was kept from the agent, in a word. */
export function keptAs({ isolated, shielded, inside, maybeInside }: KeyKeeping): string {
  if (inside || maybeInside) return inside ? "inside a run" : "maybe inside a run";
  return isolated ? "isolated" : shielded ? "shielded" : "not isolated or shielded";
}

/** Undefined for a proof that has nothing to do with another run's shield. */
export function describeInside({
  inside,
  maybeInside,
}: Pick<IntactProof, "inside" | "maybeInside">): string | undefined {
  if (inside) return `made inside the recorded run ${inside}, whose agent may have made it up`;
  return maybeInside && `written while the recorded run ${maybeInside} could write it, and it is not known who did`;
}

export function describeGrade(proof: IntactProof): string {
  const [{ grade, isolated, shielded }, inside] = [proof, describeInside(proof)];
  if (inside) return `logged (${inside})`;
  const how = isolated ? " (the agent ran as another user)" : shielded ? " (the agent was kept from the key)" : "";
  return `${GRADES[grade]}, ${keptAs(proof)}${how}`;
}

export function describeAnchor(anchor: AnchorResult): string {
  if (!anchor.checked) return `unchecked: ${anchor.kind}`;
  const { existedBy, by, endsLater } = anchor;
  const clock = endsLater ? "; it claims to have ended after that, so a clock is wrong" : "";
  if (anchor.kind === "rfc3161") return `existed by ${existedBy} (authority ${by}, revocation unchecked)${clock}`;
  const { firstHeardAt, lateMs } = anchor;
  const heard = firstHeardAt ? `first heard of at ${firstHeardAt}, reports at most` : "only its seal was reported,";
  return `existed by ${existedBy} (ledger ${by})${clock}; ${heard} ${Math.ceil(lateMs / 1000)} s late`;
}

/** What else a reader should know of an intact proof, under labels. Only those that apply are listed. */
export function notesOn(proof: IntactProof, anchors: readonly AnchorResult[] = []): [label: string, text: string][] {
  const { context, withheld, masked, unsigned } = proof;
  const { continues, left_running: left } = context;
  const notes: [string, string | false][] = [
    ["Agent", context.checks_only === true && "none ran: this proof holds only the recorder's checks"],
    ["Continues", typeof continues === "string" && continues],
    [
      "Left",
      typeof left === "number" && `${counted(left, "process", "processes")} still running, and no longer recorded`,
    ],
    ["Masked", masked > 0 && counted(masked, "secret")],
    ["Withheld", describeWithheld(withheld)],
    ...anchors.map((anchor): [string, string] => ["Anchors", describeAnchor(anchor)]),
    ["Unsigned", unsigned.length > 0 && `${unsigned.join(", ")} (Substr8's dialect)`],
  ];
  return notes.flatMap(([label, text]) => (text ? [[label, text]] : []));
}
