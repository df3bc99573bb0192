// Making a copy of a proof with content withheld.
import type { VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { reasonOf } from "../../src/lib/errors.ts";
import { parseRange } from "../../src/lib/range.ts";
import type { Redaction } from "../../src/review/redact/redactor.ts";
import type { Repeat } from "../../src/review/redact/repeats.ts";
import type { Selection } from "../../src/review/redact/selection.ts";
import {
  cautionsOf,
  describeCopy,
  describeRedaction,
  describeRepeat,
  namePlace,
} from "../../src/review/redact/wording.ts";
import type { ProofHandle } from "../client.ts";
import { useAnswer } from "./hooks.ts";
import { grouped, linkTo, Text } from "./text.tsx";
import { Notice } from "./verdict.tsx";

const FIELDS = [
  ["tools", "Tools", "Bash, read"],
  ["events", "Events", "#4, 12-40"],
  ["pattern", "Pattern", "@example\\.org"],
] as const;
const LISTED = 50;
const REPEATS_OPEN = 10;
const PLACES_OPEN = 10;

function regexOf(source: string): RegExp {
  try {
    return new RegExp(source, "m");
  } catch (error) {
    throw new Error(`The pattern is not a regular expression (${reasonOf(error)}).`);
  }
}

function selectionOf(form: FormData): Selection {
  const listed = (name: string): string[] => String(form.get(name)).match(/[^\s,]([^,]*[^\s,])?/g) ?? [];
  const events = listed("events")
    .flatMap((part) => part.replace(/\s*[-–]\s*/g, "-").split(/\s+/))
    .map((text) => {
      const range = parseRange(text);
      if (!range) throw new Error("Give events by number, or as a range such as 12-40.");
      return range;
    });
  const patterns = form.get("pattern") ? [regexOf(String(form.get("pattern")))] : [];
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
  const { events, withheld, copies, repeats } = redaction;
  // Copies are what the sender did not ask for, so a long selection does not crowd them out.
  const listed = [false, true]
    .flatMap((copied) => events.filter((event) => Boolean(event.copy) === copied).slice(0, LISTED))
    .sort((a, b) => a.seq - b.seq);
  return (
    <div class="share-preview">
      <h3>This withholds {describeRedaction(redaction)}.</h3>
      <ul class="share-events">
        {listed.map(({ seq, label, text, copy: why }) => (
          <li key={seq}>
            <a href={linkTo(seq)}>#{seq}</a> {why && <span class="badge">{describeCopy(why)}</span>}{" "}
            <Text of={`${label} ${text}`} />
          </li>
        ))}
        {withheld.events > listed.length && <li class="quiet">and {grouped(withheld.events - listed.length)} more</li>}
        {copies.outputs && (
          <li>
            The outputs <span class="badge">{describeCopy(copies.outputs)}</span>
          </li>
        )}
      </ul>
      {cautionsOf(redaction).map((caution) => (
        <p key={caution} class="notice warn">
          <Text of={caution} />
        </p>
      ))}
      <Repeats title="Withheld text that remains whole" repeats={repeats.filter(({ whole }) => whole)} />
      <Repeats title="Words and phrases of it that remain" repeats={repeats.filter(({ whole }) => !whole)} />
      {(withheld.events > 0 || withheld.outputs) && (
        <a class="button" href={url} download={`${name.replace(/(\.runproof)?\.\w+$/, "")}.redacted.runproof.json`}>
          Save the copy
        </a>
      )}
    </div>
  );
}

function Repeats({ title, repeats }: { title: string; repeats: Repeat[] }): VNode | null {
  const [shown, setShown] = useState(REPEATS_OPEN);
  if (repeats.length === 0) return null;
  return (
    <div class="notice warn share-repeats">
      <h4>{title}</h4>
      <ul>
        {repeats.slice(0, shown).map((repeat, at) => (
          <RepeatRow key={at} {...repeat} />
        ))}
      </ul>
      {repeats.length > shown && (
        <button type="button" class="link" onClick={() => setShown(shown * 10)}>
          {grouped(repeats.length - shown)} more
        </button>
      )}
    </div>
  );
}

function RepeatRow(repeat: Repeat): VNode {
  const [all, setAll] = useState(false);
  const places = all ? repeat.places : repeat.places.slice(0, PLACES_OPEN);
  const more = `and ${grouped(repeat.count - places.length)} more`;
  return (
    <li>
      <Text of={describeRepeat(repeat)} />
      {places.map((place, at) => [
        at > 0 ? ", " : " ",
        typeof place === "number" ? <a href={linkTo(place)}>{namePlace(place)}</a> : <Text of={namePlace(place)} />,
      ])}{" "}
      {places.length < repeat.places.length ? (
        <button type="button" class="link" onClick={() => setAll(true)}>
          {more}
        </button>
      ) : (
        places.length < repeat.count && more
      )}
    </li>
  );
}
