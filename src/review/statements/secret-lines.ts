// Which lines of a commit masking would touch. A statement must not help anyone to guess them.
import type { RunEvent } from "../../format/events.ts";
import { MARKER, marker } from "../../format/marker.ts";
import type { Clone } from "../../git/clone.ts";
import { textOf } from "../../git/process.ts";
import { canonical, plain } from "../../lib/json/canonical.ts";
import { CallSources } from "../../seal/masking/call-sources.ts";
import type { Masker } from "../../seal/masking/masker.ts";
import { isDistinctive } from "../../seal/masking/memory.ts";
import { layoutsOfFile } from "../../seal/masking/secret-files.ts";
import type { EventListener } from "../../verify/event.ts";
import type { CreditedFile } from "../attribution/attribute.ts";
import { type Key, keyOf } from "../attribution/lines.ts";

export interface FileSecrets {
  /** Each such line, and what may be shown of it. */
  lines: Map<string, string>;
  /** Whether the change's fingerprint depends on one, which it does on a line of context too. */
  inChange: boolean;
  /** Whether the file's blob id may. */
  inFile: boolean;
}

/** Of a larger file, only the lines in the diff are looked at. */
const MAX_FILE_BYTES = 8 * 2 ** 20;

const WHOLE_LINE = marker("line");

/** Teaches the masker what it would have learnt from a proof that was made with masking off. */
export function learnerOf(masker: Masker): EventListener {
  const sources = new CallSources();
  return ({ type, json, content }) => {
    if (!content.present) return;
    const [tool, call_id] = [json.get("tool").string(), json.get("call_id").string()];
    const [input, command] = [
      content.get("input").present ? plain(content.get("input")) : null,
      content.get("command").string() ?? "",
    ];
    masker.maskAndLearn(canonical(content).bytes, sources.of({ type, tool, call_id, input, command } as RunEvent));
  };
}

/** For each of its files. */
export async function secretsIn(
  clone: Clone,
  parent: string | undefined,
  files: CreditedFile[],
  masker: Masker,
): Promise<FileSecrets[]> {
  // Only the session knew some secrets for what they are. Later commits may show the same lines.
  for (const { origin, text } of files.flatMap(({ lines }) => lines))
    if (origin?.masked) for (const secret of hiddenIn(text, origin.masked)) masker.memory.learn(secret);
  const lookAtAll = async (): Promise<FileSecrets[]> => {
    const found: FileSecrets[] = [];
    for (const file of files) found.push(await secretsOf(clone, parent, file, masker));
    return found;
  };
  const known = masker.memory.values.length;
  const found = await lookAtAll();
  // A later file may name a secret that an earlier one only uses.
  return masker.memory.values.length === known ? found : lookAtAll();
}

/** What a proof's markers stand for, so that the code around them can be read. If one is too plain to seek, all the line. */
function hiddenIn(line: string, masked: Key): string[] {
  const [first, ...parts] = masked.split(MARKER).filter((_, at) => at % 2 === 0);
  const [key, places] = [keyOf(line), Array.from(line.matchAll(/\S/g), ({ index }) => index)];
  let start = first!.length;
  const secrets = parts.map((part, at) => {
    const end = at === parts.length - 1 ? key.length - part.length : key.indexOf(part, start + 1);
    const secret = end > start ? line.slice(places[start], places[end - 1]! + 1) : "";
    start = end + part.length;
    return secret;
  });
  return secrets.length > 0 && secrets.every(isDistinctive) ? secrets : [line.trim()];
}

/** A diff may show only the middle of a key or a manifest, so the whole file is masked too, before and after. */
async function secretsOf(
  clone: Clone,
  parent: string | undefined,
  { diff, lines }: CreditedFile,
  masker: Masker,
): Promise<FileSecrets> {
  const names = [diff.blob, parent && diff.from && `${parent}:${diff.from}`];
  const [after, before] = await Promise.all(names.map((name) => (name ? clone.objects.read(name) : undefined)));
  const shown = diff.hunks.flatMap((hunk) => hunk.lines.map(textOf));
  const sideWithout = (sign: string): string =>
    shown.flatMap((line) => (line[0] === sign ? [] : line.slice(1))).join("\n");
  const isRead = (file: typeof after): boolean => file?.type === "blob" && file.bytes.length <= MAX_FILE_BYTES;
  const texts = [
    ...[after, before].filter(isRead).map((file) => file!.bytes.toString()),
    // The lines of a merge may be in neither.
    ...(diff.from === undefined && isRead(after) ? [] : [sideWithout("+"), sideWithout("-")]),
  ];
  const layouts = [diff.path, diff.from ?? ""].map(layoutsOfFile).find((some) => some.length > 0);
  const secrets = new Map(lines.filter(({ origin }) => origin?.masked).map(({ text }) => [text, WHOLE_LINE]));
  for (const text of texts) {
    const masked = masker.maskTextAndLearn(text, layouts && { layouts });
    if (masked.count === 0) continue;
    const [plain, left] = [text.split("\n"), masked.text.split("\n")];
    const kept = new Set(left);
    // One marker may stand for several lines, and then the rest no longer pair up.
    for (const [at, line] of plain.entries())
      if (!kept.has(line)) secrets.set(line, plain.length === left.length ? left[at]! : WHOLE_LINE);
  }
  return {
    lines: secrets,
    // A binary file is in the fingerprint by its id.
    inChange: shown.length > 0 ? shown.some((line) => secrets.has(line.slice(1))) : secrets.size > 0,
    inFile: secrets.size > 0 || (after?.bytes.length ?? 0) > MAX_FILE_BYTES,
  };
}
