// Following delegations from a proof to the proofs of the runs whose results it used.
import { typeEvent } from "../../model/events.ts";
import type { EventListener } from "../../verify/event.ts";
import type { Problem, ProofResult } from "../../verify/result.ts";
import { resultOf } from "../../verify/verify.ts";

/** What a `delegation` event binds. */
export interface Delegated {
  event: number;
  agentId: string;
  runId: string;
  proofHash: string;
  /** The name of the child's file, if the parent read one. */
  file?: string;
}

/** One proof, verified by itself. */
export interface CheckedProof {
  file: string;
  result: ProofResult;
  delegations: Delegated[];
}

export interface DelegationTree {
  /** Absent for a child that was not found. */
  file?: string;
  /** Absent for the root. */
  delegated?: Delegated;
  /** Its verdict is no better than its worst child's. */
  result: ProofResult;
  children: DelegationTree[];
  /** The same proof is shown earlier in the tree, and its children are listed only there. */
  repeated?: true;
}

/** Gives the proofs that could be the wanted child. It may stop looking once it has the child, and that is valid. */
export type ChildSearch = (wanted: Delegated) => Promise<CheckedProof[]>;

export const collectDelegations =
  (into: Delegated[]): EventListener =>
  (raw) => {
    const event = raw.type === "delegation" ? typeEvent(raw) : undefined;
    if (event?.type !== "delegation") return;
    const { seq, agentId, runId, proofHash, file } = event;
    into.push({ event: seq, agentId, runId, proofHash, file });
  };

export const isChild = ({ result }: CheckedProof, wanted: Delegated): boolean =>
  result.proof?.commitments.proof_hash === wanted.proofHash;

/** Whether the file's name is the child's: the one that the parent read, or the one that a store gives its run. */
export const isNamedAs = (file: string, { file: name, runId }: Delegated): boolean =>
  file.split(/[/\\]/).at(-1) === name || (runId.length >= 16 && file.includes(`-${runId.slice(-8)}-`));

const RANK = { verified: 0, unproven: 1, failed: 2 };

export async function followDelegations(root: CheckedProof, candidates: ChildSearch): Promise<DelegationTree> {
  // A proof cannot hold its own hash, so there are no cycles; but one child may have many parents.
  const followed = new Map<CheckedProof, DelegationTree>();

  async function follow(proof: CheckedProof): Promise<DelegationTree> {
    const known = followed.get(proof);
    if (known) return { ...known, children: [], repeated: true };
    const children: DelegationTree[] = [];
    for (const delegated of proof.result.verdict === "failed" ? [] : proof.delegations) {
      children.push({ ...(await findChild(delegated, proof)), delegated });
    }
    const errors = [...proof.result.errors, ...children.flatMap(problemOf)];
    const tree = { file: proof.file, result: resultOf({ ...proof.result, errors }), children };
    followed.set(proof, tree);
    return tree;
  }

  async function findChild(wanted: Delegated, parent: CheckedProof): Promise<DelegationTree> {
    const proofs = (await candidates(wanted)).filter(({ file }) => file !== parent.file && file !== root.file);
    // Copies of one proof may withhold different parts, so the one with the best verdict is used.
    const [child] = proofs
      .filter((proof) => isChild(proof, wanted))
      .sort((a, b) => RANK[a.result.verdict] - RANK[b.result.verdict]);
    if (child) {
      const { run_id, agent_id } = child.result.proof!.header;
      if (run_id === wanted.runId && agent_id === wanted.agentId) return follow(child);
      return refused("failed", "the delegation names another agent or run than this proof does", child.file);
    }
    // Two children may have had the same file name. Finding the other one here does not mean that this one was swapped.
    const isSibling = (proof: CheckedProof): boolean =>
      parent.delegations.some((other) => isChild(proof, other) && isNamedAs(proof.file, other));
    const swapped = proofs.find(
      (proof) =>
        proof.result.proof?.header.run_id === wanted.runId || (isNamedAs(proof.file, wanted) && !isSibling(proof)),
    );
    if (swapped?.result.intact) return refused("failed", "this is not the proof that the parent used", swapped.file);
    // A proof that fails says nothing of its run, so any failing proof here may be the child.
    const altered = swapped ?? proofs.find(({ result }) => !result.intact);
    if (altered) return { file: altered.file, result: altered.result, children: [] };
    return refused("unproven", "its proof was not found");
  }

  return follow(root);
}

function refused(verdict: Problem["verdict"], message: string, file?: string): DelegationTree {
  const checks = { schema: null, chain: null, merkle: null, signature: null };
  const errors: Problem[] = [{ code: verdict === "failed" ? "CHILD_DIFFERS" : "CHILD_MISSING", verdict, message }];
  return { file, result: resultOf({ intact: false, checks, errors }), children: [] };
}

function problemOf({ result: { verdict }, delegated }: DelegationTree): Problem[] {
  if (verdict === "verified") return [];
  const { event, agentId } = delegated!;
  const message = `event ${event}: the delegation to ${agentId.slice(0, 80)} ${verdict === "failed" ? "fails" : "is unproven"}`;
  return [{ code: "CHILD", verdict, message, event }];
}
