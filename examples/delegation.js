// Three agents, each of which verifies the proof of the one below before it uses its result.
import { startRun } from "runproof";

const out = "proofs/";

async function researcher() {
  const run = await startRun({ agentId: "researcher", out });
  const count = run.tool("count_words", (text) => text.split(" ").length);
  return run.end({ words: count("evidence beats assurance") });
}

async function writer() {
  const run = await startRun({ agentId: "writer", out });
  const { outputs } = await run.delegate((await researcher()).path);
  return run.end({ draft: `It takes ${outputs.words} words.` });
}

const run = await startRun({ agentId: "editor", out: "proofs/editor.runproof.json" });
const { outputs } = await run.delegate((await writer()).path);
console.log((await run.end({ published: outputs.draft })).path);
