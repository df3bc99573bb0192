import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { printable } from "../../src/lib/printable.ts";
import { describeDuration } from "../../src/model/wording.ts";
import { type Bar, type Overview, SETBACKS, type Setback, type StepKind } from "../protocol.ts";
import { Icon } from "./icon.tsx";
import { grouped, linkTo, Text } from "./text.tsx";

export const KIND_NAMES: Partial<Record<StepKind, string>> = {
  message: "Messages",
  command: "Commands",
  edit: "Edits",
  read: "Reads",
  agent: "Agents",
  call: "Other calls",
  node: "Nodes",
  check: "Checks",
};

export const SETBACK_NAMES: Record<Setback, string> = { failed: "Failed", refused: "Refused", cutOff: "Cut off" };

const TICKS = [0, 0.25, 0.5, 0.75, 1];
/** A bar narrower than this share has no room for its name. */
const NAMED_WIDTH = 0.05;

/** A picture of what the steps below tell in words, so the keyboard and screen readers pass over its bars. */
export function Chart({ charts, summary, counts, eventCount }: Overview): VNode | null {
  const [byTime, setByTime] = useState(Boolean(charts.time));
  const tracks = byTime ? charts.time! : charts.order;
  if (tracks.length === 0) return null;
  const timeAt = (share: number): string => (share ? describeDuration(Math.round(share * summary.durationMs!)) : "0");
  const eventAt = (share: number): string => `#${grouped(1 + Math.round(share * (eventCount - 1)))}`;
  const isMixed = tracks.some(({ lanes }) => lanes.flat().some(({ kind }) => kind === "mixed"));
  const described = tracks.map(({ name, lanes }) => (lanes.length > 1 ? `${name}, some in parallel` : name)).join("; ");
  return (
    <figure aria-label={`Timeline of the run: ${described}`}>
      <div class="heading">
        <h3>Timeline</h3>
        <p class="key-to-colours" aria-hidden="true">
          {Object.entries(KIND_NAMES).map(
            ([kind, name]) =>
              counts[kind as StepKind] && (
                <span key={kind} class={kind}>
                  {name}
                </span>
              ),
          )}
          {isMixed && <span class="mixed">Several kinds</span>}
          {SETBACKS.map(
            (one) =>
              counts[one] && (
                <span key={one} class={one}>
                  {SETBACK_NAMES[one]}
                </span>
              ),
          )}
        </p>
        {charts.time && (
          <div class="chips screen-only">
            <button type="button" aria-pressed={byTime} onClick={() => setByTime(true)}>
              By time
            </button>
            <button type="button" aria-pressed={!byTime} onClick={() => setByTime(false)}>
              By event
            </button>
          </div>
        )}
      </div>
      <div class="chart" aria-hidden="true">
        {tracks.map(({ name, lanes }) => (
          <div key={name} class="track">
            <span>{name}</span>
            <div>
              {lanes.map((bars) => (
                <div key={bars[0]!.seq} class="lane">
                  {bars.map((bar) => (
                    <BarView key={bar.seq} {...bar} />
                  ))}
                </div>
              ))}
            </div>
          </div>
        ))}
        <p class="axis">
          {TICKS.map((share) => (
            <span key={share}>{byTime ? timeAt(share) : eventAt(share)}</span>
          ))}
        </p>
      </div>
    </figure>
  );
}

/** A bar that stands for many steps has a band for each setback, as high as its share of them. */
function BarView({ seq, kind, name, steps, setbacks, from, to }: Bar): VNode {
  const had = SETBACKS.filter((one) => setbacks[one] > 0);
  const whole = had.find((one) => setbacks[one] === steps);
  const told = had
    .map((one) => `${steps > 1 ? `${setbacks[one]} ` : ""}${SETBACK_NAMES[one].toLowerCase()}`)
    .join(", ");
  const outcome = steps > 1 ? `, one of ${steps} steps of which ${told || "0 failed"}` : told && `, ${told}`;
  const heightOf = (bands: Setback[]): string =>
    `${(100 * bands.reduce((sum, one) => sum + setbacks[one], 0)) / steps}%`;
  return (
    <a
      href={linkTo(seq)}
      tabIndex={-1}
      class={whole ?? kind}
      title={`#${seq} ${printable(name)}${outcome}`}
      style={{ left: `${from * 100}%`, width: `${(to - from) * 100}%` }}
    >
      {to - from > NAMED_WIDTH && <Text of={name} />}
      {!whole &&
        had.map((one, at) => (
          <i key={one} class={one} style={{ bottom: heightOf(had.slice(0, at)), height: heightOf([one]) }} />
        ))}
    </a>
  );
}

export function Path({ path, summary }: Overview): VNode {
  const { nodes } = summary.counts;
  const shown = path.flat().length;
  return (
    <div>
      <h3>Path through the graph{shown < nodes && ` (the first ${shown} of ${grouped(nodes)} nodes)`}</h3>
      <ol class="path">
        {path.map((together) => (
          <li key={together[0]!.seq}>
            <div>
              {together.map(({ seq, name, failed }) => (
                <a key={seq} href={linkTo(seq)} class={failed ? "bad" : undefined}>
                  <Icon name={failed ? "bad" : "node"} /> <Text of={name || `event ${seq}`} />
                  {failed && " (failed)"}
                </a>
              ))}
            </div>
          </li>
        ))}
      </ol>
    </div>
  );
}
