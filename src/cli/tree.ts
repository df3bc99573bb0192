// `verify --tree`: finds a proof's children in a folder, and prints what it found.

import { printable } from "../lib/printable.ts";
import { joined } from "../model/text.ts";
import {
  type CheckedProof,
  type ChildSearch,
  collectDelegations,
  type Delegated,
  type DelegationTree,
  isChild,
  isNamedAs,
} from "../review/delegation/tree.ts";
import { cannotRead, listProofs, unreadableIn } from "../store/listing.ts";
import { recordedIn, storeAt, wholePath } from "../store/store.ts";
import { noteSkipped } from "./folders.ts";
import { warn, write } from "./terminal.ts";
import { colours, VERDICT_COLOURS } from "./verdict.ts";
import { type VerifyFlags, verifyFile } from "./verifying.ts";

/** Each proof in the folder is verified at most once, the likeliest first. */
export function candidatesIn(folder: string, flags: VerifyFlags): ChildSearch {
  const verified = new Map<string, CheckedProof>();
  // `--run-id` and `--log` are about the root, not its children.
  const childFlags = { ...flags, runId: undefined, log: undefined };

  async function verify(file: string): Promise<CheckedProof> {
    const delegations: Delegated[] = [];
    const result = await verifyFile(file, childFlags, collectDelegations(delegations));
    return { file, result, delegations };
  }

  return async (wanted) => {
    // A child is as a rule beside its parent, which saves a walk of all that is under the folder.
    for (const list of [beside, under]) {
      const files = (await list(folder)).map(wholePath);
      for (const file of [...files.filter((one) => isNamedAs(one, wanted)), ...files]) {
        const proof = verified.get(file) ?? (await verify(file));
        verified.set(file, proof);
        if (isChild(proof, wanted) && proof.result.valid) return [proof];
      }
    }
    return [...verified.values()];
  };
}

const beside = (folder: string): Promise<string[]> => recordedIn(storeAt(folder));

const walked = new Map<string, string[]>();

/** What cannot be read makes no tree pass: a child that is not found is missing. */
async function under(folder: string): Promise<string[]> {
  if (!walked.has(folder)) {
    const { proofs, skipped } = await listProofs(folder);
    noteSkipped(skipped);
    for (const unreadable of unreadableIn(skipped)) warn(cannotRead(unreadable).message);
    walked.set(folder, proofs);
  }
  return walked.get(folder)!;
}

const MARKS = { verified: "✓", unproven: "?", failed: "✗" };

export function printTree(tree: DelegationTree, lead = "", margin = ""): void {
  const { file, delegated, result, children, repeated } = tree;
  const { verdict, errors, signer } = result;
  const agent = delegated?.agentId ?? result.proof?.header.agent_id ?? "";
  const signed = signer && `signed by ${signer.name ?? signer.fingerprint}`;
  const details = joined(
    ", ",
    result.proof?.header.status,
    signed,
    file?.split(/[/\\]/).at(-1),
    repeated && "as above",
  );
  write(
    `${lead}${VERDICT_COLOURS[verdict](`${MARKS[verdict]} ${verdict}`)}  ${printable(agent)}  ${colours.dim(printable(details))}\n`,
  );
  const own = delegated ? errors.find(({ code }) => code !== "CHILD") : undefined;
  if (own) write(`${margin}${children.length > 0 ? "│" : " "} ${printable(own.message)}\n`);
  for (const [index, child] of children.entries()) {
    const last = index === children.length - 1;
    printTree(child, margin + (last ? "└─ " : "├─ "), margin + (last ? "   " : "│  "));
  }
}
