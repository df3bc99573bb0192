// The evidence: its overall result, the verdict on the chosen file, and what that file holds.
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { MarkedDiff } from "../../src/format/marked-diff.ts";
import type { ProofHandle } from "../client.ts";
import { concernsSigner, evidenceOf, itemsOf } from "../given.ts";
import { type FileResult, isHeld, type Judged, LOOKS, lookOf, overallOf, worstFirst } from "../outcome.ts";
import { ChangePanel } from "./change/change.tsx";
import { type Giving, Remove, SecretForm, SignerForm } from "./giving.tsx";
import { useAnswer, useClient, useListener } from "./hooks.ts";
import { proofParts } from "./proof-verdict.tsx";
import { ReceiptCalls, receiptsParts } from "./receipts.tsx";
import { RunPanel } from "./run.tsx";
import { statementParts } from "./statement-verdict.tsx";
import { Text } from "./text.tsx";
import { Forest } from "./tree.tsx";
import { Banner, Notice, Reason, type VerdictParts, Working } from "./verdict.tsx";
import { WorseFiles } from "./worse-files.tsx";

export function Verdicts(giving: Giving): VNode {
  const { given, change } = giving;
  const [client, progress] = useClient();
  const [answer, error, pending] = useAnswer(
    async () => ({ to: given, ...(await client.ask("judge", given)) }),
    [given],
  );
  const evidence = evidenceOf(given);
  const ids = evidence.map(({ id }) => id).join();
  const judged = answer && ids === `${evidenceOf(answer.to).map(({ id }) => id)}` ? answer : undefined;
  // The choice changes only with the evidence or by the reader's hand, never because a key or an option mends a file.
  const first = useMemo(() => judged && worstIn(judged), [judged && ids]);
  const [chosen, choose] = useState<{ among: string; name: string }>();
  const select = (name: string): void => choose({ among: ids, name });
  const changeName = judged && changeIn(judged);
  // A link from a line leads into its run, so the browser's Back leads to the change again.
  useListener("hashchange", () => changeName && !location.hash && select(changeName));

  if (error) return <Notice error={error} />;
  if (!judged) return <Working progress={progress} />;
  const name = chosen?.among === ids ? chosen.name : first!;
  const item = evidence.find((one) => one.name === name)!;
  const file = judged.results.get(name)!;
  const held = isHeld(given);
  const look = lookOf(file, held);
  const overall = overallOf(given, judged);
  const parts: VerdictParts =
    file.kind === "proof"
      ? proofParts(file.result, look, giving)
      : file.kind === "statement"
        ? statementParts(file.result, look, giving)
        : file.kind === "receipts"
          ? receiptsParts(file.result, look, giving)
          : { meaning: <Reason of={file.reason} /> };
  const signer = file.kind === "proof" || file.kind === "statement" ? file.result.signer : undefined;
  const hasReceipts = itemsOf(given, "receipts", "close").length > 0;
  const alone = judged.results.size === 1;
  // Receipts are read again for each key and option, which can take a while.
  const isStale = pending && hasReceipts;
  const shownChange = diffOf(file) ? name : changeName;
  const changeFile = shownChange === undefined ? undefined : judged.results.get(shownChange)!;
  const diff = changeFile && diffOf(changeFile);
  // The marks rest on the other files too, so the verdict above them is that of the whole.
  const isOutweighed = shownChange === name && look !== overall;
  const run = file.kind === "proof" && file.result.verdict !== "failed" ? file.result : undefined;
  return (
    <div class={run ? "stack with-run" : "stack"} aria-busy={pending} data-overall={overall.verdict}>
      {!alone && (
        <Forest
          {...{ ...giving, judged, overall, select }}
          selected={name}
          stale={isStale}
          folded={shownChange === name && look === overall}
          unexplained={look !== overall && !isOutweighed}
        />
      )}
      {diff && shownChange !== name && (
        <button type="button" class="back" onClick={() => select(shownChange!)}>
          ← Back to the change
        </button>
      )}
      <section class="card verdict" aria-label="Verdict">
        {isStale && file.kind === "receipts" ? (
          <Working progress={progress} />
        ) : (
          <Banner
            look={isOutweighed ? overall : look}
            word={parts.word}
            overall={alone}
            file={
              !isOutweighed && (
                <>
                  <span class="name">
                    <Text of={name} />
                  </span>{" "}
                  {alone && <Remove item={item} change={change} />}
                </>
              )
            }
          >
            {isOutweighed ? (
              <>
                <p>The diff matches its signature, but a change is no better than the worst of its files.</p>
                <WorseFiles {...{ judged, overall, select }} />
              </>
            ) : held && look === LOOKS.undecided && file.kind !== "unreadable" ? (
              <p>Something that you gave cannot be used. Correct it or remove it, to get a verdict.</p>
            ) : (
              parts.meaning
            )}
          </Banner>
        )}
        {item.origin === "this report" && (
          <ReportNote client={client} name={name} kind={diffOf(file) ? "diff" : item.kind} />
        )}
        <div class="grounds" key="grounds">
          {parts.checks}
          <div class="columns" key="forms">
            <dl class="facts">{parts.facts}</dl>
            <div class="screen-only">
              {hasReceipts && <SecretForm {...giving} />}
              {concernsSigner(given) && <SignerForm {...giving} confirmed={signer?.trust === "trusted"} />}
              {item.origin === "sample" && signer?.trust === "untrusted" && (
                <p class="quiet">
                  To try it, paste the sample's key, as its signer would send it to you:{" "}
                  <code class="key">{SAMPLE_KEY}</code>
                </p>
              )}
            </div>
          </div>
          {parts.scope}
        </div>
      </section>
      {diff && (
        <ChangePanel
          key={shownChange}
          {...{ client, diff, judged, select }}
          proven={lookOf(changeFile, held).verdict === "verified"}
          hidden={shownChange !== name}
        />
      )}
      {file.kind === "receipts" && file.result?.errors.length === 0 && file.result.count > 0 && (
        <ReceiptCalls key={item.id} client={client} name={name} given={judged.to} />
      )}
      {run && (
        <RunPanel key={item.id} client={client} name={name} result={run} alone={itemsOf(given, "proof").length === 1} />
      )}
    </div>
  );
}

/** Nothing that a failed file claims is shown. */
const diffOf = (file: FileResult): MarkedDiff | undefined =>
  file.kind === "statement" && file.result.verdict !== "failed" ? file.result.diff : undefined;

const changeIn = ({ results }: Judged): string | undefined => [...results].find(([, file]) => diffOf(file))?.[0];

/** A broken proof comes before its parents, since only its own verdict names the bad event. A change comes before all that has not failed. */
function worstIn(judged: Judged): string {
  const files = [...judged.results];
  const broken = files.find(([, file]) => file.kind === "proof" && !file.result.intact);
  const [name, file] = broken ?? files.sort(([, a], [, b]) => worstFirst(lookOf(a, false), lookOf(b, false)))[0]!;
  return lookOf(file, false).verdict === "failed" ? name : (changeIn(judged) ?? name);
}

function ReportNote({ client, name, kind }: ProofHandle & { kind: string }): VNode {
  const [url] = useAnswer(async () => {
    const original = await client.ask("original", name);
    return original && URL.createObjectURL(new Blob([original], { type: "application/json" }));
  }, [name]);
  return (
    <aside class="report" aria-label="About this report">
      <p>
        <strong>A report comes from its sender, and so does the verdict above.</strong> To check it independently, run{" "}
        <code>runproof verify</code> on this file, or drop it on your own copy of the verifier.
      </p>
      {url && (
        <a class="button" href={url} download={name.endsWith(".json") ? name : `${name}.json`}>
          Save the {kind}
        </a>
      )}
    </aside>
  );
}
