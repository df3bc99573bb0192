import type { VNode } from "preact";
import { counted } from "../../src/lib/counted.ts";
import { type FindingCode, WRONG_KEY_WORDS } from "../../src/verify/receipts/findings.ts";
import type { ReceiptsResult } from "../../src/verify/receipts/verify.ts";
import type { ProofHandle } from "../client.ts";
import { type Given, itemsOf, type OptionName } from "../given.ts";
import { LOOKS, type Look } from "../outcome.ts";
import { Conversation } from "./conversation.tsx";
import { type Giving, Remove } from "./giving.tsx";
import { useAnswer } from "./hooks.ts";
import { Text } from "./text.tsx";
import { Accept, Fact, Notice, Reason, type VerdictParts } from "./verdict.tsx";

const MEANINGS = new Map<Look, string>([
  [LOOKS.receipts, "signed with your key and unchanged, under a close record."],
  [LOOKS.incomplete, "signed with your key, under a close record. You accepted that they are not all there, in order."],
  [
    LOOKS.unclosed,
    "signed with your key. With no close record, more may be missing from the end. Add it, if there is one.",
  ],
]);

const ACCEPTED_BY: Partial<Record<FindingCode, OptionName>> = { EMPTY: "allowEmpty" };

export function receiptsParts(result: ReceiptsResult | undefined, look: Look, giving: Giving): VerdictParts {
  const { given, change, pick } = giving;
  const named = (kind: "receipts" | "close") =>
    itemsOf(given, kind).map((item) => (
      <span key={item.id} class="item">
        <span class="name">
          <Text of={item.name} />
        </span>
        <Remove item={item} change={change} />
      </span>
    ))[0] ?? (
      <button type="button" class="link" onClick={() => pick()}>
        Add…
      </button>
    );
  return {
    word: result?.verdict,
    meaning: !result ? (
      <p>
        They are signed with a shared secret, the RECEIPT_HMAC_KEY of the recorder.
        {itemsOf(given, "receipts").length === 0 && " This is only their close record, so add the receipts too."}
      </p>
    ) : look === LOOKS.wrongKey ? (
      <p>{WRONG_KEY_WORDS.advice}</p>
    ) : (
      <>
        {MEANINGS.has(look) && (
          <p>
            {counted(result.count, "receipt")}, {MEANINGS.get(look)}
          </p>
        )}
        <ul>
          {[...result.errors, ...result.warnings].map(({ code, line, message, severity }) => (
            <li key={`${line}${message}`}>
              {severity === "warning" && "Warning: "}
              <Reason of={line === undefined ? message : `line ${line}: ${message}`} />
              <Accept option={ACCEPTED_BY[code]} change={change} />
            </li>
          ))}
          {result.omitted > 0 && <li>{counted(result.omitted, "more finding")}.</li>}
        </ul>
      </>
    ),
    facts: (
      <>
        <Fact name="Receipts">{named("receipts")}</Fact>
        <Fact name="Close record">{named("close")}</Fact>
        {result?.errors.length === 0 && result.runId && (
          <Fact name="Run">
            <Text of={result.runId} />
          </Fact>
        )}
      </>
    ),
    scope: (
      <p class="scope quiet">
        Receipts show what the log said when the recorder read it, not that the log told the truth. Whoever holds the
        key can forge them, so they prove nothing to a third party. <code>runproof import</code> seals them as a proof.
      </p>
    ),
  };
}

/** For receipts that hold. They have no messages, and say nothing of the run as a whole. */
export function ReceiptCalls({ client, name, given }: ProofHandle & { given: Given }): VNode {
  const [overview, error] = useAnswer(() => client.ask("openCalls", name, given), [name]);
  if (error) return <Notice error={error} />;
  if (!overview) return <p class="quiet">Reading the calls…</p>;
  return <Conversation client={client} name={name} counts={overview.counts} />;
}
