// What the gate says of commits, from their records: each thing once, with the command that mends it.
import { joinWords } from "../../format/kernel.ts";
import { counted } from "../../lib/counted.ts";
import type { CreditedCommit } from "../attribution/attribute.ts";
import type { NamedResult } from "../statements/published.ts";
import { type CommitRecord, nameOfSigner, type Objection, waiverOf } from "./commit-record.ts";
import { KERNEL_RULE, noted, quoted, type RuleFinding, refused, shortId, withRemedy } from "./finding.ts";
import type { Policy } from "./policy.ts";

/** Its message still lacks the command, whose range is known only when every commit has been seen. */
type OpenFinding = RuleFinding & { command?: "waive" | "withdraw" };

/** The commands that advice names, with the options that they need here. */
export type Commands = { push: string; waive(range: string): string; withdraw(range: string): string };

/** Commands go by the default branch and the usual remote, unless they are given this other `base` or `remote`. */
export function commandsFor(base?: string, remote?: string): Commands {
  const [onBase, toRemote] = [base ? ` --base ${shortId(base)}` : "", remote ? ` --remote ${joinWords([remote])}` : ""];
  return {
    push: `runproof push${onBase}${toRemote}`,
    waive: (range) => `runproof waive ${range}${onBase} --reason TEXT`,
    withdraw: (range) => `runproof push --withdraw ${range}${toRemote}`,
  };
}

export class CommitFindings {
  readonly #policy: Policy;
  readonly #commands: Commands;
  readonly #drafts = new Map<string, OpenFinding>();
  #commits = 0;

  constructor(policy: Policy, commands: Commands) {
    this.#policy = policy;
    this.#commands = commands;
  }

  /** An exempt commit needs no record of its own, but still answers for the sessions that wrote its lines. */
  add(credited: CreditedCommit, record: CommitRecord, isExempt: boolean): void {
    this.#commits++;
    const objections = record.objections.filter(({ run_id }) => run_id || !isExempt);
    const push = `\`${this.#commands.push}\``;
    const drafts = [
      ...record.rejected.filter(({ intact }) => !intact).map(edited),
      ...(isExempt ? [noted("statements", "exempt, on the word of whoever runs the gate")] : ofCoverage(record, push)),
      ...objections.flatMap((objection) => ofObjection(objection, credited, record, this.#policy, push)),
    ];
    for (const draft of drafts) {
      const key = JSON.stringify([draft.rule, draft.outcome, draft.message]);
      const known = this.#drafts.get(key);
      this.#drafts.set(key, {
        ...draft,
        events: union(known?.events, draft.events),
        files: draft.files && union(known?.files, draft.files),
        commits: union(known?.commits, [credited.commit.id]),
      });
    }
  }

  /** A command names exactly the commits that its finding is about, so that it excepts no others. */
  all(wholeRange: string): RuleFinding[] {
    return [...this.#drafts.values()].map(({ command, ...finding }) => {
      if (!command) return finding;
      const commits = finding.commits!.map(shortId);
      const range = commits.length > 1 && commits.length === this.#commits ? wholeRange : commits.join(" ");
      const end = ` \`${this.#commands[command](range)}\``;
      return { ...finding, message: finding.message + end, remedy: finding.remedy + end };
    });
  }
}

const union = <T>(known: T[] = [], more: T[]): T[] => [...new Set([...known, ...more])];

function edited({ name, errors }: NamedResult): OpenFinding {
  const message = `the statement ${name} was edited or damaged (${errors[0]!.message})`;
  return { ...withRemedy(refused("statements", message), "Its key's holder removes it with"), command: "withdraw" };
}

function ofCoverage({ statements, waivers: [waiver], rejected, stale }: CommitRecord, push: string): OpenFinding[] {
  const unread = statements.at(-1)?.statement.unread_logs;
  if (unread !== undefined && stale.length === 0)
    return unread > 0
      ? [noted("statements", `${counted(unread, "log")} on the author's machine could not be read`)]
      : [];
  if (waiver) return [noted("statements", `waived by ${nameOfSigner(waiver.signer)}: ${quoted(waiver.waiver.reason)}`)];
  if (statements.length === 0) {
    const [why, remedy] = whyUncovered(rejected, push);
    return [{ ...withRemedy(refused("statements", why), remedy), command: "waive" }];
  }
  const what = `the policy's rules changed after the statement was made (${stale.join(", ")})`;
  return [withRemedy(refused("statements", what), `On this branch, the author runs ${push}`)];
}

function whyUncovered(rejected: NamedResult[], push: string): [why: string, remedy: string] {
  const { signer, statement } = rejected.findLast(({ statement }) => statement) ?? {};
  if (!signer)
    return ["no trusted statement", `On this branch, the author runs ${push}, or else any trusted key accepts it with`];
  // Whoever waives should know what even an untrusted statement admits.
  const broken = new Set(statement!.sessions.flatMap(({ findings }) => findings.map(({ rule }) => rule)));
  const admits = broken.size > 0 ? `, and it has findings under ${quoted([...broken].join(", "))}` : "";
  const opening = `its only statement is by the key ${signer.fingerprint}, which`;
  if (signer.trust === "revoked" || signer.retired)
    return [
      `${opening} is ${signer.trust === "revoked" ? "revoked" : "retired"}${admits}`,
      "A trusted key accepts it with",
    ];
  const advice = "If the change adds that key, make sure whose it is. A teammate whose key is trusted accepts it with";
  return [`${opening} the base does not trust${admits}`, advice];
}

function ofObjection(
  objection: Objection,
  credited: CreditedCommit,
  record: CommitRecord,
  policy: Policy,
  push: string,
): OpenFinding[] {
  const { rule, run_id: run, event, signers } = objection;
  // The commit's own refusal has said so already.
  if (event === 0 && record.stale.includes(rule) && record.waivers.length === 0) return [];
  const facts = {
    events: event > 0 ? [event] : [],
    run: run || undefined,
    files: rule === "unaccounted" ? unrecordedFilesIn(credited) : undefined,
  };
  const words = wordsFor(objection);
  const lifted = waiverOf(objection, record, policy);
  if (lifted) {
    const message = `${words}. Waived by ${nameOfSigner(lifted.signer)}: ${quoted(lifted.waiver.reason)}`;
    return [{ ...noted(rule, message), ...facts }];
  }
  const who = policy.self_waive || signers.length === 0 ? "a trusted key" : "another trusted key";
  const advice =
    run && event === 0
      ? `Its author runs ${push} on the branch where they committed them, or else ${who}`
      : `Only ${who}`;
  return [{ ...withRemedy(refused(rule, words), `${advice} can accept that, with`), ...facts, command: "waive" }];
}

const unrecordedFilesIn = ({ files }: CreditedCommit): string[] =>
  files
    .filter(({ lines, rest }) => [...lines, rest].some((one) => one?.class === "unrecorded"))
    .map(({ diff }) => diff.path);

function wordsFor({ rule, run_id, event }: Objection): string {
  if (rule === KERNEL_RULE) return `these lines come from a session whose log the kernel contradicts, in ${run_id}`;
  if (rule === "log" && event > 0) return `these lines come from a session whose log is incomplete, in ${run_id}`;
  if (event > 0)
    return `these lines come from a session that broke this rule of the policy, or left it undecided, in ${run_id}`;
  if (run_id) return `the session of ${run_id} was not held to the rule as it is now`;
  return rule === "log"
    ? "cannot be decided: a log on the author's machine could not be read"
    : "no recorded run wrote some lines";
}
