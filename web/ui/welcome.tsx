import type { VNode } from "preact";
import { concernsSigner } from "../given.ts";
import { type Giving, SignerForm } from "./giving.tsx";
import { Icon } from "./icon.tsx";

interface WelcomeProps extends Giving {
  take(text: string): void;
  trySample(tampered: boolean): void;
}

/** A phone can paste only into a field, and some of its keyboards do so as if by typing. */
export const PasteBox = ({ label, take }: { label: string; take(text: string): void }): VNode => (
  <textarea
    class="paste"
    rows={1}
    placeholder={label}
    aria-label={label}
    onInput={({ currentTarget }) => {
      if (currentTarget.value.length > 1) take(currentTarget.value);
      currentTarget.value = "";
    }}
  />
);

const VERDICTS = [
  ["good", "Verified", "Unchanged, complete, and signed by a key that you confirmed."],
  ["warn", "Unproven", "Unchanged, but you have not confirmed the signer, or part of the run is not there."],
  ["bad", "Failed", "Changed since it was sealed, or signed by the wrong key. You see where it breaks."],
] as const;

export const Welcome = ({ take, trySample, ...giving }: WelcomeProps): VNode => (
  <div class="welcome">
    <h1>Check what an AI agent did</h1>
    <p class="lead">
      A RunProof is a signed record of an agent's run. Open one to see whether it holds, and to read every message,
      command and edit in it.
    </p>
    <div class="drop card">
      <Icon name="open" />
      <p>
        <strong>Drop a proof here, or paste it</strong>
      </p>
      <div class="actions">
        <button type="button" class="primary" onClick={() => giving.pick()}>
          Choose files
        </button>
        <PasteBox label="Paste here" take={take} />
      </div>
      <p class="quiet">
        Also reports, statements, several proofs, a trust file, or receipts with their close record. Nothing is
        uploaded.
      </p>
    </div>
    {concernsSigner(giving.given) && (
      <div class="card trusting">
        <SignerForm {...giving} />
      </div>
    )}
    <p class="actions">
      <button type="button" onClick={() => trySample(false)}>
        Try a sample
      </button>
      <button type="button" onClick={() => trySample(true)}>
        Try a tampered sample
      </button>
    </p>
    <ul class="legend-cards">
      {VERDICTS.map(([tone, name, meaning]) => (
        <li key={name} class={tone}>
          <h2>
            <Icon name={tone} /> {name}
          </h2>
          <p class="quiet">{meaning}</p>
        </li>
      ))}
    </ul>
  </div>
);
