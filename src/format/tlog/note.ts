// Signed notes and checkpoints (c2sp.org/signed-note, c2sp.org/tlog-checkpoint), with Ed25519 keys.
import { fromBase64, sha256 } from "#platform";
import { concat, encode } from "../../lib/json/bytes.ts";
import { verifyingKeyOf } from "../../lib/platform/ed25519.ts";
import { fromHex, toBase64, toHex } from "../../lib/platform/encodings.ts";
import type { Tree } from "./merkle.ts";

const ED25519 = 1;
const MAX_SIGNATURES = 100;

export interface NoteKey {
  name: string;
  /** In hex. */
  id: string;
  publicKey: Uint8Array;
}

export const isKeyName = (name: string): boolean => /^[^\s+\p{Cc}]+$/u.test(name);

export function noteKeyOf(name: string, publicKey: Uint8Array): NoteKey {
  return { name, id: sha256(concat([encode(`${name}\n`), Uint8Array.of(ED25519), publicKey])).slice(0, 8), publicKey };
}

/** As other tools take it: `name+id+key`. */
export const formatNoteKey = ({ name, id, publicKey }: NoteKey): string =>
  `${name}+${id}+${toBase64(concat([Uint8Array.of(ED25519), publicKey]))}`;

export function parseNoteKey(text: string): NoteKey | undefined {
  const [, name, key] = /^([^+]+)\+[0-9a-f]{8}\+([A-Za-z0-9+/]{44})$/.exec(text) ?? [];
  const parsed = name && isKeyName(name) ? noteKeyOf(name, fromBase64(key!).subarray(1)) : undefined;
  return parsed && formatNoteKey(parsed) === text ? parsed : undefined;
}

/** `text` ends with a line feed, and `signature` is the key's over it. */
export const formatNote = (text: string, key: NoteKey, signature: Uint8Array): string =>
  `${text}\n— ${key.name} ${toBase64(concat([fromHex(key.id), signature]))}\n`;

/** The text is given only once a known key has verified it. */
type Opened = { status: "verified"; text: string; key: NoteKey } | { status: "unknown key" | "invalid" };

export async function openNote(note: string, keys: readonly NoteKey[]): Promise<Opened> {
  const split = note.lastIndexOf("\n\n") + 1;
  const text = note.slice(0, split);
  const lines = note.slice(split + 1, -1).split("\n");
  const wellFormed = note.isWellFormed() && note.endsWith("\n") && !/[^\n -\uffff]/.test(note);
  if (!wellFormed || split === 0 || lines.length > MAX_SIGNATURES) return { status: "invalid" };
  let signer: NoteKey | undefined;
  for (const line of lines) {
    const [, name, base64] = /^— (\S+) ([A-Za-z0-9+/]+={0,2})$/.exec(line) ?? [];
    const bytes = base64 && base64.length % 4 === 0 ? fromBase64(base64) : undefined;
    if (!bytes || toBase64(bytes) !== base64) return { status: "invalid" };
    const key = keys.find((known) => known.name === name && known.id === toHex(bytes.subarray(0, 4)));
    if (key && !(await verifyingKeyOf(key.publicKey)?.(encode(text), bytes.subarray(4)))) return { status: "invalid" };
    signer ??= key;
  }
  return signer ? { status: "verified", text, key: signer } : { status: "unknown key" };
}

export interface Checkpoint extends Tree {
  origin: string;
}

export const formatCheckpoint = ({ origin, size, root }: Checkpoint): string =>
  `${origin}\n${size}\n${toBase64(fromHex(root))}\n`;

/** Reads a note's text, signed or not. Lines after the third are extensions, and are ignored. */
export function parseCheckpoint(text: string): Checkpoint | undefined {
  const [, origin, size, root] = /^([^\n]+)\n(\d{1,15})\n([A-Za-z0-9+/]{43}=)\n/.exec(text) ?? [];
  const checkpoint = origin && { origin, size: Number(size), root: toHex(fromBase64(root!)) };
  return checkpoint && text.startsWith(formatCheckpoint(checkpoint)) ? checkpoint : undefined;
}
