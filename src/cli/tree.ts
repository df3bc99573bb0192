// `verify --tree`: finds a proof's children in a folder, and prints what it found.
import { closeSync, fstatSync, openSync, readdirSync, readSync, statSync } from "node:fs";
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
    files ??= proofFilesIn(folder);
    for (const file of [...files.filter((one) => isNamedAs(one, wanted)), ...files]) {
      const proof = verified.get(file) ?? (await verify(file));
      verified.set(file, proof);
      if (isChild(proof, wanted) && proof.result.valid) return [proof];
    }
    return [...verified.values()];
  };
}

function proofFilesIn(folder: string): string[] {
  try {
    // A link may lead nowhere, and opening a pipe would wait for ever.
    const paths = readdirSync(folder)
      .map((name) => resolve(folder, name))
      .filter((path) => path.endsWith(".json") && statSync(path, { throwIfNoEntry: false })?.isFile());
    return paths.filter((path) => path.endsWith("runproof.json") || namesTheSchema(path)).sort();
  } catch (error) {
    throw new UsageError(`cannot read the proofs in ${folder}: ${reasonOf(error)}`);
  }
}

/** Other JSON files may share the folder. In any layout, `schema_version` is near one end of a proof. */
function namesTheSchema(path: string): boolean {
  const fd = openSync(path, "r");
  try {
    return [0, Math.max(0, fstatSync(fd).size - PEEK_BYTES)].some((position) => {
      const bytes = Buffer.alloc(PEEK_BYTES);
      return bytes.subarray(0, readSync(fd, bytes, 0, PEEK_BYTES, position)).includes(`"${SCHEMA_VERSION}"`);
    });
  } finally {
    closeSync(fd);
  }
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
