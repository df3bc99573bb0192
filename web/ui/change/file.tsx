// One file of a change: each line with its mark, and under the chosen line, where it came from.
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Mark, MarkedFile, MarkedHunk } from "../../../src/format/marked-diff.ts";
import { counted } from "../../../src/lib/counted.ts";
import { grouped, Text } from "../text.tsx";
import type { Change } from "./change.tsx";
import { linesOf, sizeOf } from "./counts.ts";
import { Dot, MARK_NAMES, Tally } from "./marks.tsx";
import { Origin } from "./origin.tsx";

/** So many lines are laid out at a time. */
const PAGE = 2000;
/** Of a longer line, as in minified code, only so many characters are shown at first. */
const LINE_START = 1000;
/** Stands for a row when what is chosen is a change that no line shows. */
const WHOLE_FILE = -1;

type Row = {
  kind: "added" | "removed" | "same" | "note" | "gap";
  text: string;
  before?: number;
  after?: number;
  mark?: Mark;
};

const KINDS: Record<string, Row["kind"]> = { "+": "added", "-": "removed", "\\": "note" };

function rowsOf(hunks: MarkedHunk[], marks: Mark[]): Row[] {
  const rows: Row[] = [];
  // Where only some lines end in a carriage return, that may be the change.
  const isCrLf = hunks.every(({ lines }) => lines.every((line) => line.endsWith("\r") || line[0] === "\\"));
  for (let { before, after, lines, marks: places } of hunks) {
    if (rows.length > 0 || Math.max(before, after) > 1) rows.push({ kind: "gap", text: "⋯" });
    let next = 0;
    for (const line of lines) {
      const kind = KINDS[line[0]!] ?? "same";
      rows.push({
        kind,
        text: isCrLf ? line.replace(/\r$/, "") : line,
        before: kind === "removed" || kind === "same" ? before++ : undefined,
        after: kind === "added" || kind === "same" ? after++ : undefined,
        mark: kind === "added" || kind === "removed" ? marks[places[next++]!] : undefined,
      });
    }
  }
  return rows;
}

interface FileViewProps {
  change: Change;
  file: MarkedFile;
  startsOpen: boolean;
  /** Nothing is folded. */
  printing: boolean;
}

export function FileView({ change, file, startsOpen, printing }: FileViewProps): VNode {
  const { path, notes, hunks } = file;
  const { added, removed } = useMemo(() => sizeOf([file]), [file]);
  const [open, setOpen] = useState(startsOpen);
  const [shown, setShown] = useState(PAGE);
  const [chosen, setChosen] = useState<number>();
  const rows = useMemo(() => rowsOf(hunks ?? [], change.diff.marks), [file]);
  const toggle = (at: number): void => setChosen(at === chosen ? undefined : at);
  const mark = file.mark === undefined ? undefined : change.diff.marks[file.mark]!;
  const label = (of: Mark, at: number): VNode => (
    <button type="button" class="mark" aria-expanded={at === chosen} onClick={() => toggle(at)}>
      <Dot of={of.class} /> <span>{MARK_NAMES[of.class]}</span>
    </button>
  );

  return (
    <section class="changed-file" aria-label={path} data-path={path}>
      <h3>
        <button type="button" aria-expanded={open} onClick={() => setOpen(!open)}>
          <span class="path">
            <Text of={path} />
          </span>
          {notes.map((note) => (
            <span key={note} class="badge">
              <Text of={note} />
            </span>
          ))}
          <span class="quiet">
            +{grouped(added)} −{grouped(removed)}
          </span>
          <Tally of={(kind) => linesOf(file, kind)} />
        </button>
      </h3>
      {(open || printing) && (
        <div class="lines">
          {mark && (
            <p class="beyond">
              <span class="quiet">The change to the file itself, apart from its lines:</span> {label(mark, WHOLE_FILE)}
            </p>
          )}
          {mark && chosen === WHOLE_FILE && <Origin change={change} mark={mark} />}
          {!hunks && <p class="notice warn">The report had no room for this file's lines. They are counted.</p>}
          {rows.slice(0, printing ? undefined : shown).map((row, at) => [
            // biome-ignore lint/a11y: the button that starts each stretch of lines does the same for the keyboard.
            <div
              key={at}
              class={`line ${row.kind}`}
              data-mark={row.mark?.class}
              onClick={({ target }) => row.mark && isPlainClick(target) && toggle(at)}
            >
              {row.mark && row.mark !== rows[at - 1]?.mark ? (
                label(row.mark, at)
              ) : (
                <span class="mark">{row.mark && <Dot of={row.mark.class} />}</span>
              )}
              <span class="number" data-number={row.before} />
              <span class="number" data-number={row.after} />
              <code>
                <LineText of={row.text} whole={printing} />
              </code>
            </div>,
            at === chosen && <Origin key="origin" change={change} mark={row.mark!} />,
          ])}
          {!printing && rows.length > shown && (
            <p class="more">
              <button type="button" onClick={() => setShown(shown + PAGE)}>
                Show more
              </button>{" "}
              <span class="quiet">{counted(rows.length - shown, "more line")}</span>
            </p>
          )}
        </div>
      )}
    </section>
  );
}

function LineText({ of, whole }: { of: string; whole: boolean }): VNode {
  const [unfolded, setUnfolded] = useState(false);
  if (whole || unfolded || of.length <= LINE_START) return <Text of={of} lines />;
  return (
    <>
      <Text of={of.slice(0, LINE_START)} lines />{" "}
      <button type="button" class="link" onClick={() => setUnfolded(true)}>
        Show {counted(of.length - LINE_START, "more character")}
      </button>
    </>
  );
}

/** Not on a button, which acts by itself, and not the end of selecting text. */
const isPlainClick = (target: EventTarget | null): boolean =>
  !(target as Element).closest("button") && getSelection()!.isCollapsed;
