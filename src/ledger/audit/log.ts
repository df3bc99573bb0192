// Whether a ledger is one append-only log of signed reports.
import { signedTextOf } from "../../proof/ledger-entry.ts";
import { verifySignature } from "../../proof/signature.ts";
import { consistencyRanges, EMPTY_ROOT, leafHash, type Tree, verifyConsistency } from "../../tlog/merkle.ts";
import { Edge, TILE_WIDTH, tilePath, widthAt } from "../../tlog/tiles.ts";
import type { LedgerClient } from "../client.ts";
import { parseEntry } from "../entry.ts";
import type { LedgerCopy, Signed } from "./copy.ts";
import { type Finding, failure } from "./finding.ts";

/** The tiles from which every proof is made must be those of the signed tree. */
export async function checkEdge(client: LedgerClient, latest: Tree): Promise<Finding | undefined> {
  const edge = await Edge.read(latest.size, (tile) => client.tile(tile));
  return edge.root === latest.root ? undefined : failure("TILES", "the ledger's tiles disagree with its checkpoint");
}

/** `source` says where the earlier checkpoint is from. If the ledger did not grow from it, both are kept. */
export async function checkGrowth(
  client: LedgerClient,
  copy: LedgerCopy,
  [earlier, latest]: [Signed, Signed],
  source: string,
): Promise<Finding | undefined> {
  if (await grewFrom(client, earlier, latest)) return undefined;
  const what =
    latest.size < earlier.size
      ? `the ledger has shrunk from the ${earlier.size} entries ${source} to ${latest.size}`
      : `the ledger has rewritten its history: it does not start with the ${earlier.size} entries ${source}`;
  const evidence = await copy.keepFork(earlier, latest);
  return { ...failure("FORK", `${what}. Both signed checkpoints are kept in ${evidence}`), evidence };
}

async function grewFrom(client: LedgerClient, earlier: Tree, latest: Tree): Promise<boolean> {
  if (earlier.size === 0) return earlier.root === EMPTY_ROOT;
  const ranges = earlier.size < latest.size ? consistencyRanges(earlier.size, latest.size) : [];
  return verifyConsistency(earlier, latest, await client.rootsOf(ranges, latest.size));
}

/** Copies the entries after `edge`, holding each to its signature, the ledger's tiles and at last the signed root. */
export async function readEntries(
  client: LedgerClient,
  copy: LedgerCopy,
  edge: Edge,
  latest: Tree,
): Promise<Finding | undefined> {
  let forged: Finding | undefined;
  while (edge.size < latest.size) {
    const first = edge.size;
    const bundle = Math.floor(first / TILE_WIDTH);
    const entries = (await client.entries(bundle, widthAt(0, bundle, latest.size))).slice(first % TILE_WIDTH);
    for (const { level, index, hashes } of edge.append(entries.map(leafHash))) {
      const tile = { level, index, width: hashes.length };
      if (tile.width < widthAt(level, index, latest.size) || (await client.tile(tile)).join() === hashes.join())
        continue;
      return failure("TILES", `the ledger's ${tilePath(tile)} disagrees with its entries`);
    }
    const bad = entries.findIndex((entry) => !isSignedReport(entry));
    if (bad >= 0) forged ??= failure("ENTRY", `entry ${first + bad} is not a report that its recorder signed`);
    if (!forged) await copy.append(entries);
  }
  return edge.root === latest.root ? forged : failure("TILES", "the ledger's entries disagree with its checkpoint");
}

function isSignedReport(bytes: Uint8Array): boolean {
  const report = parseEntry(bytes)?.report;
  return report !== undefined && verifySignature(report.signer, signedTextOf(report), report.sig);
}
