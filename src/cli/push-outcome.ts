// Does a push and says how it went, for the hook, for a person, and for either of them inside a shield.
import type { Clone } from "../git/clone.ts";
import { counted } from "../lib/counted.ts";
import { type Pushed, type PushRequest, push, pushNothing } from "../team/push.ts";
import type { PushOrder } from "../team/push-order.ts";
import { shownAddress } from "../team/remote.ts";
import { Unsent } from "../team/statement-files.ts";
import { mendedLines, pushCommandFor, pushedLines, unsentLines } from "./pushed.ts";
import { EXIT, type Voice } from "./terminal.ts";

/** What no order can say. */
type Terms = Pick<PushRequest, "base" | "revisions" | "askedBy">;

/** Resolves to the exit status. */
export async function carryOut(clone: Clone, order: PushOrder, voice: Voice, terms: Terms = {}): Promise<number> {
  const { to, branches, tagged, commits, dryRun, hook, limit } = order;
  if (limit) clone.patience = () => patienceWithin(limit);
  const request: PushRequest = {
    ...{ to, branches, tagged, revisions: commits?.map((id) => `${id}^!`), ...terms },
    afresh: !hook,
    delivery: dryRun ? "try" : "send",
    pid: hook?.pid,
    warn: (message) => voice.note(`warning: ${message}`),
  };
  if (hook) return pushInHook(clone, request, hook, voice).then(() => EXIT.ok);
  const pushed = await push(clone, request);
  if (order.json) voice.printJson(factsOf(pushed));
  else for (const line of pushedLines(pushed, { dryRun })) voice.print(capitalised(line));
  return pushed.fault ? EXIT.failed : EXIT.ok;
}

/** The push is ended at its limit. Each call of the remote ends well before, so that a statement is kept. */
function patienceWithin({ startedAt, seconds }: NonNullable<PushOrder["limit"]>): number {
  const limit = 1000 * seconds;
  return Math.max(0, Math.min(0.4 * limit, 0.9 * limit - (Date.now() - startedAt)));
}

const capitalised = (line: string): string => line.replace(/^(?![0-9a-f]{12})\w/, (first) => first.toUpperCase());

function factsOf({ remote, commits, unstated, verdicts, ...pushed }: Pushed) {
  const { standing, sent, waiting, fault, findings, unread, innerRuns, failedProofs, restated } = pushed;
  return {
    remote: shownAddress(remote),
    stated: commits.map(({ id, added, removed }) => ({ commit: id, added, removed })),
    unstated: unstated.map(({ id, email }) => ({ commit: id, email })),
    ...{ standing, sent, waiting, fault, findings, unread, innerRuns, failedProofs, restated },
    gate: verdicts[0]?.result ?? null,
  };
}

async function pushInHook(clone: Clone, asked: PushRequest, hook: NonNullable<PushOrder["hook"]>, { note }: Voice) {
  const { to, branches, tagged = [] } = asked;
  const dryRun = asked.delivery === "try";
  const swept = hook.sweepsStatements && !dryRun ? await (await Unsent.of(clone, to.address)).copyPublished() : 0;
  if (swept > 0)
    note(`this push DELETES the remote's statements. They are kept here, and ${pushCommandFor(to)} puts them back`);
  const request: PushRequest = !dryRun && (hook.movesStatements || swept > 0) ? { ...asked, delivery: "hold" } : asked;
  if (branches.length + tagged.length > 0) {
    for (const line of pushedLines(await push(clone, request), { dryRun, inHook: true })) note(line);
  } else if (request.delivery === "send") {
    const sending = await pushNothing(clone, request);
    for (const line of mendedLines(sending)) note(line);
    if (sending.sent > sending.restated.length)
      note(`sent ${counted(sending.sent - sending.restated.length, "statement")} that had been waiting`);
    for (const line of unsentLines(sending, to)) note(line);
  }
}
