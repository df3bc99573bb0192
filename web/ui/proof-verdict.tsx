import type { VNode } from "preact";
import { counted } from "../../src/lib/counted.ts";
import { CHECKS } from "../../src/verify/checks.ts";
import type { IntactProof, ProblemCode, ProofResult, SignedBy } from "../../src/verify/result.ts";
import { describeOmissions } from "../../src/verify/verify.ts";
import { CHECK_LABELS, describeGrade, notesOn } from "../../src/verify/wording.ts";
import { type Given, itemsOf, type OptionName, trustOf } from "../given.ts";
import { LOOKS, type Look } from "../outcome.ts";
import type { Giving } from "./giving.tsx";
import { Icon } from "./icon.tsx";
import { grouped, Text } from "./text.tsx";
import { Accept, Fact, Reason, type VerdictParts } from "./verdict.tsx";

const MEANINGS = new Map<Look, string>([
  [LOOKS.verified, "Unchanged since it was sealed, and signed by a key that you trust."],
  [LOOKS.incomplete, "Unchanged, and signed by a key that you trust. You accepted that it is not the whole run."],
  [LOOKS.anySigner, "It is consistent, but you chose not to check who signed it. Anyone could have made it."],
  [LOOKS.unproven, "It matches its signature, but that is not enough to rely on it."],
  [LOOKS.failed, "Do not rely on this file. Nothing that it claims is shown."],
]);

const ACCEPTED_BY: Partial<Record<ProblemCode, OptionName>> = { RUNNING: "allowRunning", WITHHELD: "allowWithheld" };

const TRUST = { trusted: "trusted", untrusted: "not confirmed", revoked: "revoked", unchecked: "not checked" };

type MeaningProps = Pick<Giving, "change"> & { result: Pick<ProofResult, "verdict" | "errors" | "proof">; look: Look };

export function Meaning({ result: { verdict, errors, proof }, look, change }: MeaningProps): VNode {
  // Beside a failure, what would only have left it unproven is a distraction.
  const reasons = errors.filter((error) => error.verdict === verdict);
  const omissions = proof && verdict !== "failed" ? describeOmissions(proof) : [];
  const accepted = omissions.filter(({ code }) => !errors.some((error) => error.code === code));
  return (
    <>
      <p>{MEANINGS.get(look)}</p>
      <ul>
        {reasons.map(({ code, message }) => (
          <li key={code + message}>
            <Reason of={message} />
            <Accept option={ACCEPTED_BY[code]} change={change} />
            {code === "SIGNER_UNTRUSTED" && !proof?.inside && (
              <label for="key" class="accept screen-only">
                Enter their key
              </label>
            )}
          </li>
        ))}
        {accepted.map(({ code, message }) => (
          <li key={code}>
            <Reason of={message} /> <span class="quiet">You accepted that.</span>
          </li>
        ))}
      </ul>
    </>
  );
}

export function proofParts(result: ProofResult, look: Look, { given, change }: Giving): VerdictParts {
  const { verdict, errors, checks, signer } = result;
  const proof = verdict === "failed" ? undefined : result.proof;
  const badEvents = result.intact ? [] : errors.flatMap(({ event }) => event ?? []);
  return {
    meaning: <Meaning result={result} look={look} change={change} />,
    checks: (
      <>
        <ul class="checks">
          {CHECKS.map((check) => {
            const { name, passed, failed } = CHECK_LABELS[check];
            const outcome = checks[check];
            return (
              <li key={check} class={outcome === false ? "bad" : outcome && look.tone === "good" ? "good" : undefined}>
                <Icon name={outcome === null ? "skipped" : outcome ? "good" : "bad"} />
                {outcome === null ? `${name} not checked` : outcome ? passed : failed}
              </li>
            );
          })}
        </ul>
        {badEvents.length > 0 && <Break event={Math.min(...badEvents)} />}
      </>
    ),
    facts: (
      <>
        {signer && <SignerFact signer={signer} given={given} />}
        {proof && <ProofFacts proof={proof} anchors={result.anchors} />}
      </>
    ),
    scope: proof && <Scope proof={proof} trusted={signer?.trust === "trusted"} />,
  };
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

export function SignerFact({ signer, given }: { signer: SignedBy; given: Given }): VNode {
  const { name, publicKey, fingerprint, trust, retired } = signer;
  const role = trust === "revoked" ? trust : retired ? "retired" : "signer";
  const file = itemsOf(given, "trust").find(({ entries }) =>
    entries.some((entry) => entry.key === publicKey && entry.role === role),
  );
  const wasEntered = trust === "trusted" && Array.isArray(trustOf(given).options.signers);
  const source = wasEntered ? "the key that you entered" : file?.name;
  return (
    <Fact name="Signer">
      {name && (
        <>
          <Text of={name} />,{" "}
        </>
      )}
      fingerprint <code>{fingerprint}</code>, {retired && "retired, "}
      <strong>{TRUST[trust]}</strong>
      {source && trust !== "untrusted" && (
        <>
          {" "}
          by <Text of={source} />
        </>
      )}
    </Fact>
  );
}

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
