// An MCP server on standard input and output whose tools are a proof. It records nothing, since no tool runs.
import { reasonOf } from "../../../lib/errors.ts";
import { type Plain, plain } from "../../../lib/json/canonical.ts";
import { ABSENT, type Json } from "../../../lib/json/json.ts";
import type { Replay } from "../../../review/replay/replay.ts";
import { ERROR, errorLine, isRequest, type RpcLine } from "./messages.ts";
import { drained, pumpLines } from "./streams.ts";

const METHOD_NOT_FOUND = -32601;
/** The revisions that start with `initialize`, latest first. */
const VERSIONS = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

type RpcAnswer = { result: Plain } | { error: Plain };

/** Resolves once the client has closed its side or sent a signal, and has had its answers. */
export async function serveReplay(replay: Replay): Promise<void> {
  const pending = new Set<Promise<void>>();
  const refuse = (reason: string): void =>
    void process.stdout.write(errorLine([ABSENT], false, ERROR.invalid, `a message was not read: ${reason}`));

  async function reply({ messages, batch }: RpcLine): Promise<void> {
    const replies = await Promise.all(
      messages.filter(isRequest).map(async (request) => ({
        jsonrpc: "2.0",
        id: plain(request.get("id")),
        ...(await answer(replay, request).catch((error) => failure(ERROR.internal, reasonOf(error)))),
      })),
    );
    if (replies.length > 0) process.stdout.write(`${JSON.stringify(batch ? replies : replies[0])}\n`);
  }

  const leave = (): void => void process.stdin.destroy();
  process.stdout.on("error", leave);
  process.once("SIGINT", leave).once("SIGTERM", leave);
  await pumpLines(process.stdin, {
    send(line) {
      if (line.doubt) return refuse(line.doubt);
      const replying: Promise<void> = reply(line).then(() => void pending.delete(replying));
      pending.add(replying);
    },
    oversized: () => refuse("it is too long"),
    drained: () => drained(process.stdout),
  }).catch(leave);
  await Promise.all(pending);
}

const failure = (code: number, reason: string): RpcAnswer => ({ error: { code, message: `runproof: ${reason}` } });

async function answer(replay: Replay, request: Json): Promise<RpcAnswer> {
  const params = request.get("params");
  switch (request.get("method").string()) {
    case "initialize": {
      const protocolVersion = VERSIONS.find((version) => params.get("protocolVersion").is(version)) ?? VERSIONS[0]!;
      const serverInfo = { name: "runproof-replay", version: replay.proof.header.run_id };
      return { result: { protocolVersion, capabilities: { tools: {} }, serverInfo } };
    }
    case "ping":
      return { result: {} };
    case "tools/list": {
      const cursor = params.get("cursor").string() ?? null;
      const called = cursor === null ? replay.toolNames : [];
      const tools = called.map((name) => ({ name, inputSchema: { type: "object" } }));
      return { result: replay.toolList(cursor) ?? { tools } };
    }
    case "tools/call": {
      const { status, output } = await replay.answer(params.get("name").string() ?? "", plain(params.get("arguments")));
      const { code, content, structuredContent, resultType } = Object(output);
      if (status === "error" && Number.isInteger(code)) return { error: output };
      if (replay.proof.header.runtime === "mcp" && (content || structuredContent || resultType))
        return { result: output };
      // The proof is of tools that were not behind MCP.
      const text = typeof output === "string" ? output : JSON.stringify(output);
      return { result: { content: [{ type: "text", text }], isError: status === "error" } };
    }
    default:
      return failure(METHOD_NOT_FOUND, "a replay has only tools");
  }
}
