import { join } from "node:path";
import { importLog } from "runproof";
import { vi } from "vitest";
import { scratch } from "./cli.js";
import { append, intactProof } from "./sessions.js";

/** Imports a log, given as a path or as records, and tells in brief what its proof holds. */
export async function importedLog(log) {
  vi.stubEnv("RUNPROOF_HOME", scratch());
  const { path } = await importLog(Array.isArray(log) ? append(join(scratch(), "log.jsonl"), ...log) : log);
  const { trace } = await intactProof(path);
  const of = (type) => trace.filter((event) => event.type === type);
  const calls = of("tool_called").map((call) => ({
    ...call,
    result: of("tool_result").find(({ call_seq }) => call_seq === call.seq),
  }));
  const total = (name) => trace.reduce((sum, { usage }) => sum + (usage?.[name] ?? 0), 0);
  return {
    path,
    calls,
    steps: calls.map(({ by, tool, content: { input }, result }) =>
      [by, input?.command ?? input?.cmd ?? tool, result?.status ?? "unfinished", result?.exit_code]
        .filter((word) => word !== undefined)
        .join(" "),
    ),
    talk: of("message").flatMap(({ role, content }) => (content.text ? `${role}: ${content.text}` : [])),
    tokens: ["input", "output", "cache_read", "cache_write"].map((name) => total(`${name}_tokens`)).join("/"),
    unread: of("unreadable").length,
  };
}
