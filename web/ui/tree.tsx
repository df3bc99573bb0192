// Several files: their overall result, and each one's, with a proof under those that relied on it.
import type { ComponentChildren, VNode } from "preact";
import { counted } from "../../src/lib/counted.ts";
import { joined } from "../../src/model/text.ts";
import type { DelegationTree } from "../../src/review/delegation/tree.ts";
import { type FileResult, isHeld, type Judged, type Look, lookOf } from "../outcome.ts";
import { type Giving, Remove } from "./giving.tsx";
import { Icon } from "./icon.tsx";
import { sentence, Text } from "./text.tsx";
import { useTitle } from "./verdict.tsx";
import { WorseFiles } from "./worse-files.tsx";

interface RowsProps extends Giving {
  selected: string;
  select(file: string): void;
}

interface ForestProps extends RowsProps {
  judged: Judged;
  overall: Look;
  stale: boolean;
  /** The files only stand behind the chosen one, and none of them is worse. */
  folded: boolean;
  /** The verdict below is a better one, so it does not give the cause. */
  unexplained: boolean;
}

export function Forest(props: ForestProps): VNode {
  const { judged, overall, stale, folded, unexplained } = props;
  const title = stale ? "Verifying…" : overall.title;
  useTitle(title);
  const files = (
    <ul>
      <Branches {...props} trees={judged.trees} />
      {[...judged.results].map(
        ([name, file]) =>
          file.kind !== "proof" && <Row key={name} {...props} name={name} file={file} note={signedBy(file)} />,
      )}
    </ul>
  );
  return (
    <nav class="card forest" aria-label="Files">
      <p class={`overall ${stale ? "" : overall.tone}`} role="status">
        <strong>
          <Icon name={stale ? "skipped" : overall.tone} /> Overall: {title}
        </strong>{" "}
        <span class="quiet">
          The worst of {counted(judged.results.size, "file")}.
          {judged.trees.some(({ children }) => children.length > 0) &&
            " A proof is no better than those that it relied on."}
        </span>
      </p>
      {unexplained && !stale && <WorseFiles {...props} />}
      {folded ? (
        <details>
          <summary>The files</summary>
          {files}
        </details>
      ) : (
        files
      )}
    </nav>
  );
}

/** The name of a statement's file does not tell whose key it needs. */
function signedBy(file: FileResult): string | undefined {
  const signer = file.kind === "statement" ? file.result.signer : undefined;
  return signer && `by ${signer.name || signer.fingerprint}`;
}

const Branches = ({ trees, ...props }: RowsProps & { trees: DelegationTree[] }): VNode => (
  <>
    {trees.map(({ file, delegated, result, children, repeated }) => {
      const unmatched = result.errors.find(({ code }) => code === "CHILD_MISSING" || code === "CHILD_DIFFERS");
      return (
        <Row
          key={delegated?.event ?? file}
          {...props}
          name={file}
          file={{ kind: "proof", result }}
          agent={delegated?.agentId ?? (result.verdict === "failed" ? "" : result.proof?.header.agent_id)}
          note={joined(" ", repeated && "(as above)", unmatched && sentence(unmatched.message))}
        >
          {children.length > 0 && (
            <ul>
              <Branches {...props} trees={children} />
            </ul>
          )}
        </Row>
      );
    })}
  </>
);

interface RowProps extends RowsProps {
  /** Absent for a child that was not given. */
  name: string | undefined;
  file: FileResult;
  agent?: string;
  note?: string;
  children?: ComponentChildren;
}

function Row({ given, change, selected, select, name, file, agent, note, children }: RowProps): VNode {
  const { tone, title } = lookOf(file, isHeld(given));
  const item = given.items.find((one) => one.name === name);
  return (
    <li>
      <div class="item">
        <button
          type="button"
          class="row"
          disabled={!name}
          aria-current={name === selected}
          onClick={() => select(name!)}
        >
          <span class={`badge ${tone}`}>
            <Icon name={tone} /> {title}
          </span>
          {agent && (
            <strong>
              <Text of={agent} />
            </strong>
          )}
          {name && (
            <span class="quiet name">
              <Text of={name} />
            </span>
          )}
          {note && (
            <span class="quiet">
              <Text of={note} />
            </span>
          )}
        </button>
        {item && <Remove item={item} change={change} />}
      </div>
      {children}
    </li>
  );
}
