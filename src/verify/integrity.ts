// Runs the four checks on whatever holds a proof: our own file, a report, or a file in Substr8's dialect.
import type { ProofDocument } from "../format/document.ts";
import { proofBytes } from "../format/embedded.ts";
import type { LogDigest } from "../format/events.ts";
import { logDigestOf } from "../format/log-digest.ts";
import { concat, decode } from "../lib/json/bytes.ts";
import type { Ahead, Input } from "../lib/json/input.ts";
import type { Json } from "../lib/json/json.ts";
import { peek } from "../lib/json/peek.ts";
import type { Checks } from "./checks.ts";
import type { EventListener } from "./event.ts";
import { describeMistake, type FileKind, kindOf, TELLING_BYTES } from "./file-kind.ts";
import { runFourChecks } from "./four-checks.ts";
import type { IntactProof } from "./result.ts";
import { checkSubstr8, isSubstr8, MAX_SUBSTR8_BYTES } from "./substr8/dialect.ts";

export interface Integrity {
  checks: Checks;
  inReport?: true;
  wrongFile?: FileKind;
  /** Only if all four pass. */
  proof?: IntactProof;
  /** The logs that the run says that it read. */
  sources?: LogDigest[];
}

/** `ahead` has the `soundDigestOf` those events that another thread has examined. */
export async function checkIntegrity(input: Input, listener?: EventListener, ahead?: Ahead): Promise<Integrity> {
  const found: Pick<Integrity, "inReport" | "sources"> = {};
  const counts = { events: 0, withheld: 0, masked: 0 };

  const [head, chunks] = await peek(input, TELLING_BYTES);
  let isEmpty = false;

  // The header that tells the dialect may come last, so the bytes are kept until an event has passed as ours.
  let kept: Uint8Array[] | undefined = [];
  async function* keeping(): AsyncGenerator<Uint8Array> {
    let length = 0;
    for await (const chunk of proofBytes(chunks, () => (found.inReport = true))) {
      length += chunk.length;
      if (counts.events > 0 || length > MAX_SUBSTR8_BYTES) kept = undefined;
      kept?.push(chunk);
      yield chunk;
    }
    isEmpty = length === 0;
  }

  const tally: EventListener = (event) => {
    counts.events++;
    if (event.withheld) counts.withheld++;
    counts.masked += event.json.get("masked").number() ?? 0;
    if (event.type === "run_ended") found.sources = logDigestsIn(event.content.get("sources"));
    listener?.(event);
  };

  const { checks, members, document } = await runFourChecks(keeping(), tally, ahead);
  if (document) return { ...found, checks, proof: intactProofOf(document, counts) };
  const { inReport } = found;
  if (counts.events > 0) return { inReport, checks };
  if (kept && members && isSubstr8(members)) return { inReport, ...(await checkSubstr8(concat(kept), listener)) };

  // Only a file that has failed is asked what it is, so no mistake about that can pass one or refuse one.
  const kind = kindOf(decode(head));
  if (kind === "proof" || members?.commitments || (kind === "report" && inReport && !isEmpty))
    return { inReport, checks };
  checks.failInstead("schema", { problem: describeMistake(kind) });
  return { checks, wrongFile: kind };
}

const logDigestsIn = (list: Json): LogDigest[] => list.items().flatMap((log) => logDigestOf(log) ?? []);

/** Whatever the member holds, it counts. Only an id is repeated, so that it cannot add words to a verdict. */
const runNamed = (id: unknown): string => (typeof id === "string" && /^[\w.-]{1,100}$/.test(id) ? id : "(unnamed)");

function intactProofOf(document: ProofDocument, counts: { withheld: number; masked: number }): IntactProof {
  const { capture, isolated, shielded, inside, maybe_inside } = document.context;
  return {
    ...document,
    dialect: "runproof",
    grade: inside === undefined && maybe_inside === undefined ? capture! : "logged",
    isolated: isolated === true,
    shielded: shielded === true,
    ...(inside !== undefined && { inside: runNamed(inside) }),
    ...(maybe_inside !== undefined && { maybeInside: runNamed(maybe_inside) }),
    withheld: { events: counts.withheld, outputs: document.commitments.outputs_salt === undefined },
    masked: counts.masked,
    unsigned: [],
  };
}
