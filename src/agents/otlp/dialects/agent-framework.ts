// Microsoft Agent Framework follows the GenAI conventions, and adds its workflows' executors.
import { inspect } from "../../../lib/json/canonical.ts";
import type { Dialect } from "../meaning.ts";
import { genAi } from "./genai.ts";

const runtime = "agent-framework";

export const agentFramework: Dialect = (span) => {
  if (span.scope !== "agent_framework") return undefined;
  const name = span.text("executor.id").string();
  if (name !== undefined && span.name.startsWith("executor.process")) return { runtime, node: { name } };
  const meaning = genAi(span);
  // So it writes the arguments of a tool that takes none.
  if (meaning?.call?.input?.is("None")) meaning.call.input = inspect({});
  return meaning && { ...meaning, runtime };
};
