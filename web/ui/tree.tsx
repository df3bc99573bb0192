import type { VNode } from "preact";
import { joined } from "../../src/model/text.ts";
import type { DelegationTree } from "../../src/review/delegation/tree.ts";
import { Icon } from "./icon.tsx";
import { lookOf } from "./proof-verdict.tsx";
import { sentence, Text } from "./text.tsx";

interface ForestProps {
  trees: DelegationTree[];
  selected: string;
  select(file: string): void;
}

export const Forest = (props: ForestProps): VNode => (
  <nav class="card forest" aria-label="Proofs">
    <p>
      <strong>Proofs and their delegations.</strong>{" "}
      <span class="quiet">A proof is no better than the worst of those that it relied on.</span>
    </p>
    <Branches {...props} />
  </nav>
);

const Branches = ({ trees, selected, select }: ForestProps): VNode => (
  <ul>
    {trees.map(({ file, delegated, result, children, repeated }) => {
      const { tone, title } = lookOf(result);
      const agent = delegated?.agentId ?? (result.verdict === "failed" ? "" : result.proof?.header.agent_id);
      const unmatched = result.errors.find(({ code }) => code === "CHILD_MISSING" || code === "CHILD_DIFFERS");
      return (
        <li key={delegated?.event ?? file}>
          <button type="button" disabled={!file} aria-current={file === selected} onClick={() => select(file!)}>
            <span class={`badge ${tone}`}>
              <Icon name={tone} /> {title}
            </span>
            {agent && (
              <strong>
                <Text of={agent} />
              </strong>
            )}
            <span class="quiet">
              <Text of={joined(" ", file, repeated && "(as above)", unmatched && sentence(unmatched.message))} />
            </span>
          </button>
          {children.length > 0 && <Branches trees={children} selected={selected} select={select} />}
        </li>
      );
    })}
  </ul>
);
