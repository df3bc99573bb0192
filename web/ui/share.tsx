// Making a copy of a proof with content withheld.
import type { VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { parseRange } from "../../src/lib/range.ts";
import type { Redaction } from "../../src/review/redact/redactor.ts";
import type { Selection } from "../../src/review/redact/selection.ts";
import { cautionsOf, describeRedaction } from "../../src/review/redact/wording.ts";
import type { ProofHandle } from "../client.ts";
import { useAnswer } from "./hooks.ts";
import { grouped, linkTo, Text } from "./text.tsx";
import { Notice } from "./verdict.tsx";

const FIELDS = [
  ["tools", "Tools", "Bash, read"],
  ["events", "Events", "4, 12-40"],
  ["pattern", "Pattern", "@example\\.org"],
] as const;
const LISTED = 50;

function selectionOf(form: FormData): Selection {
  const listed = (name: string): string[] => String(form.get(name)).match(/[^\s,]([^,]*[^\s,])?/g) ?? [];
  const events = listed("events").map((text) => {
    const range = parseRange(text);
    if (!range) throw new Error("Give events by number, or as a range such as 12-40.");
    return range;
  });
  const patterns = form.get("pattern") ? [new RegExp(String(form.get("pattern")), "m")] : [];
  return { tools: listed("tools"), events, patterns, all: form.has("all"), outputs: form.has("outputs") };
}

export function Share({ client, name }: ProofHandle): VNode {
  const [form, setForm] = useState<FormData>();
  const [value, error, pending] = useAnswer(async () => form && client.ask("redact", name, selectionOf(form)), [form]);
  const preview = (event: Event): void => {
    event.preventDefault();
    setForm(new FormData(event.currentTarget as HTMLFormElement));
  };
  // A copy is offered only while the form still says what it withholds.
  const answered = form && !pending;
  return (
    <details class="share screen-only">
      <summary>Share with content withheld</summary>
      <form onSubmit={preview} onInput={() => setForm(undefined)}>
        <p class="quiet">
          The copy still verifies, and says what is withheld. The names of the project and its tools, ids, times and
          exit codes stay.
        </p>
        <div class="share-fields">
          {FIELDS.map(([field, label, example]) => (
            <label key={field} for={`share-${field}`}>
              {label}
              <input id={`share-${field}`} name={field} placeholder={example} autocomplete="off" spellcheck={false} />
            </label>
          ))}
        </div>
        <div class="share-row">
          <label>
            <input type="checkbox" name="outputs" /> The outputs
          </label>
          <label>
            <input type="checkbox" name="all" /> Everything
          </label>
          <button type="submit">{form && pending ? "Working…" : "Preview"}</button>
        </div>
      </form>
      <div aria-live="polite">
        {answered && error && <Notice error={error} />}
        {answered && value && <Preview name={name} {...value} />}
      </div>
    </details>
  );
}

function Preview({ name, redaction, copy }: { name: string; redaction: Redaction; copy: Blob }): VNode {
  const url = useMemo(() => URL.createObjectURL(copy), [copy]);
  useEffect(() => () => URL.revokeObjectURL(url), [url]);
  const { events, withheld } = redaction;
  return (
    <div class="share-preview">
      <h3>This withholds {describeRedaction(redaction)}.</h3>
      <ul>
        {events.slice(0, LISTED).map(({ seq, label, text }) => (
          <li key={seq}>
            <a href={linkTo(seq)}>{seq}</a> <Text of={`${label} ${text}`} />
          </li>
        ))}
        {withheld.events > LISTED && <li class="quiet">and {grouped(withheld.events - LISTED)} more</li>}
      </ul>
      {cautionsOf(redaction).map((caution) => (
        <p key={caution} class="notice warn">
          <Text of={caution} />
        </p>
      ))}
      {(withheld.events > 0 || withheld.outputs) && (
        <a class="button" href={url} download={`${name.replace(/(\.runproof)?\.\w+$/, "")}.redacted.runproof.json`}>
          Save the copy
        </a>
      )}
    </div>
  );
}
