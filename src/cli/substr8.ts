#!/usr/bin/env node
// `substr8 proof verify` is `runproof verify` under the name that Substr8's users know.
import { runProgram } from "./program.ts";

await runProgram("substr8", "Verify RunProof and Substr8 proofs.", {
  proof: async () => {
    const verify = await import("./commands/verify.ts");
    return { define: (command) => verify.define(command.description("work with proofs").command("verify")) };
  },
});
