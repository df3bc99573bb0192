import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { counted } from "../../src/lib/counted.ts";
import type { ReceiptsResult } from "../../src/verify/receipts/verify.ts";
import { useAnswer, useClient } from "./hooks.ts";
import { sentence, Text } from "./text.tsx";
import { Banner, Fact, Notice, Options, Working } from "./verdict.tsx";

const OPTIONS = {
  requireClose: "Require a close record",
  strict: "Require each receipt to name the one before",
  allowGaps: "Accept receipts missing from the start or the middle",
  allowEmpty: "Accept a run that made no calls",
};

const VERDICTS = {
  OK: ["good", "Receipts verified", "signed with your key and unchanged, under a close record."],
  "OK-UNCLOSED": [
    "warn",
    "Receipts not closed",
    "signed with your key. With no close record, more may be missing from the end.",
  ],
  FAILED: ["bad", "Receipts failed"],
  TAMPERED: ["bad", "Receipts tampered with"],
} as const;

interface ReceiptsProps {
  receipts: File | undefined;
  close: File | undefined;
  pick(): void;
}

export function Receipts({ receipts, close, pick }: ReceiptsProps): VNode {
  const [client, progress] = useClient();
  const [key, setKey] = useState("");
  const [options, setOptions] = useState<Partial<Record<keyof typeof OPTIONS, boolean>>>({});
  const [result, error, pending] = useAnswer(
    async () => (receipts && key ? client.ask("receipts", receipts, close, { key, ...options }) : undefined),
    [receipts, close, key, options],
  );
  const named = (file: File | undefined): VNode =>
    file ? (
      <Text of={file.name} />
    ) : (
      <button type="button" onClick={pick}>
        Add…
      </button>
    );

  return (
    <>
      {error && <Notice error={error} />}
      {pending && key && <Working progress={progress} />}
      <section class="card verdict" aria-label="Verdict">
        {result && !pending ? (
          <Outcome result={result} file={receipts!.name} />
        ) : (
          <div class="banner">
            <div>
              <h1>Receipts need their key</h1>
              <p>They are signed with a shared secret, the RECEIPT_HMAC_KEY of the recorder.</p>
            </div>
          </div>
        )}
        <div class="columns">
          <div>
            <form
              onSubmit={(event) => {
                event.preventDefault();
                setKey(String(new FormData(event.currentTarget).get("secret")));
              }}
            >
              <label for="secret">Receipt key</label>
              <div class="field">
                <input id="secret" name="secret" type="password" autocomplete="off" required />
                <button type="submit" class="primary">
                  Verify
                </button>
              </div>
            </form>
            <Options labels={OPTIONS} chosen={options} choose={setOptions} />
          </div>
          <dl class="facts">
            <Fact name="Receipts">{named(receipts)}</Fact>
            <Fact name="Close record">{named(close)}</Fact>
            {result?.errors.length === 0 && result.runId && (
              <Fact name="Run">
                <Text of={result.runId} />
              </Fact>
            )}
          </dl>
        </div>
        <p class="scope quiet">
          Receipts show what the log said when the recorder read it, not that the log told the truth. Whoever holds the
          key can forge them, so they prove nothing to a third party. <code>runproof import</code> seals them as a
          proof, whose run can be read here.
        </p>
      </section>
    </>
  );
}

function Outcome({ result, file }: { result: ReceiptsResult; file: string }): VNode {
  const { verdict, count, errors, warnings, omitted } = result;
  const [tone, title, meaning] = VERDICTS[verdict];
  return (
    <Banner tone={tone} verdict={verdict} title={title} file={file}>
      {meaning && (
        <p>
          {counted(count, "receipt")}, {meaning}
        </p>
      )}
      <ul>
        {[...errors, ...warnings].map(({ line, message, severity }) => (
          <li key={`${line}${message}`}>
            {severity === "warning" && "Warning: "}
            <Text of={sentence(line === undefined ? message : `line ${line}: ${message}`)} />
          </li>
        ))}
        {omitted > 0 && <li>{counted(omitted, "more finding")}.</li>}
      </ul>
    </Banner>
  );
}
