import type { ComponentChildren, VNode } from "preact";
import { counted } from "../../src/lib/counted.ts";
import { CHECKS } from "../../src/verify/checks.ts";
import type { IntactProof, ProofResult, SignedBy } from "../../src/verify/result.ts";
import { CHECK_LABELS, describeGrade, notesOn } from "../../src/verify/wording.ts";
import { Icon } from "./icon.tsx";
import { grouped, sentence, Text } from "./text.tsx";
import { Banner, Fact, type Tone } from "./verdict.tsx";

/** Only a confirmed signer gets green. If the reader waives that check, the proof passes but stays amber. */
export function lookOf({ verdict, signer }: ProofResult): { tone: Tone; title: string } {
  if (verdict === "failed") return { tone: "bad", title: "Failed" };
  if (verdict === "unproven") return { tone: "warn", title: "Unproven" };
  return signer?.trust === "trusted"
    ? { tone: "good", title: "Verified" }
    : { tone: "warn", title: "Signer not checked" };
}

const MEANINGS = {
  good: "Unchanged since it was sealed, and signed by a key that you trust.",
  warn: "All four checks pass, but that is not enough to rely on it.",
  bad: "Do not rely on this file. Nothing that it claims is shown.",
};

const TRUST = { trusted: "trusted", untrusted: "not confirmed", revoked: "revoked", unchecked: "not checked" };

interface ProofVerdictProps {
  file: string;
  result: ProofResult;
  /** Where the trusted keys came from, unless the reader entered them. */
  trustedBy: string | undefined;
  /** The form for confirming the signer. */
  children: ComponentChildren;
}

export function ProofVerdict({ file, result, trustedBy, children }: ProofVerdictProps): VNode {
  const { verdict, errors, checks, signer } = result;
  const { tone, title } = lookOf(result);
  const proof = verdict === "failed" ? undefined : result.proof;
  // Beside a failure, what would only have left it unproven is a distraction.
  const reasons = errors.filter((error) => error.verdict === verdict);
  const badEvents = result.intact ? [] : errors.flatMap(({ event }) => event ?? []);
  return (
    <section class="card verdict" aria-label="Verdict">
      <Banner tone={tone} verdict={verdict} title={title} file={file}>
        <p>{MEANINGS[tone]}</p>
        <ul>
          {reasons.map(({ code, message }) => (
            <li key={code + message}>
              <Text of={sentence(message)} />
            </li>
          ))}
        </ul>
      </Banner>
      <ul class="checks">
        {CHECKS.map((check) => {
          const { name, passed, failed } = CHECK_LABELS[check];
          const outcome = checks[check];
          return (
            <li key={check} class={outcome === false ? "bad" : outcome && tone === "good" ? "good" : undefined}>
              <Icon name={outcome === null ? "skipped" : outcome ? "good" : "bad"} />
              {outcome === null ? `${name} not checked` : outcome ? passed : failed}
            </li>
          );
        })}
      </ul>
      {badEvents.length > 0 && <Break event={Math.min(...badEvents)} />}
      {signer && (
        <div class="columns">
          <dl class="facts">
            <SignerFact {...signer} trustedBy={trustedBy} />
            {proof && <ProofFacts proof={proof} anchors={result.anchors} />}
          </dl>
          <div class="screen-only">{children}</div>
        </div>
      )}
      {proof && <Scope proof={proof} trusted={signer?.trust === "trusted"} />}
    </section>
  );
}

const Break = ({ event }: { event: number }): VNode => (
  <div class="break">
    <p class="links" aria-hidden="true">
      {event > 4 && <span class="gap">…</span>}
      {[3, 2, 1].map((back) => back < event && <span key={back}>{grouped(event - back)}</span>)}
      <span class="bad">
        <Icon name="bad" /> {grouped(event)}
      </span>
      <span class="gap">…</span>
    </p>
    <p>
      <strong>The first bad event is number {grouped(event)}.</strong> The file was changed or damaged there. Ask its
      sender for the original.
    </p>
  </div>
);

const SignerFact = ({ name, fingerprint, trust, retired, trustedBy }: SignedBy & { trustedBy?: string }): VNode => (
  <Fact name="Signer">
    {name && (
      <>
        <Text of={name} />,{" "}
      </>
    )}
    fingerprint <code>{fingerprint}</code>, {retired && "retired, "}
    <strong>{TRUST[trust]}</strong>
    {trust === "trusted" && (
      <>
        {" "}
        by <Text of={trustedBy ?? "the key that you entered"} />
      </>
    )}
  </Fact>
);

const ProofFacts = ({ proof, anchors }: { proof: IntactProof } & Pick<ProofResult, "anchors">): VNode => (
  <>
    <Fact name="Grade">{describeGrade(proof)}</Fact>
    {notesOn(proof, anchors).map(([name, text], index) => (
      <Fact key={index} name={name}>
        <Text of={text} />
      </Fact>
    ))}
    <Fact name="Proof">
      <code class="hash">{proof.commitments.proof_hash}</code>
    </Fact>
  </>
);

const Scope = ({ proof, trusted }: { proof: IntactProof; trusted: boolean }): VNode => (
  <div class="columns scope">
    <p>
      <strong>It proves</strong> that {trusted ? "the holder of the trusted key" : "someone"} sealed exactly these{" "}
      {counted(proof.commitments.event_count, "event")}, in this order.{" "}
      {!trusted &&
        (proof.inside
          ? "Do not trust its key: a recorder inside a run signs with one that the agent can read."
          : "Until you confirm the signer, that could be anyone.")}
    </p>
    <p>
      <strong>It does not prove</strong> that the agent's log told the truth, that nothing else happened, that the
      signer's clock was right, or that the signer sealed no other version.
    </p>
  </div>
);
