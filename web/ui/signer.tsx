// Where the reader says whom they trust. The page never shows a proof's own key: pasting that would confirm nothing.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { checkPublicKey } from "../../src/verify/trust.ts";
import { Text } from "./text.tsx";
import { Options } from "./verdict.tsx";

const OPTIONS = {
  allowRunning: "Accept a run that had not ended",
  allowWithheld: "Accept withheld content",
  anySigner: "Do not check the signer",
};

export type TrustChoices = Partial<Record<keyof typeof OPTIONS, boolean>> & { keys?: string[] };

interface SignerFormProps {
  choices: TrustChoices;
  setChoices(choices: TrustChoices): void;
  /** The trust file's name. */
  trust: string | undefined;
  confirmed: boolean;
  pick(): void;
  forgetTrust(): void;
}

export function SignerForm({ choices, setChoices, trust, confirmed, pick, forgetTrust }: SignerFormProps): VNode {
  const [malformed, setMalformed] = useState(false);

  function enter(text: string): void {
    let keys: string[] | undefined;
    try {
      keys = text.match(/[^\s,]+/g)?.map(checkPublicKey);
      setMalformed(false);
    } catch {
      setMalformed(true);
    }
    setChoices({ ...choices, keys });
  }

  return (
    <div class="signer">
      <label for="key">{confirmed ? "Signer's public key" : "Confirm the signer"}</label>
      <div class="field">
        <input
          id="key"
          placeholder="ed25519:…"
          autocomplete="off"
          spellcheck={false}
          aria-invalid={malformed}
          aria-describedby="key-help"
          onInput={({ currentTarget }) => enter(currentTarget.value)}
        />
        <button type="button" onClick={pick}>
          Trust file…
        </button>
      </div>
      <p id="key-help" class="quiet" hidden={confirmed && !malformed}>
        {malformed
          ? "A public key is ed25519: and 64 hex digits. A fingerprint is not enough."
          : "Ask the signer for their public key, by another route than this proof came. “runproof key” prints it."}
      </p>
      {trust && (
        <p class="quiet">
          Using <Text of={trust} />.{" "}
          <button type="button" class="link" onClick={forgetTrust}>
            Stop using it
          </button>
        </p>
      )}
      <Options labels={OPTIONS} chosen={choices} choose={(chosen) => setChoices({ ...choices, ...chosen })} />
    </div>
  );
}
