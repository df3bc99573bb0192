// The statements and waivers that a clone holds. There may be thousands, so each is verified only when it is needed.
import { STATEMENT_SUFFIX } from "../../format/bundle-start.ts";
import { fingerprintOf } from "../../format/keys.ts";
import {
  type Bundle,
  MAX_LISTED,
  MAX_STATEMENT_BYTES,
  PRINT_LENGTH,
  START_LINES,
  type Statement,
  type Waiver,
} from "../../format/statement.ts";
import { decode } from "../../lib/json/bytes.ts";
import type { SignedBy } from "../../verify/result.ts";
import { type StatementResult, verifyStatement } from "../../verify/statement.ts";
import { isRevoked } from "../../verify/trust.ts";
import type { VerifyOptions } from "../../verify/verify.ts";

/** A file that should be a statement or a waiver, and where it was found. */
export type StatementFile = { name: string; bytes: Uint8Array };

export type NamedResult = StatementResult & StatementFile;
export type SignedStatement = StatementFile & { signer: SignedBy; statement: Statement };
export type SignedWaiver = StatementFile & { signer: SignedBy; waiver: Waiver };

/** What a statement may be looked up by. A `commit` is an id or the fingerprint of a change. */
type Topic = "commit" | "path" | "run" | "session" | "tree";

export class Published {
  /** Files from which not even a topic could be read. */
  readonly junk: string[] = [];
  /** For each session in a statement, when it is claimed to have begun. */
  readonly beginnings: { at: number; name: string }[] = [];
  readonly #options: Pick<VerifyOptions, "trust" | "signers">;
  readonly #files = new Map<string, Set<StatementFile>>();
  readonly #starts = new Map<string, Set<string>>();
  readonly #results = new Map<StatementFile, Promise<NamedResult>>();

  constructor(files: StatementFile[], options: Pick<VerifyOptions, "trust" | "signers">) {
    this.#options = options;
    for (const file of files) this.add(file);
  }

  /** What is read here only says where to look. Nothing is believed before `check`. */
  add(file: StatementFile): void {
    const note = (topic: Topic, name: string | undefined): void => addTo(this.#files, `${topic} ${name}`, file);
    try {
      if (file.bytes.length > MAX_STATEMENT_BYTES) throw new RangeError();
      const { payload } = (JSON.parse(decode(file.bytes).trimStart()) as Bundle).dsseEnvelope;
      const claimed: Partial<Statement> = JSON.parse(Buffer.from(payload, "base64").toString()).predicate;
      const { commits, sessions = [], checked = [] } = claimed;
      if (commits!.length > MAX_LISTED || commits!.length + checked.length === 0) throw new RangeError();
      for (const { id, change, agent = [], possible = [] } of commits!) {
        for (const name of change ? [id, change] : [id]) note("commit", name);
        for (const { path } of possible.flatMap(({ files }) => files)) note("path", path);
        for (const { path, blocks } of agent.flatMap(({ files }) => files)) {
          note("path", path);
          const start = /^\d+\+(\S+)/.exec(blocks)?.[1];
          if (start) addTo(this.#starts, start.slice(0, START_LINES * PRINT_LENGTH), path);
        }
      }
      for (const { runs } of sessions) note("session", runs[0]!.run_id);
      for (const { run_id } of [...sessions.flatMap(({ runs }) => runs), ...checked]) note("run", run_id);
      for (const { runs } of sessions)
        this.beginnings.push({ at: Date.parse(runs[0]!.started_at) || 0, name: file.name });
      for (const { tree } of checked.flatMap(({ checks }) => checks)) note("tree", tree);
    } catch {
      this.junk.push(file.name);
    }
  }

  /** Everything on these topics, with its verdict. */
  check(topic: Topic, ...names: string[]): Promise<NamedResult[]> {
    return Promise.all(
      this.#filesOn(topic, names).map((file) => {
        const verify = async () => ({ ...(await verifyStatement(file.bytes, this.#options)), ...file });
        return this.#results.get(file) ?? this.#results.set(file, verify()).get(file)!;
      }),
    );
  }

  /** Those that are verified, the earliest first. A retired key's are among them. */
  async statements(topic: Topic, ...names: string[]): Promise<SignedStatement[]> {
    const found = (await this.check(topic, ...names)).filter(({ valid, statement }) => valid && statement);
    return (found as SignedStatement[]).sort((a, b) => a.statement.signed_at.localeCompare(b.statement.signed_at));
  }

  /** This key's, the earliest first. The team need not trust it yet. */
  async signedBy(key: string, topic: Topic, ...names: string[]): Promise<Statement[]> {
    const found = await this.check(topic, ...names);
    const own = found.flatMap(({ signer, statement }) => (signer?.publicKey === key && statement) || []);
    return own.sort((a, b) => a.signed_at.localeCompare(b.signed_at));
  }

  async waivers(...names: string[]): Promise<SignedWaiver[]> {
    return (await this.check("commit", ...names)).filter(({ valid, waiver }) => valid && waiver) as SignedWaiver[];
  }

  /** Of the files that were asked about so far, those that are not verified. */
  async rejected(): Promise<NamedResult[]> {
    return (await Promise.all(this.#results.values())).filter(({ valid }) => !valid);
  }

  get trust(): VerifyOptions["trust"] {
    return this.#options.trust;
  }

  /** The names of the files on these topics, whatever their verdicts. */
  namesOn(topic: Topic, ...names: string[]): string[] {
    return this.#filesOn(topic, names).map(({ name }) => name);
  }

  /** The ids of the runs that any file claims to list. */
  runIds(): string[] {
    return [...this.#files.keys()].flatMap((key) => /^run (.*)/s.exec(key)?.[1] ?? []);
  }

  #filesOn(topic: Topic, names: string[]): StatementFile[] {
    return [...new Set(names.flatMap((name) => [...(this.#files.get(`${topic} ${name}`) ?? [])]))];
  }

  /**
   * The names of the files in a trusted key's ref that it did not sign as they are: those that were asked about so far,
   * and those too damaged to say what they were about. Any of them may have held a finding.
   */
  async tampered(): Promise<string[]> {
    const { trust = [], signers } = this.#options;
    const keys = [...trust.map(({ key }) => key), ...(Array.isArray(signers) ? signers : [])];
    const believed = keys.filter((key) => key.startsWith("ed25519:") && !isRevoked(key, trust));
    const refs = new Set(believed.map(fingerprintOf));
    const refOf = (name: string): string => name.split("/")[0]!;
    const foreign = (await this.rejected()).filter(({ name, signer }) => signer?.fingerprint !== refOf(name));
    const names = [...foreign.map(({ name }) => name), ...this.junk.filter((name) => name.endsWith(STATEMENT_SUFFIX))];
    return [...new Set(names)].filter((name) => refs.has(refOf(name)));
  }

  /** The files whose first stated lines may have these prints. */
  filesStartingWith(prints: string): string[] {
    return [...(this.#starts.get(prints) ?? [])];
  }
}

function addTo<T>(sets: Map<string, Set<T>>, key: string, item: T): void {
  if (!sets.get(key)?.add(item)) sets.set(key, new Set([item]));
}
