import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { kindOf } from "../../src/verify/file-kind.ts";
import { evidenceOf, type Given, itemsOf, type NewItem, NOTHING, withItems } from "../given.ts";
import { embedded, itemsIn, pastedTexts, sample } from "../intake.ts";
import { type Giving, Refusals } from "./giving.tsx";
import { useListener } from "./hooks.ts";
import { Icon } from "./icon.tsx";
import { Verdicts } from "./verdicts.tsx";
import { PasteBox, Welcome } from "./welcome.tsx";

const PASTED = "pasted.json";

export function App(): VNode {
  const [given, setGiven] = useState<Given>();
  /** How many drops, choices and pastes are still being read. */
  const [reading, setReading] = useState(0);
  const [dragging, setDragging] = useState(false);
  const picker = useRef<HTMLInputElement>(null);
  const askedForTrust = useRef(false);

  const change: Giving["change"] = (edit) => setGiven((before = NOTHING) => edit(before));

  async function add(items: NewItem[] | Promise<NewItem[]>): Promise<void> {
    setReading((count) => count + 1);
    const added = await items;
    // A link to an event was to one of the proof that was open.
    if (location.hash && added.some(({ kind }) => kind === "proof")) history.replaceState(null, "", "#");
    change((before) => withItems(before, added));
    setReading((count) => count - 1);
    scrollTo(0, 0);
  }

  /** Keys go to the key field, and all else is a file. */
  function takeText(text: string): void {
    const parts = pastedTexts(text);
    if (parts.length === 0) return void add([{ kind: "refused", name: PASTED, reason: "there was nothing in it" }]);
    if (parts.some((part) => kindOf(part) !== "trust"))
      return void add(itemsIn(parts.map((part) => new File([part], PASTED))));
    change((before) => ({ ...before, keys: [before.keys.trim(), ...parts].join("\n").trim() }));
    scrollTo(0, 0);
  }

  /** A drop or a paste. A field keeps text that is meant for it. */
  function receive(event: Event, data: DataTransfer | null): void {
    const [files, text] = [[...(data?.files ?? [])], data?.getData("text") ?? ""];
    const { target } = event;
    const inField = target instanceof Element && target.matches("input:not([type=checkbox]), textarea:not(.paste)");
    const isEvidence = (part: string): boolean => /^(proof|statement|receipts|close)$/.test(kindOf(part));
    const isFile = (part: string): boolean => isEvidence(part) || /^<!doctype/i.test(part);
    // A search may be for a piece of a proof, but not for one of many lines.
    const mayBeSought = target instanceof HTMLInputElement && target.type === "search" && text.length < 200;
    if (inField && files.length === 0 && (mayBeSought || !pastedTexts(text).some(isFile))) return;
    event.preventDefault();
    if (files.length > 0) void add(itemsIn(files));
    else takeText(text);
  }

  function pick(asTrust = false): void {
    askedForTrust.current = asTrust;
    picker.current!.click();
  }

  function close(): void {
    history.replaceState(null, "", "#");
    change((before) => ({ ...NOTHING, items: itemsOf(before, "trust") }));
  }

  useEffect(() => void embedded().then(setGiven), []);
  useListener("dragover", (event) => {
    event.preventDefault();
    setDragging(event.dataTransfer?.types.includes("Files") ?? false);
  });
  useListener("dragleave", ({ relatedTarget }) => relatedTarget || setDragging(false));
  useListener("drop", (event) => {
    setDragging(false);
    receive(event, event.dataTransfer);
  });
  useListener("paste", (event) => receive(event, event.clipboardData));

  const giving = given && { given, change, pick };
  const hasEvidence = given && evidenceOf(given).length > 0;
  return (
    <div class={dragging ? "dragging" : undefined}>
      <header class="bar">
        <p class="brand">
          <Icon name="logo" /> RunProof <span>verifier</span>
        </p>
        {given && (hasEvidence || given.keys || itemsOf(given, "refused").length > 0) && (
          <div class="actions">
            {hasEvidence && <PasteBox label="Paste here" take={takeText} />}
            <button type="button" onClick={() => pick()}>
              Add…
            </button>
            <button type="button" onClick={close}>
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
            void add(itemsIn([...currentTarget.files!], askedForTrust.current));
            askedForTrust.current = false;
            currentTarget.value = "";
          }}
        />
      </header>
      <main aria-busy={reading > 0}>
        {giving && <Refusals {...giving} asTrust={false} />}
        {giving &&
          (hasEvidence ? (
            <Verdicts {...giving} />
          ) : (
            <Welcome {...giving} take={takeText} trySample={(tampered) => add([sample(tampered)])} />
          ))}
      </main>
      <footer>Everything is checked in this browser. The page makes no request, and stores nothing.</footer>
    </div>
  );
}
