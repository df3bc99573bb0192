// What the gate says of commits, from their records: each thing once, with the command that mends it.
import { counted } from "../../lib/counted.ts";
import type { CreditedCommit } from "../attribution/attribute.ts";
import type { NamedResult } from "../statements/published.ts";
import { type CommitRecord, nameOfSigner, type Objection, waiverOf } from "./commit-record.ts";
import { KERNEL_RULE, noted, quoted, type RuleFinding, refused, shortId } from "./finding.ts";
import type { Policy } from "./policy.ts";

/** Its message still lacks the command, whose range is known only when every commit has been seen. */
type OpenFinding = RuleFinding & { command?: keyof typeof COMMANDS };

const COMMANDS = {
  waive: (range: string, base: string) => `runproof waive ${range}${base} --reason TEXT`,
  withdraw: (range: string) => `runproof push --withdraw ${range}`,
};

export class CommitFindings {
  readonly #policy: Policy;
  readonly #drafts = new Map<string, OpenFinding>();
  readonly #baseFlag: string;
  #commits = 0;

  /** Commands go by the default branch, unless they are given this other `base`. */
  constructor(policy: Policy, base?: string) {
    this.#baseFlag = base ? ` --base ${shortId(base)}` : "";
    this.#policy = policy;
  }

  /** An exempt commit needs no record of its own, but still answers for the sessions that wrote its lines. */
  add(credited: CreditedCommit, record: CommitRecord, isExempt: boolean): void {
    this.#commits++;
    const objections = record.objections.filter(({ run_id }) => run_id || !isExempt);
    const push = `\`runproof push${this.#baseFlag}\``;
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
      return { ...finding, message: `${finding.message} \`${COMMANDS[command](range, this.#baseFlag)}\`` };
    });
  }
}

const union = <T>(known: T[] = [], more: T[]): T[] => [...new Set([...known, ...more])];

function edited({ name, errors }: NamedResult): OpenFinding {
  const message = `the statement ${name} was edited or damaged (${errors[0]!.message}). Its key's holder removes it with`;
  return { ...refused("statements", message), command: "withdraw" };
}

function ofCoverage({ statements, waivers: [waiver], rejected, stale }: CommitRecord, push: string): OpenFinding[] {
  const unread = statements.at(-1)?.statement.unread_logs;
  if (unread !== undefined && stale.length === 0)
    return unread > 0
      ? [noted("statements", `${counted(unread, "log")} on the author's machine could not be read`)]
      : [];
  if (waiver) return [noted("statements", `waived by ${nameOfSigner(waiver.signer)}: ${quoted(waiver.waiver.reason)}`)];
  if (statements.length === 0) return [{ ...refused("statements", whyUncovered(rejected, push)), command: "waive" }];
  const what = `the policy's rules changed after the statement was made (${stale.join(", ")})`;
  return [refused("statements", `${what}. On this branch, the author runs ${push}`)];
}

function whyUncovered(rejected: NamedResult[], push: string): string {
  const { signer, statement } = rejected.findLast(({ statement }) => statement) ?? {};
  if (!signer)
    return `no trusted statement. On this branch, the author runs ${push}, or else any trusted key accepts it with`;
  // Whoever waives should know what even an untrusted statement admits.
  const broken = new Set(statement!.sessions.flatMap(({ findings }) => findings.map(({ rule }) => rule)));
  const admits = broken.size > 0 ? `, and it has findings under ${quoted([...broken].join(", "))}` : "";
  const opening = `its only statement is by the key ${signer.fingerprint}, which`;
  if (signer.trust === "revoked" || signer.retired)
    return `${opening} is ${signer.trust === "revoked" ? "revoked" : "retired"}${admits}. A trusted key accepts it with`;
  const advice = "If the change adds that key, make sure whose it is. A teammate whose key is trusted accepts it with";
  return `${opening} the base does not trust${admits}. ${advice}`;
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
  return [{ ...refused(rule, `${words}. ${advice} can accept that, with`), ...facts, command: "waive" }];
}

const unrecordedFilesIn = ({ files }: CreditedCommit): string[] =>
  files
    .filter(({ lines, rest }) => [...lines, rest].some((one) => one?.class === "unrecorded"))
    .map(({ diff }) => diff.path);

function wordsFor({ rule, run_id, event }: Objection): string {
  if (rule === KERNEL_RULE) return `these lines come from a session whose log the kernel contradicts, in ${run_id}`;
  if (event > 0) return `these lines come from a session that broke the rule, or left it undecided, in ${run_id}`;
  if (run_id) return `the session of ${run_id} was not held to the rule as it is now`;
  return rule === "log"
    ? "cannot be decided: a log on the author's machine could not be read"
    : "no recorded run wrote some lines";
}
