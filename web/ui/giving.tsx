// The controls for what the reader gives. The page never shows a proof's own key: pasting that would confirm nothing.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { counted } from "../../src/lib/counted.ts";
import { joined } from "../../src/model/text.ts";
import {
  type Given,
  type Item,
  itemsOf,
  type OptionName,
  PROOF_OPTIONS,
  RECEIPT_OPTIONS,
  trustOf,
  withOption,
  without,
} from "../given.ts";
import { Text } from "./text.tsx";
import { Reason } from "./verdict.tsx";

export interface Giving {
  given: Given;
  change(edit: (given: Given) => Given): void;
  /** Opens the file chooser. */
  pick(asTrust?: boolean): void;
}

export const Remove = ({ item, change }: Pick<Giving, "change"> & { item: Item }): VNode => (
  <button type="button" class="link remove" onClick={() => change((given) => without(given, item.id))}>
    Remove
    <span class="unseen">
      {" "}
      <Text of={item.name} />
    </span>
  </button>
);

/** Those that were meant as trust files stand by that button, and the others at the top of the page. */
export const Refusals = ({ given, change, asTrust }: Giving & { asTrust: boolean }): VNode => (
  <>
    {itemsOf(given, "refused")
      .filter((item) => Boolean(item.asTrust) === asTrust)
      .map((item) => (
        <div key={item.id} class="notice warn item refused" role="alert">
          <p>
            <strong class="name">
              <Text of={item.name} />
            </strong>
            : <Reason of={item.reason} />
          </p>
          <Remove item={item} change={change} />
        </div>
      ))}
  </>
);

export function SignerForm({ confirmed, ...giving }: Giving & { confirmed?: boolean }): VNode {
  const { given, change, pick } = giving;
  const { problem } = trustOf(given);
  return (
    <div class="signer">
      <label for="key">{confirmed ? "Signer's public key" : "Confirm the signer"}</label>
      <div class="field">
        <textarea
          id="key"
          rows={Math.min(given.keys.split("\n").length + (given.keys ? 1 : 0), 8)}
          placeholder="ed25519:…"
          autocomplete="off"
          autocapitalize="off"
          spellcheck={false}
          aria-invalid={problem !== undefined}
          aria-describedby="key-help"
          value={given.keys}
          onInput={({ currentTarget: { value } }) => change((before) => ({ ...before, keys: value }))}
        />
        <button type="button" onClick={() => pick(true)}>
          Trust file…
        </button>
      </div>
      <p id="key-help" class={problem ? "notice warn" : "quiet"} hidden={confirmed && !problem}>
        <Reason
          of={
            problem ?? "ask the signer for their public key, by another route than this came. `runproof key` prints it"
          }
        />
      </p>
      <Refusals {...giving} asTrust />
      {itemsOf(given, "trust").map((item) => {
        const revoked = item.entries.filter(({ role }) => role === "revoked").length;
        return (
          <div key={item.id} class="item trust quiet">
            <p>
              Using{" "}
              <span class="name">
                <Text of={item.name} />
              </span>{" "}
              ({joined(", ", counted(item.entries.length, "key"), revoked ? `${revoked} revoked` : "")})
            </p>
            <Remove item={item} change={change} />
          </div>
        );
      })}
      <Options {...giving} labels={PROOF_OPTIONS} />
    </div>
  );
}

/** The secret counts from when it is entered until it is edited, so it is always the one in the field. */
export function SecretForm(giving: Giving): VNode {
  const [text, setText] = useState(giving.given.secret);
  const enter = (secret: string): void => giving.change((before) => ({ ...before, secret }));
  return (
    <form
      class="signer"
      onSubmit={(event) => {
        event.preventDefault();
        enter(text);
      }}
    >
      <label for="secret">Receipt key</label>
      <div class="field">
        <input
          id="secret"
          type="password"
          autocomplete="off"
          required
          value={text}
          onInput={({ currentTarget }) => {
            setText(currentTarget.value);
            enter("");
          }}
        />
        <button type="submit" class="primary">
          Verify
        </button>
      </div>
      <Options {...giving} labels={RECEIPT_OPTIONS} />
    </form>
  );
}

/** Those that are ticked are named even while the list is folded. */
function Options({ given, change, labels }: Giving & { labels: Partial<Record<OptionName, string>> }): VNode {
  const names = Object.keys(labels) as OptionName[];
  const ticked = names.filter((name) => given.options[name]).map((name) => labels[name]!.toLowerCase());
  return (
    <details class="options">
      <summary>{joined(": ", "Options", ticked.join("; "))}</summary>
      {names.map((name) => (
        <label key={name}>
          <input
            type="checkbox"
            name={name}
            checked={given.options[name] ?? false}
            onChange={({ currentTarget }) => change(withOption(name, currentTarget.checked))}
          />
          {labels[name]}
        </label>
      ))}
    </details>
  );
}
