import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { DelegationTree } from "../../src/review/delegation/tree.ts";
import type { ProofHandle } from "../client.ts";
import type { GivenFiles } from "../intake.ts";
import { useAnswer, useClient } from "./hooks.ts";
import { ProofVerdict } from "./proof-verdict.tsx";
import { RunPanel } from "./run.tsx";
import { SignerForm, type TrustChoices } from "./signer.tsx";
import { Text } from "./text.tsx";
import { Forest } from "./tree.tsx";
import { Notice, Working } from "./verdict.tsx";

type ProofsProps = NonNullable<GivenFiles["proofs"]> & {
  trust: GivenFiles["trust"];
  pick(): void;
  forgetTrust(): void;
};

const WORST_FIRST = ["failed", "unproven", "verified"];

const flattened = (trees: DelegationTree[]): DelegationTree[] =>
  trees.flatMap((tree) => [tree, ...flattened(tree.children)]);

export function Proofs({ sources, origin, options: preset = {}, trust, pick, forgetTrust }: ProofsProps): VNode {
  const [client, progress] = useClient();
  const [opening] = useState(() => client.ask("open", sources));
  const [choices, setChoices] = useState<TrustChoices>(preset);
  const [selected, select] = useState<string>();
  const [trees, error, pending] = useAnswer(async () => {
    await opening;
    const { keys, anySigner, ...options } = choices;
    return client.ask("judge", { ...options, signers: keys ?? (anySigner ? "any" : undefined), trust: trust?.entries });
  }, [choices, trust]);

  if (error) return <Notice error={error} />;
  if (!trees) return <Working progress={progress} />;
  const rank = ({ result }: DelegationTree): number => WORST_FIRST.indexOf(result.verdict);
  const opened = flattened(trees).filter(({ file }) => file);
  // A broken proof is shown before its parents, since only its own verdict names the bad event.
  const tree =
    opened.find(({ file }) => file === selected) ??
    opened.find(({ result }) => !result.intact) ??
    trees.toSorted((a, b) => rank(a) - rank(b))[0]!;
  const { result } = tree;
  const name = tree.file!;
  const alone = sources.length === 1;
  return (
    <div class="stack" aria-busy={pending}>
      {!alone && <Forest trees={trees} selected={name} select={select} />}
      <ProofVerdict file={name} result={result} trustedBy={choices.keys ? undefined : trust?.name}>
        <SignerForm
          {...{ choices, setChoices, pick, forgetTrust }}
          trust={trust?.name}
          confirmed={result.signer?.trust === "trusted"}
        />
        {origin === "sample" && result.signer?.trust === "untrusted" && (
          <p class="quiet">
            To try it, paste the sample's key, as its signer would send it to you: <code class="key">{SAMPLE_KEY}</code>
          </p>
        )}
      </ProofVerdict>
      {origin === "report" && <ReportNote client={client} name={name} />}
      {result.verdict !== "failed" && <RunPanel key={name} client={client} name={name} result={result} alone={alone} />}
    </div>
  );
}

function ReportNote({ client, name }: ProofHandle): VNode {
  const [url] = useAnswer(async () => {
    const original = await client.ask("original", name);
    return original && URL.createObjectURL(new Blob([original], { type: "application/json" }));
  }, [name]);
  return (
    <aside class="card report" aria-label="About this report">
      <p>
        <strong>A report comes from its sender, and so does the verdict above.</strong> To check it independently, run{" "}
        <code>runproof verify</code> on this file, or drop it on your own copy of the verifier. <Text of={name} /> is
        inside it.
      </p>
      {url && (
        <a class="button" href={url} download={name.endsWith(".json") ? name : `${name}.json`}>
          Save the proof
        </a>
      )}
    </aside>
  );
}
