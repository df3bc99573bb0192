// What the proxy needs of whatever answers its client, and what it gives in return.
import type { Oversized } from "../../../lib/json/lines.ts";
import type { Fault } from "../../process/child.ts";
import type { RpcLine } from "./messages.ts";

/** Where one side's lines go. */
export interface Peer {
  send(line: RpcLine): void;
  /** Resolves once there is room for more. */
  drained(): Promise<void> | undefined;
}

export interface McpClient extends Peer {
  /** A message was too long to pass on. */
  oversized(line: Oversized): void;
}

export interface McpServer extends Peer {
  /** Resolves when it has said all that it ever will. */
  readonly ended: Promise<unknown>;
  /** What is wrong with it now, if anything. */
  readonly fault: Fault | undefined;
  /** The client will send no more. */
  endInput?(): void;
  /** The client has sent this signal. */
  signal?(signal: NodeJS.Signals): void;
  /** Lets go of it, within a few seconds. */
  close(): Promise<void>;
}

export interface ServerSource {
  /** How the proof names the server. */
  description: { command: string[] } | { url: string };
  /** What the proxy was given to reach the server with, and must keep out of the proof. */
  secrets?: string[];
  connect(client: McpClient, warn: (message: string) => void): Promise<McpServer>;
}
