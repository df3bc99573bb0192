import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { reasonOf } from "../../src/lib/errors.ts";
import { embedded, type GivenFiles, PASTED, sample, take } from "../intake.ts";
import { isTyping, useListener } from "./hooks.ts";
import { Icon } from "./icon.tsx";
import { Proofs } from "./proofs.tsx";
import { Receipts } from "./receipts.tsx";
import { Notice } from "./verdict.tsx";
import { Welcome } from "./welcome.tsx";

export function App(): VNode {
  const [given, setGiven] = useState<GivenFiles>();
  const [error, setError] = useState<string>();
  const [dragging, setDragging] = useState(false);
  const picker = useRef<HTMLInputElement>(null);
  // New evidence starts afresh: no key, option or verdict of the old carries over.
  const evidence = useMemo(() => ({}), [given?.proofs, given?.receipts]);

  function show(next: GivenFiles): void {
    if (given?.proofs && next.proofs !== given.proofs) history.replaceState(null, "", "#");
    setError(undefined);
    setGiven(next);
  }

  /** A refused file clears the verdict, or the reader could think that the verdict takes that file into account. */
  function refuse(reason: unknown): void {
    setGiven({});
    setError(reasonOf(reason));
  }

  const open = (files: File[]): void => void (files.length > 0 && take(given ?? {}, files).then(show, refuse));
  const pick = (): void => picker.current!.click();

  useEffect(() => void embedded().then(setGiven, refuse), []);
  useListener("dragover", (event) => {
    event.preventDefault();
    setDragging(event.dataTransfer?.types.includes("Files") ?? false);
  });
  useListener("dragleave", ({ relatedTarget }) => relatedTarget || setDragging(false));
  useListener("drop", (event) => {
    event.preventDefault();
    setDragging(false);
    open([...(event.dataTransfer?.files ?? [])]);
  });
  useListener("paste", (event) => {
    const text = event.clipboardData?.getData("text") ?? "";
    if (!isTyping(event))
      open(/^\s*[{<]/.test(text) ? [new File([text], PASTED)] : [...(event.clipboardData?.files ?? [])]);
  });

  const { proofs, receipts, close, trust } = given ?? {};
  return (
    <div class={dragging ? "dragging" : undefined}>
      <header class="bar">
        <p class="brand">
          <Icon name="logo" /> RunProof <span>verifier</span>
        </p>
        {(proofs || receipts || close) && (
          <div class="actions">
            <button type="button" onClick={pick}>
              Open…
            </button>
            <button type="button" onClick={() => show({ trust })}>
              Close
            </button>
          </div>
        )}
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ currentTarget }) => {
            open([...currentTarget.files!]);
            currentTarget.value = "";
          }}
        />
      </header>
      <main>
        {error && <Notice error={error} />}
        {proofs ? (
          <Proofs key={evidence} {...proofs} trust={trust} pick={pick} forgetTrust={() => show({ proofs })} />
        ) : receipts || close ? (
          <Receipts key={evidence} receipts={receipts} close={close} pick={pick} />
        ) : (
          given && (
            <Welcome
              trust={trust?.name}
              pick={pick}
              trySample={(tampered) => show({ trust, proofs: sample(tampered) })}
            />
          )
        )}
      </main>
      <footer>Everything is checked in this browser. The page makes no request, and stores nothing.</footer>
    </div>
  );
}
