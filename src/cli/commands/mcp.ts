import { validateHeaderName, validateHeaderValue } from "node:http";
import type { Command } from "commander";
import { httpServer } from "../../capture/adapters/mcp/http-server.ts";
import { proxy } from "../../capture/adapters/mcp/proxy.ts";
import type { ServerSource } from "../../capture/adapters/mcp/server.ts";
import { stdioServer } from "../../capture/adapters/mcp/stdio-server.ts";
import { UsageError } from "../../lib/errors.ts";
import { ownAccount } from "../../store/account.ts";
import { collect } from "../option-values.ts";
import { addLiveFlags, noteSealed, type RecordingFlags, recordingOptionsOf } from "../recording.ts";
import { note } from "../terminal.ts";
import { addVerifyFlags, type VerifyFlags } from "../verifying.ts";

interface McpFlags extends RecordingFlags, VerifyFlags {
  replay?: string;
  url?: string;
  header?: string[];
}

export function define(command: Command): void {
  addLiveFlags(command)
    .description("stand in for an MCP server, and record each tool call before it is forwarded")
    .usage("[options] (-- <server...> | --url <url> | --replay <proof>)")
    .argument("[server...]", "the command that starts a stdio server")
    .option("--url <url>", "a Streamable HTTP server, in place of a command")
    .option(
      "--header <header>",
      "send 'Name: value' with each request; $NAME in it is read from the environment (repeatable)",
      collect,
    )
    .option("--replay <proof>", "start no server and record nothing: answer each call from this proof")
    .passThroughOptions()
    .action(mcp);
  addVerifyFlags(command.optionsGroup("With --replay:"));
}

async function mcp(command: string[], flags: McpFlags): Promise<void> {
  if (flags.replay !== undefined) {
    if (command.length > 0 || flags.url || flags.out || flags.ledger || flags.replay === "-")
      throw new UsageError("--replay takes a proof's file or id, and no server, --url, --out or --ledger");
    return (await import("../replaying.ts")).replayOverMcp(flags.replay, flags);
  }
  const { fault, signal, ...sealed } = await proxy(sourceOf(command, flags), recordingOptionsOf(flags));
  if (fault) note(fault.reason);
  noteSealed(sealed);
  process.exitCode = fault?.exitCode;
  // Output that the client no longer reads would keep the process alive.
  if (signal) process.exit();
}

function sourceOf(command: string[], { url, header = [] }: McpFlags): ServerSource {
  if (command.length > 0 === (url !== undefined)) {
    throw new UsageError("name one server: a command after --, or --url");
  }
  if (url === undefined) {
    if (header.length > 0) throw new UsageError("--header needs --url");
    return stdioServer(command);
  }
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) throw new UsageError("--url takes an http:// or https:// URL");
  return httpServer(new URL(url), Object.fromEntries(header.map(parseHeader)));
}

/** No message quotes the header, which may hold a credential. */
function parseHeader(header: string): [string, string] {
  const [, name = "", written = ""] = /^([^:]*):(.*)$/s.exec(header) ?? [];
  const value = written.trim().replace(/\$([A-Z_][A-Z\d_]*)\b/g, (_, variable: string) => {
    const set = ownAccount().env[variable];
    if (!set) throw new UsageError(`--header names $${variable}, which is not set, or is one of RunProof's own keys`);
    return set;
  });
  try {
    validateHeaderName(name);
    validateHeaderValue(name, value);
  } catch {
    throw new UsageError("--header takes 'Name: value', on one line");
  }
  return [name.toLowerCase(), value];
}
