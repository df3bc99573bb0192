// What the trusted statements and waivers say of one commit.
import { fingerprintOf } from "../../format/keys.ts";
import type { CommitName, StatedFinding, StatedSession, Statement } from "../../format/statement.ts";
import { isLeftOut } from "../../git/git.ts";
import { encode } from "../../lib/json/bytes.ts";
import type { SignedBy } from "../../verify/result.ts";
import { verifyProof } from "../../verify/verify.ts";
import type { CreditedCommit, CreditedFile } from "../attribution/attribute.ts";
import type { NamedResult, Published, SignedStatement, SignedWaiver } from "../statements/published.ts";
import { KERNEL_RULE } from "./finding.ts";
import type { Policy } from "./policy.ts";
import { sessionRulesOf } from "./session.ts";

/** A finding with event 0 is that its session was not held to the rule as it is now. One with no run is of the commit. */
export type Objection = StatedFinding & {
  /** The keys that stated it, which cannot waive it alone. */
  signers: string[];
};

export interface CommitRecord {
  /** The statements of it by keys that may vouch for it, the earliest first. */
  statements: SignedStatement[];
  waivers: SignedWaiver[];
  /** Files on it that are not intact, or whose key may not vouch for it. */
  rejected: NamedResult[];
  /** The rules that its latest statement did not go by. */
  stale: string[];
  sessions: Map<string, StatedSession>;
  objections: Objection[];
}

export const nameOfSigner = ({ name, publicKey }: SignedBy): string => name ?? fingerprintOf(publicKey);

/** A leaver's key still says who wrote a line, but vouches for nothing new. */
export const mayVouch = ({ retired, publicKey }: SignedBy, { signers }: Policy): boolean =>
  !retired && (signers?.includes(publicKey) ?? true);

export async function recordOf(credited: CreditedCommit, published: Published, policy: Policy): Promise<CommitRecord> {
  const names = [credited.commit.id, credited.fingerprint];
  const isIt = ({ id, change }: CommitName): boolean => id === names[0] || change === names[1];
  const wanted = sessionRulesOf(policy);
  const all = await published.statements("commit", ...names);
  const statements = all.filter(({ signer }) => mayVouch(signer, policy));
  const waivers = (await published.waivers(...names)).filter(({ signer }) => mayVouch(signer, policy));
  const rejected = (await published.check("commit", ...names)).filter(
    ({ valid, signer }) => !valid || !mayVouch(signer!, policy),
  );
  const lacks = statements.map(({ statement }) =>
    wanted.filter((rule) => !goesBy(statement, rule)).map(({ rule }) => rule),
  );

  // Its lines tie it to sessions whoever pushed it, and so does whatever was ever stated of this change.
  const ids = new Set(
    credited.files.flatMap(({ lines, rest, claimed = [] }) =>
      [...lines.map(({ origin }) => origin), rest?.origin, ...claimed].flatMap((origin) => origin?.run.session ?? []),
    ),
  );
  for (const { statement } of all) {
    const named = statement.commits.filter(isIt).flatMap(({ agent, possible }) => [...agent, ...possible]);
    for (const { runs } of statement.sessions)
      if (runs.some(({ run_id }) => named.some((one) => one.run_id === run_id))) ids.add(runs[0]!.run_id);
  }
  const sessions = new Map<string, StatedSession>();
  const objections: Objection[] = [];
  for (const id of ids) {
    const views = await viewsOf(id, published);
    // An edited account of its session may be the very one that had a finding.
    const damaged = (await published.check("session", id)).filter(({ intact }) => !intact);
    rejected.push(...damaged.filter((file) => !rejected.includes(file)));
    sessions.set(id, views.at(-1)!.session);
    const stated = wanted.flatMap((rule) => objectionsUnder(rule, id, views));
    const isSaid = stated.some(({ rule, event }) => rule === "changes" && event > 0);
    objections.push(
      ...stated,
      ...contradictionsIn(views),
      ...(isSaid ? [] : await forbiddenChange(credited, id, views, policy)),
    );
  }

  const signers = statements.map(({ signer }) => signer.publicKey);
  const ofCommit = (rule: string): void => void objections.push({ rule, run_id: "", event: 0, signers });
  let isUnseen = false;
  for (const file of credited.files)
    isUnseen ||= [...file.lines, file.rest].some((one) => one?.class === "unrecorded") && !(await isInnerProof(file));
  if (isUnseen && policy.unaccounted === "refuse") ofCommit("unaccounted");
  if (isUnseen && wanted.some(({ rule }) => rule === "log") && statements.at(-1)?.statement.unread_logs)
    ofCommit("log");
  const stale = lacks.some((rules) => rules.length === 0) ? [] : (lacks.at(-1) ?? []);
  return { statements, waivers, rejected, stale, sessions, objections };
}

/** What a recorder inside a run, such as an MCP proxy, left among the project's proofs. It is no code. */
async function isInnerProof({ diff, lines }: CreditedFile): Promise<boolean> {
  if (!isLeftOut(diff.path) || diff.from !== undefined) return false;
  const { proof, inReport } = await verifyProof(encode(lines.map(({ text }) => text).join("\n")));
  return proof?.inside !== undefined && !inReport;
}

type StatedRule = Statement["rules"][number];

const goesBy = ({ rules }: Statement, { rule, hash }: StatedRule): boolean =>
  rules.some((one) => one.rule === rule && one.hash === hash);

type SessionView = SignedStatement & { session: StatedSession; events: number };

/** Each statement's account of a session: the one that saw least of it first, and otherwise the earliest. */
async function viewsOf(id: string, published: Published): Promise<SessionView[]> {
  const views = (await published.statements("session", id)).map((signed) => {
    const session = signed.statement.sessions.find(({ runs }) => runs[0]!.run_id === id)!;
    return { ...signed, session, events: session.runs.reduce((sum, { counts }) => sum + counts.events, 0) };
  });
  return views.sort((a, b) => a.events - b.events);
}

/** A session grows, and what was undecided in the middle of a call is later decided. So each key's fullest word counts. */
function objectionsUnder(rule: StatedRule, id: string, views: SessionView[]): Objection[] {
  const signers = [...new Set(views.map(({ signer }) => signer.publicKey))];
  const findings = signers.flatMap((key) => {
    const own = views.filter(({ signer }) => signer.publicKey === key);
    const fullest = own.findLast(({ statement, events }) => events === own.at(-1)!.events && goesBy(statement, rule));
    return (
      fullest?.session.findings.filter((one) => one.rule === rule.rule) ?? [{ rule: rule.rule, run_id: id, event: 0 }]
    );
  });
  return findings.map((finding) => ({ ...finding, signers }));
}

/** These are stated under any policy, and no later event takes one back. */
function contradictionsIn(views: SessionView[]): Objection[] {
  const signers = [...new Set(views.map(({ signer }) => signer.publicKey))];
  const findings = views.flatMap(({ session }) => session.findings.filter(({ rule }) => rule === KERNEL_RULE));
  return findings.map((finding) => ({ ...finding, signers }));
}

/** The signer's machine may have misplaced a path. Here it is known which files have the session's lines. */
async function forbiddenChange(
  { files }: CreditedCommit,
  id: string,
  views: SessionView[],
  { changes }: Policy,
): Promise<Objection[]> {
  if (!changes) return [];
  const { PathPatterns } = await import("./path-patterns.ts");
  const [denied, allowed] = [new PathPatterns(changes.deny ?? []), changes.allow && new PathPatterns(changes.allow)];
  const origin = files
    .filter(({ diff: { path } }) => denied.covering(path) || (allowed && !allowed.covering(path)))
    .flatMap(({ lines }) => lines)
    .find((line) => line.class === "agent" && line.origin.run.session === id)?.origin;
  const signers = views.map(({ signer }) => signer.publicKey);
  return origin ? [{ rule: "changes", run_id: origin.run.runId, event: origin.event, signers }] : [];
}

export const isSameFinding = (a: StatedFinding, b: StatedFinding): boolean =>
  a.rule === b.rule && a.run_id === b.run_id && a.event === b.event;

/** The waiver that lifts an objection, if one does. */
export const waiverOf = (objection: Objection, { waivers }: CommitRecord, policy: Policy): SignedWaiver | undefined =>
  waivers.find(
    ({ waiver, signer }) =>
      waiver.findings.some((finding) => isSameFinding(finding, objection)) &&
      (policy.self_waive || !objection.signers.includes(signer.publicKey)),
  );
