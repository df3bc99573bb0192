import type { StatementResult } from "../../src/verify/statement.ts";
import { factsOf } from "../../src/verify/statement-wording.ts";
import type { Look } from "../outcome.ts";
import type { Giving } from "./giving.tsx";
import { Meaning, SignerFact } from "./proof-verdict.tsx";
import { Text } from "./text.tsx";
import { Fact, type VerdictParts } from "./verdict.tsx";

export function statementParts(result: StatementResult, look: Look, giving: Giving): VerdictParts {
  const { signer, statement, diff, verdict } = result;
  // The rest of what a diff says is shown at length below.
  const facts = [...factsOf(result)].slice(0, diff && 1);
  return {
    meaning: <Meaning result={result} look={look} change={giving.change} />,
    facts: signer && (
      <>
        <SignerFact signer={signer} given={giving.given} />
        {facts.map(([name, text], index) => (
          <Fact key={index} name={name}>
            <Text of={text} />
          </Fact>
        ))}
      </>
    ),
    scope: verdict !== "failed" && (statement || diff) && (
      <p class="scope">
        <strong>This is the signer's word.</strong>{" "}
        {diff ? (
          <>
            To take the diff from the commits and work out its marks yourself, run{" "}
            <code>
              runproof view {diff.base.slice(0, 12)}..{diff.head.slice(0, 12)}
            </code>{" "}
            in a clone.
          </>
        ) : (
          <>
            To work it out again from the proofs and the commits, name it and its proofs to <code>runproof verify</code>
            , in a clone.
          </>
        )}
      </p>
    ),
  };
}
