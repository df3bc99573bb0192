// `substr8 proof verify` is `runproof verify` under the name that Substr8's users know.
import { type CommandModule, runProgram } from "./program.ts";

const SUMMARY = "work with proofs";

async function proof(): Promise<CommandModule> {
  const verify = await import("./commands/verify.ts");
  return { define: (command) => verify.define(command.description(SUMMARY).command("verify")) };
}

runProgram("substr8", "Verify RunProof and Substr8 proofs.", { Commands: { proof: [SUMMARY, proof] } });
