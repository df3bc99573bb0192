import type { VNode } from "preact";
import { Icon } from "./icon.tsx";
import { Text } from "./text.tsx";

interface WelcomeProps {
  trust: string | undefined;
  pick(): void;
  trySample(tampered: boolean): void;
}

const VERDICTS = [
  ["good", "Verified", "Unchanged, complete, and signed by a key that you confirmed."],
  ["warn", "Unproven", "Unchanged, but you have not confirmed the signer, or part of the run is not there."],
  ["bad", "Failed", "Changed since it was sealed, or signed by the wrong key. You see where it breaks."],
] as const;

export const Welcome = ({ trust, pick, trySample }: WelcomeProps): VNode => (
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
      <button type="button" class="primary" onClick={pick}>
        Choose files
      </button>
      <p class="quiet">
        Also reports, several proofs at once, a trust file, or receipts with their close record. Nothing is uploaded.
      </p>
      {trust && (
        <p>
          Keys from <Text of={trust} /> will be trusted.
        </p>
      )}
    </div>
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
