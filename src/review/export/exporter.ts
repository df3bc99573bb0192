import { counted } from "../../lib/counted.ts";
import type { RunView } from "../../model/reader.ts";
import type { Accepted } from "../../verify/accepted.ts";
import { describeWithheld } from "../../verify/verify.ts";
import { describeGrade } from "../../verify/wording.ts";

/** One format. It is made with a spool for whatever it has to hold back until the verdict. */
export interface Exporter {
  view: RunView;
  publish(result: Accepted): AsyncIterable<Uint8Array>;
}

/** What every export says of its proof, as labels and untrusted texts. */
export function factsOf({ verdict, errors, signer, proof }: Accepted): [label: string, text: string][] {
  const { header, commitments, withheld, masked } = proof;
  const reasons = errors.map(({ message }) => message).join("; ");
  const caveat = reasons || (signer.trust === "unchecked" ? "the signer was not checked" : "");
  const facts = {
    Verdict: caveat ? `${verdict} (${caveat})` : verdict,
    "Proof hash": commitments.proof_hash,
    Signer: `${signer.name ? `${signer.name}, ` : ""}${signer.publicKey} (${signer.trust})`,
    Grade: describeGrade(proof),
    Run: `${header.agent_id}${header.project ? ` in ${header.project}` : ""}, ${header.status}, ${header.run_id}`,
    Started: header.started_at,
    Withheld: describeWithheld(withheld),
    Masked: masked > 0 ? counted(masked, "secret") : "",
  };
  return Object.entries(facts).filter(([, text]) => text !== "");
}
