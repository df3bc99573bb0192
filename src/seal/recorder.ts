import { basename } from "node:path";
import type { Context, Grade, Header, ProofDocument } from "../format/document.ts";
import type { RunEnded, RunEvent } from "../format/events.ts";
import { type EventRoot, hashOf } from "../format/hashes.ts";
import { EVENT_TYPE, PROFILE } from "../format/schema.ts";
import { now } from "../format/time.ts";
import type { Witness } from "../ledger/witness.ts";
import { RunProofError, reasonOf } from "../lib/errors.ts";
import { ByteWriter } from "../lib/json/bytes.ts";
import { Canonical, canonicalView, type Plain, plain, type Value } from "../lib/json/canonical.ts";
import { MAX_LINE_BYTES } from "../lib/json/lines.ts";
import { JsonError } from "../lib/json/scan.ts";
import type { PrivateKey } from "../store/keys.ts";
import { signingKey } from "../store/own-key.ts";
import { type Destination, destinationOf } from "../store/store.ts";
import { anchored } from "./anchored.ts";
import { BulkChain } from "./bulk-chain.ts";
import { EventChain } from "./chain.ts";
import { Journal, journalKey, type RunFacts, replayJournal } from "./journal.ts";
import { Masker } from "./masking/masker.ts";
import { OpenCalls, type Paired } from "./open-calls.ts";
import { checkDestination, ProofFile, prepareFolder } from "./proof-file.ts";
import { newId, newSalt } from "./random.ts";
import { seal } from "./seal.ts";

interface RunDescription {
  agentId?: string;
  /** By default the name of the current folder. */
  project?: string;
  runtime?: string;
  /** Merged into what was said before. Lower the grade before recording the event that calls for it. */
  context?: Context;
}

export interface RecorderOptions extends RunDescription {
  context: Context & { capture: Grade };
  /** A file, or a folder; by default the store. */
  out?: string;
  /** Secrets are masked unless this is false. */
  mask?: boolean;
  /** A receipt key that did not come from the environment, to mask as well. */
  receiptKey?: string;
  /** False where the events can be read again, as from a finished log: they then go straight into the proof. */
  journal?: boolean;
  /** Only to keep the id of a run that has one already, as receipts do. */
  runId?: string;
  /** The address of a ledger to tell of the run. Without a journal, it hears only of the seal. */
  ledger?: string;
  /** Another recorder will chain these events anew, so a ledger is not told this chain's heads. */
  provisional?: boolean;
  /** That provisional recorder, whose journal is dropped once this one's proof is written. */
  replaces?: Recorder;
  warn(message: string): void;
}

export interface Sealed {
  path: string;
  runId: string;
  proofHash: string;
  status: Header["status"];
  events: number;
  /** How many secrets were masked. */
  masked: number;
  document: ProofDocument;
}

export type Ending = Omit<RunEnded, "type"> & { outputs?: Value; at?: string };

/** Chains, keeps and seals one run's events. Every source of proofs records through this. */
export class Recorder {
  readonly runId: string;
  readonly #options: RecorderOptions;
  readonly #key: PrivateKey;
  readonly #masker: Masker | undefined;
  readonly #chain: EventChain;
  readonly #run: RunFacts;
  readonly #store: Journal | ProofFile;
  readonly #bulk: BulkChain | undefined;
  readonly #witness: Witness | undefined;
  readonly #openCalls = new OpenCalls();
  #count = 0;
  readonly #event = new ByteWriter();
  /** Once an event is lost, no proof may claim to be complete. */
  #failure: { error: unknown } | undefined;
  #over = false;
  #closed = false;

  /** Refuses at once a destination that it could not write later. */
  static async start(options: RecorderOptions): Promise<Recorder> {
    const destination = destinationOf(options.out);
    checkDestination(destination);
    const key = await signingKey();
    if (options.ledger === undefined) return new Recorder(options, destination, key);
    const { Witness } = await import("../ledger/witness.ts");
    return new Recorder(options, destination, key, new Witness(options.ledger, key, options.warn));
  }

  private constructor(options: RecorderOptions, destination: Destination, key: PrivateKey, witness?: Witness) {
    this.#witness = witness;
    this.runId = options.runId ?? newId("run");
    this.#options = options;
    this.#key = key;
    this.#masker =
      options.mask === false ? undefined : new Masker(process.env, options.receiptKey ? [options.receiptKey] : []);
    this.#chain = new EventChain({ salt: newSalt, masker: this.#masker });
    const header: Header = {
      profile: PROFILE,
      proof_id: "",
      run_id: this.runId,
      agent_id: "agent",
      project: basename(process.cwd()),
      runtime: "custom",
      started_at: now(),
      ended_at: null,
      status: "running",
    };
    this.#run = { header, context: { isolated: false }, destination, ledger: witness?.url };
    this.#store = options.journal === false ? new ProofFile(destination) : new Journal(this.runId, key);
    this.#bulk = this.#store instanceof ProofFile ? new BulkChain(this.#chain, this.#store, this.#masker) : undefined;
    this.describe(options);
  }

  /** How many events there are, and with a journal the last one's `entry_hash`. */
  get head(): { count: number; hash: string | null } {
    return { count: this.#count, hash: this.#chain.head };
  }

  /** Text as the proof would hold it, for a message that quotes the run. */
  masked(text: string): string {
    return this.#masker?.maskString(text).text ?? text;
  }

  describe({ agentId, project, runtime, context }: RunDescription): void {
    const { header } = this.#run;
    header.agent_id = this.masked(String(agentId ?? header.agent_id));
    header.project = this.masked(String(project ?? header.project));
    header.runtime = this.masked(String(runtime ?? header.runtime));
    Object.assign(this.#run.context, context);
    if (this.#store instanceof Journal) this.#store.describe(this.#run);
  }

  /** Adds an event, which `flush` then puts in the journal. A `run_started` is supplied if the first is not one. */
  record(event: Exclude<RunEvent, RunEnded> & Paired, at = now()): void {
    this.#guarded(() => {
      // A program's own event could otherwise make a proof that no verifier accepts.
      const type: string = event.type;
      if (!EVENT_TYPE.test(type ?? "") || type === "run_ended") throw new RunProofError("that is no event's type");
      if (this.#count === 0) {
        this.#run.header.started_at = at;
        this.describe({});
        if (event.type !== "run_started") this.#append({ type: "run_started" }, at);
      } else if (event.type === "run_started") {
        throw new RunProofError("a run starts only once");
      }
      this.#append(this.#openCalls.pair(event, this.#count + 1), at);
    });
  }

  flush(): void {
    this.#guarded(() => this.#store instanceof Journal && this.#store.flush());
    if (!this.#witness || !(this.#store instanceof Journal) || this.#count === 0) return;
    this.#witness.started(this.runId, this.#run.header.started_at);
    if (this.#options.provisional) return;
    this.#witness.moved(this.runId, { event_count: this.#count, entry_hash: this.#chain.head! });
  }

  /** Seals the events so far as a `running` proof, and goes on recording. It needs a journal. */
  async snapshot(out?: string): Promise<Sealed> {
    if (this.#count === 0) this.record({ type: "run_started" });
    this.flush();
    const destination = out === undefined ? { folder: prepareFolder(this.#run.destination) } : destinationOf(out);
    checkDestination(destination);
    return this.#sealJournal(this.#store as Journal, destination);
  }

  /** Ends the run. With no ending, the proof is `running`. If this throws, the journal stays for a later start. */
  async seal(ending?: Ending): Promise<Sealed> {
    const store = this.#store;
    let sealed: Sealed | undefined;
    try {
      if (this.#count === 0) this.record({ type: "run_started" }, ending?.at);
      this.flush();
      this.#over = true;
      this.#bulk?.settle();
      const last = ending && this.#end(ending);
      sealed = await (store instanceof ProofFile
        ? this.#finish(store, this.#chain.root, last)
        : this.#sealAnywhere(store, last));
      this.#witness?.sealed(sealed.document);
    } finally {
      await this.#close({ keep: !sealed });
    }
    if (this.#options.replaces) await this.#options.replaces.#close({ keep: false });
    return this.#witness ? anchored(sealed, this.#witness, this.#options.warn) : sealed;
  }

  /** Stops without a proof. A journal that is kept becomes a `running` proof on a later start. */
  async abandon({ keep }: { keep: boolean }): Promise<void> {
    if (keep || !this.#witness?.begun || this.#over) return this.#close({ keep });
    // To a ledger that has heard of it, a run with no proof is a hidden one.
    this.#run.destination = destinationOf(undefined);
    await this.seal({ status: "failed", error: "the run could not start" }).then(
      ({ path }) => this.#options.warn(`the ledger had heard of the run, so it is sealed, as failed, in ${path}`),
      (error) => this.#options.warn(reasonOf(error)),
    );
  }

  /** Only the first call counts: a seal that failed has closed already, and its journal must stay. */
  async #close({ keep }: { keep: boolean }): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    this.#over = true;
    this.#witness?.stop();
    await this.#bulk?.close();
    await (this.#store instanceof Journal ? this.#store.close({ keep }) : this.#store.discard());
  }

  #guarded(action: () => void): void {
    if (this.#failure) throw this.#failure.error;
    if (this.#over) throw new RunProofError("the run has already ended");
    try {
      action();
    } catch (error) {
      this.#failure = { error };
      throw error;
    }
  }

  #append(event: RunEvent, at: string): void {
    this.#count++;
    this.#bulk?.add(event, at);
    if (this.#store instanceof Journal) {
      this.#event.length = 0;
      this.#chain.write(this.#event, event, at);
      this.#store.addEvent(this.#event.view());
    }
  }

  /** The last event is never journalled, so a journal can only ever become a `running` proof. */
  #end({ outputs = null, at = now(), ...ended }: Ending): Last {
    const line = new ByteWriter();
    this.#chain.write(line, { type: "run_ended", ...ended }, at);
    const written = canonicalView(outputs);
    const masked = this.#masker?.mask(written);
    this.#chain.masked += masked?.count ?? 0;
    const bytes = masked?.bytes ?? written;
    const kept = bytes.length < MAX_LINE_BYTES ? new Canonical(bytes) : { bytes: bytes.length, hash: hashOf(bytes) };
    return { line: line.view(), header: { status: ended.status, ended_at: at }, outputs: plain(kept) };
  }

  /** An agent can remove or fill the folder that was asked for; the store then takes the proof. */
  async #sealAnywhere(journal: Journal, last: Last | undefined): Promise<Sealed> {
    try {
      return await this.#sealJournal(journal, this.#run.destination, last);
    } catch (error) {
      if (error instanceof AlteredJournal || this.#options.out === undefined) throw error;
      this.#options.warn(`${reasonOf(error)}; the proof goes to the store instead`);
      return this.#sealJournal(journal, destinationOf(undefined), last);
    }
  }

  async #sealJournal(journal: Journal, destination: Destination, last?: Last): Promise<Sealed> {
    const expected = this.#chain.root.count - (last ? 1 : 0);
    const file = new ProofFile(destination, this.runId);
    try {
      const { events } = await replayJournal(journal.read(), journalKey(this.#key), file);
      if (events.count !== expected) throw new JsonError("its end is cut off");
      return await this.#finish(file, last ? this.#chain.root : events, last);
    } catch (error) {
      throw error instanceof JsonError ? new AlteredJournal(journal.path, error) : error;
    } finally {
      await file.discard();
    }
  }

  async #finish(file: ProofFile, events: EventRoot, last: Last | undefined): Promise<Sealed> {
    if (last) file.nextEvent().copy(last.line);
    const header = { ...this.#run.header, ...last?.header, proof_id: newId("proof") };
    const unsealed = {
      header,
      context: { ...this.#run.context },
      events,
      outputs: last?.outputs ?? null,
      outputsSalt: newSalt(),
    };
    const document = seal(unsealed, this.#key);
    const path = await file.finish(document);
    const { proof_hash: proofHash } = document.commitments;
    return {
      path,
      runId: this.runId,
      proofHash,
      status: header.status,
      events: events.count,
      masked: this.#chain.masked,
      document,
    };
  }
}

/** What only an ended run has. */
interface Last {
  line: Uint8Array;
  header: Pick<Header, "status" | "ended_at">;
  outputs: Plain;
}

class AlteredJournal extends RunProofError {
  constructor(path: string, cause: Error) {
    super(`the journal ${path} was altered during the run (${cause.message}). It is kept, and nothing is signed`);
  }
}
