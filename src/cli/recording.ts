// The options and the closing message of every command that makes a proof.
import type { Command } from "commander";
import type { Sealed } from "../record/recorder.ts";
import { note } from "./terminal.ts";

export interface RecordingFlags {
  out?: string;
  agentId?: string;
  project?: string;
  mask: boolean;
}

export const addRecordingFlags = (command: Command, out = "the proof's file, or a folder for it"): Command =>
  command
    .option("--out <path>", `${out} (default: this machine's store)`)
    .option("--agent-id <name>", "what the proof calls the agent")
    .option("--project <name>", "what the proof calls the project")
    .option("--no-mask", "keep secrets as they are, instead of masking them");

/** Just the flags, as a `Recorder` takes them. */
export const recordingOptionsOf = ({ out, agentId, project, mask }: RecordingFlags): RecordingFlags => ({
  out,
  agentId,
  project,
  mask,
});

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Says on standard error what was sealed, and where. */
export function noteSealed({ events, status, masked, path, document }: Sealed): void {
  const facts = `${status}, ${document.context.capture}, ${counted(masked, "secret")} masked`;
  note(`sealed ${counted(events, "event")} (${facts}) in ${path}`);
}

/** What `--json` prints of a proof. */
export const sealedFacts = ({ document, ...facts }: Sealed) => ({ ...facts, grade: document.context.capture });
