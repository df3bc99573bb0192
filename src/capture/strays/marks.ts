// What is known of who wrote one session. A file's time shows only its last change, so what was learnt is kept here.
import { appendFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { sha256 } from "#platform";
import { PRIVATE } from "../../lib/files/write.ts";
import { homePaths, makePrivateFolder } from "../../store/folders.ts";
import type { SessionChange, SessionSource } from "../sessions/source.ts";
import { asLines, linesIn, replaceFile } from "./notes.ts";

/** A change that was made while this run's shield was up, and that nothing accounts for. */
export interface Stray extends Pick<SessionChange, "stamp" | "at"> {
  runId: string;
  /** False if a process outside may have made it after all. */
  sure: boolean;
}

/** At this time the session had this stamp, and a run was recording it or an agent outside was writing it. */
export type Accounted = Pick<SessionChange, "stamp" | "at">;

const pathOf = ({ key }: SessionSource, kind: "strays" | "accounted"): string =>
  join(homePaths().state, "writers", `${sha256(key).slice(0, 32)}.${kind}`);

function writable(path: string): string {
  makePrivateFolder(dirname(path));
  return path;
}

export const straysOf = (source: SessionSource): Stray[] => linesIn(pathOf(source, "strays"));

export const lastAccounted = (source: SessionSource): Accounted | undefined =>
  linesIn<Accounted>(pathOf(source, "accounted"))[0];

export function markStray(source: SessionSource, stray: Stray): void {
  if (straysOf(source).some(({ stamp }) => stamp === stray.stamp)) return;
  appendFileSync(writable(pathOf(source, "strays")), asLines([stray]), { mode: PRIVATE });
}

export function markAccounted(source: SessionSource, accounted: Accounted): void {
  replaceFile(writable(pathOf(source, "accounted")), asLines([accounted]));
}

/** A run has read all that changed since it began, which others may have come upon first and taken for strays. */
export function markRecorded(source: SessionSource, read: Accounted, runBeganAt: number): void {
  markAccounted(source, read);
  const strays = straysOf(source);
  const left = strays.filter(({ at, stamp }) => at < runBeganAt || (at > read.at && stamp !== read.stamp));
  if (left.length === strays.length) return;
  if (left.length === 0) rmSync(pathOf(source, "strays"), { force: true });
  else replaceFile(pathOf(source, "strays"), asLines(left));
}
