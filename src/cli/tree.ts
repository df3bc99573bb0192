// `verify --tree`: finds a proof's children in a folder, and prints what it found.

import { resolve } from "node:path";
import { SCHEMA_VERSION } from "../format/schema.ts";
import { reasonOf, UsageError } from "../lib/errors.ts";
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
import type { ProofStore } from "../store/proof-store.ts";
import { pathsIn, storeAt, textBefore } from "../store/store.ts";
import { write } from "./terminal.ts";
import { colours, VERDICT_COLOURS } from "./verdict.ts";
import { type VerifyFlags, verifyFile } from "./verifying.ts";

const PEEK_BYTES = 4096;

/** Each proof in the folder is verified at most once, the likeliest first. */
export function candidatesIn(folder: string, flags: VerifyFlags): ChildSearch {
  const verified = new Map<string, CheckedProof>();
  // `--run-id` and `--log` are about the root, not its children.
  const childFlags = { ...flags, runId: undefined, log: undefined };
  let files: string[] | undefined;

  async function verify(file: string): Promise<CheckedProof> {
    const delegations: Delegated[] = [];
    const result = await verifyFile(file, childFlags, collectDelegations(delegations));
    return { file, result, delegations };
  }

  return async (wanted) => {
    files ??= await proofFilesIn(folder);
    for (const file of [...files.filter((one) => isNamedAs(one, wanted)), ...files]) {
      const proof = verified.get(file) ?? (await verify(file));
      verified.set(file, proof);
      if (isChild(proof, wanted) && proof.result.valid) return [proof];
    }
    return [...verified.values()];
  };
}

/** A child may have any name that ends in `.json`. */
async function proofFilesIn(folder: string): Promise<string[]> {
  const store = storeAt(folder);
  const proofs: string[] = [];
  try {
    for (const path of await pathsIn(store)) if (await looksLikeProof(store, path)) proofs.push(resolve(path));
    return proofs;
  } catch (error) {
    throw new UsageError(`cannot read the proofs in ${folder}: ${reasonOf((error as Error).cause ?? error)}`);
  }
}

/** Other JSON files may share the folder. In any layout, `schema_version` is near one end of a proof. */
async function looksLikeProof(store: ProofStore, path: string): Promise<boolean> {
  const found = path.endsWith(".json") && (await store.stat(path));
  if (!found) return false;
  const namesTheSchema = async (end: number): Promise<boolean> =>
    (await textBefore(store, path, end, PEEK_BYTES)).includes(`"${SCHEMA_VERSION}"`);
  return path.endsWith("runproof.json") || (await namesTheSchema(PEEK_BYTES)) || namesTheSchema(found.size);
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
