// Whether a ledger is one append-only log of signed reports.

import { bytesOfKey } from "../../format/keys.ts";
import { isSignedBy } from "../../format/ledger-entry.ts";
import { consistencyRanges, EMPTY_ROOT, leafHash, verifyConsistency } from "../../format/tlog/merkle.ts";
import { Edge, TILE_WIDTH, type TileReader, tilePath, widthAt } from "../../format/tlog/tiles.ts";
import { verifyingKeyOf } from "../../lib/platform/ed25519.ts";
import type { LedgerClient } from "../client.ts";
import { parseEntry } from "../entry.ts";
import type { LedgerCopy, SignedCheckpoint } from "./copy.ts";
import { type AuditFinding, failure } from "./finding.ts";

const badTiles = (): AuditFinding => failure("TILES", "the ledger's tiles disagree with its checkpoint");

/** A ledger as an audit finds it. Each check of it resolves to what is wrong, if anything is. */
export type AuditedLog = { client: LedgerClient; tiles: TileReader; copy: LedgerCopy; latest: SignedCheckpoint };

/** The tiles from which every proof is made must be those of the signed tree. */
export async function checkEdge({ client, latest }: AuditedLog): Promise<AuditFinding | undefined> {
  const edge = await Edge.read(latest.size, (tile) => client.tile(tile));
  return edge.root === latest.root ? undefined : badTiles();
}

/** `source` says where the earlier checkpoint is from. If the ledger did not grow from it, both are kept. */
export async function checkGrowth(
  log: AuditedLog,
  earlier: SignedCheckpoint,
  source: string,
): Promise<AuditFinding | undefined> {
  const { copy, latest } = log;
  if (earlier.size <= latest.size) {
    const root = await rootAt(log, earlier.size);
    if (root === earlier.root) return undefined;
    // A tile can be damaged on its way here, so only two signed checkpoints are evidence of a fork.
    if (root === undefined) return badTiles();
  }
  const what =
    latest.size < earlier.size
      ? `the ledger has shrunk from the ${earlier.size} entries ${source} to ${latest.size}`
      : `the ledger has rewritten its history: it does not start with the ${earlier.size} entries ${source}`;
  const evidence = await copy.keepFork(earlier, latest);
  return { ...failure("FORK", `${what}. Both signed checkpoints are kept in ${evidence}`), evidence };
}

/** The root of the first `size` entries of the signed tree. Undefined if the tiles do not prove one. */
async function rootAt({ client, tiles, latest }: AuditedLog, size: number): Promise<string | undefined> {
  if (size === 0) return EMPTY_ROOT;
  if (size === latest.size) return latest.root;
  const { root } = await Edge.read(size, ({ level, index }) =>
    tiles({ level, index, width: widthAt(level, index, latest.size) }),
  );
  const proof = await client.rootsOf(consistencyRanges(size, latest.size), latest.size, tiles);
  return verifyConsistency({ size, root }, latest, proof) ? root : undefined;
}

/**
 * Reads the entries after `edge`, holding each to its signature, the ledger's tiles and at last the signed root.
 * The first `copied` are not written again: if this fails, the copy may be the only place that still has them.
 */
export async function readEntries(log: AuditedLog, edge: Edge, copied: number): Promise<AuditFinding | undefined> {
  const { client, copy, latest } = log;
  let forged: AuditFinding | undefined;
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
    forged ??= await forgedAmong(entries, first);
    if (!forged) copy.append(entries.slice(Math.max(0, copied - first)));
  }
  return edge.root === latest.root ? forged : failure("TILES", "the ledger's entries disagree with its checkpoint");
}

/** `first` is the index of the first of them. */
export async function forgedAmong(entries: Uint8Array[], first: number): Promise<AuditFinding | undefined> {
  const bad = (await Promise.all(entries.map(isSignedReport))).indexOf(false);
  return bad < 0 ? undefined : failure("ENTRY", `entry ${first + bad} is not a report that its recorder signed`);
}

async function isSignedReport(bytes: Uint8Array): Promise<boolean> {
  const report = parseEntry(bytes)?.report;
  if (!report) return false;
  const key = verifyingKeyOf(bytesOfKey(report.signer));
  return key !== undefined && isSignedBy(key, report);
}
