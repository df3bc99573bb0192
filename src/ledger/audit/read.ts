// A ledger's entries, from its server or from files, once they have proved to be the log that a trusted key signed.
import { join } from "node:path";
import type { Anchor } from "../../format/document.ts";
import { leafHash } from "../../format/tlog/merkle.ts";
import { type NoteKey, openNote, parseCheckpoint } from "../../format/tlog/note.ts";
import { Edge } from "../../format/tlog/tiles.ts";
import { UsageError } from "../../lib/errors.ts";
import { lock } from "../../lib/files/lock.ts";
import { readChunks } from "../../lib/files/read.ts";
import { Lines, trim } from "../../lib/json/lines.ts";
import { homePaths, makePrivateFolder } from "../../store/folders.ts";
import { LedgerClient } from "../client.ts";
import { type Entries, forEachLine, LedgerCopy, type SignedCheckpoint } from "./copy.ts";
import { type AuditFinding, doubt, failure } from "./finding.ts";
import { type AuditedLog, checkEdge, checkGrowth, forgedAmong, readEntries } from "./log.ts";

interface CheckedLog {
  checkpoint: SignedCheckpoint;
  entries: Entries;
  /** Null unless an earlier audit saw this ledger. */
  lastSize: number | null;
  entriesRead: number;
  /** The folders in which earlier audits kept a fork. */
  forks: string[];
}

/** A proof's anchors hold checkpoints too, which lets even a first audit catch a rewrite. */
type Anchored = { path: string; anchors: readonly Anchor[] };

/** `keys` are the ledger keys that the reader trusts. It resolves to what is wrong with the log, if anything is. */
export type LogReader = (keys: readonly NoteKey[], proofs: Anchored[]) => Promise<CheckedLog | AuditFinding>;

/** With `full`, every entry is read again. It rejects with `LedgerError` if the ledger cannot be read. */
export function servedLog(url: string, full = false): LogReader {
  const client = new LedgerClient(url);
  return async (keys, proofs) => {
    const audits = makePrivateFolder(join(homePaths().state, "audits"));
    // Before the checkpoint is asked for: one that another audit had overtaken would look like a ledger that shrank.
    const held = await lock(join(audits, "audit"));
    if (!held) throw new UsageError("another audit is running; try again when it has finished");
    try {
      const { note, claimed } = await client.checkpoint();
      const latest = await signedBy(keys, note);
      if (!latest) return await refusalOf(note, claimed.origin, keys);

      const copy = new LedgerCopy(audits, latest.origin);
      const log = { client, tiles: client.tileReader(), copy, latest };
      const seen = await copy.lastSeen();
      const kept = await copy.resume(seen);
      const edge = full ? new Edge() : kept;
      const entriesRead = latest.size - edge.size;
      const fault =
        (await checkEdge(log)) ??
        (seen && (await checkGrowth(log, seen, "that the last audit saw"))) ??
        (await checkAnchors(log, await checkpointsIn(proofs, latest.origin, keys))) ??
        (await readEntries(log, edge, kept.size));
      if (fault) return fault;
      await copy.advance(latest);
      return { checkpoint: latest, entries: copy, lastSize: seen?.size ?? null, entriesRead, forks: copy.forks };
    } finally {
      held.release();
    }
  };
}

/** A checkpoint, and the file that has its entries one on a line. */
export const savedLog =
  (note: string, file: string): LogReader =>
  async (keys, proofs) => {
    const checkpoint = await signedBy(keys, note);
    if (!checkpoint) return refusalOf(note, parseCheckpoint(note)?.origin ?? "", keys);
    const anchors = await checkpointsIn(proofs, checkpoint.origin, keys);
    const sizes = new Set(anchors.map(({ size }) => size));
    const [edge, roots] = [new Edge(), new Map<number, string>()];
    const unchecked: Uint8Array[] = [];
    const line = (bytes: Uint8Array): void => {
      unchecked.push(Uint8Array.from(trim(bytes)));
      edge.append([leafHash(unchecked.at(-1)!)]);
      if (sizes.has(edge.size)) roots.set(edge.size, edge.root);
    };
    const lines = new Lines({ line, oversized() {} });
    let forged: AuditFinding | undefined;
    for await (const chunk of readChunks(file)) {
      lines.push(chunk);
      const entries = unchecked.splice(0);
      forged ??= await forgedAmong(entries, edge.size - entries.length);
    }
    if (edge.size !== checkpoint.size || edge.root !== checkpoint.root)
      return failure("TILES", "the ledger's entries disagree with its checkpoint");
    const other = anchors.find(({ size, root }) => roots.get(size) !== root);
    if (other)
      return failure(
        "FORK",
        `these entries do not start with the ${other.size} that the ledger signed for ${other.path}`,
      );
    const bytes = () => readChunks(file);
    const entries: Entries = { bytes, forEach: (visit) => forEachLine(bytes(), visit) };
    return forged ?? { checkpoint, entries, lastSize: null, entriesRead: edge.size, forks: [] };
  };

/** A key speaks only for the log that it is named after. */
async function signedBy(keys: readonly NoteKey[], note: string): Promise<SignedCheckpoint | undefined> {
  const origin = parseCheckpoint(note)?.origin;
  const ownKeys = keys.filter(({ name }) => name === origin);
  const opened = await openNote(note, ownKeys);
  const checkpoint = opened.status === "verified" ? parseCheckpoint(opened.text) : undefined;
  return checkpoint && { ...checkpoint, note };
}

async function refusalOf(note: string, origin: string, keys: readonly NoteKey[]): Promise<AuditFinding> {
  if ((await openNote(note, keys)).status === "invalid")
    return failure("CHECKPOINT", "the checkpoint's signature is not valid");
  const advice = "Get the key from the ledger's operator, and add it with `runproof trust add`";
  const message = `no trusted ledger key signed the checkpoint of ${origin.slice(0, 100)}, so nothing was checked`;
  return doubt("LEDGER_UNTRUSTED", `${message}. ${advice}`);
}

type AnchorCheckpoint = SignedCheckpoint & { path: string };

async function checkpointsIn(
  proofs: Anchored[],
  origin: string,
  keys: readonly NoteKey[],
): Promise<AnchorCheckpoint[]> {
  const found: AnchorCheckpoint[] = [];
  for (const { path, anchors } of proofs) {
    for (const { kind, checkpoint } of anchors) {
      const signed = kind === "ledger" && typeof checkpoint === "string" ? await signedBy(keys, checkpoint) : undefined;
      if (signed?.origin === origin) found.push({ ...signed, path });
    }
  }
  return found;
}

async function checkAnchors(log: AuditedLog, anchors: AnchorCheckpoint[]): Promise<AuditFinding | undefined> {
  for (const earlier of anchors) {
    const fork = await checkGrowth(log, earlier, `that it signed for ${earlier.path}`);
    if (fork) return fork;
  }
  return undefined;
}
