import type { Context, Grade, Header } from "../format/document.ts";
import type { RunEnded, RunEvent } from "../format/events.ts";
import { type EventRoot, hashOf } from "../format/hashes.ts";
import { EVENT_TYPE, PROFILE } from "../format/schema.ts";
import type { Signer } from "../format/signer.ts";
import { now } from "../format/time.ts";
import { projectAt } from "../git/project.ts";
import type { LedgerReporter } from "../ledger/reporter.ts";
import { RunProofError, reasonOf } from "../lib/errors.ts";
import { ByteWriter } from "../lib/json/bytes.ts";
import { Canonical, canonical, type Plain, plain, type Value } from "../lib/json/canonical.ts";
import { MAX_LINE_BYTES } from "../lib/json/json.ts";
import { outerRun } from "../store/inside.ts";
import { PrivateKey } from "../store/keys.ts";
import { type Placement, placementOf } from "../store/sending/placement.ts";
import { Queue, queueAgain } from "../store/sending/queue.ts";
import { sendAndTell } from "../store/sending/send.ts";
import { type RunSigner, signerFor } from "../store/signer.ts";
import { destinationOf } from "../store/store.ts";
import { CallSeqs, type Paired } from "./call-seqs.ts";
import { EventChain } from "./chain.ts";
import { ciJob } from "./ci-job.ts";
import { NOT_RECORDED } from "./drafts.ts";
import type { RunInfo } from "./journal.ts";
import { CallSources } from "./masking/call-sources.ts";
import { MAX_REMEMBERED } from "./masking/memory.ts";
import { RunMasker } from "./masking/run-masker.ts";
import { decryptSecrets, encryptSecrets } from "./masking/stored-memory.ts";
import { checkDestination, type ProofFile } from "./proof-file.ts";
import { newId, newSalt } from "./random.ts";
import { filesOf, type Sealed, seal, type Warn } from "./seal.ts";

/** What every way of making a proof takes. */
export interface RecordingOptions {
  /** A file, a folder or `s3://bucket/prefix`; by default this machine's store. */
  out?: string;
  agentId?: string;
  /** By default the name of the repository in which the agent works, or else of its folder. */
  project?: string;
  /** Secrets are masked unless this is false. */
  mask?: boolean;
  /** The address of a ledger to report the run to. */
  ledger?: string;
  /** By default this machine's key signs. */
  signer?: Signer;
  /** By default a warning goes to `process.emitWarning`. */
  onWarning?(message: string): void;
}

export interface RunDescription extends Pick<RecordingOptions, "agentId" | "project"> {
  runtime?: string;
  /** Merged into what was said before. Lower the grade before recording the event that calls for it. */
  context?: Context;
}

/** What a source of events says of its run. A user's `RecordingOptions` outrank it. */
export interface RunSetup extends Omit<RunDescription, "agentId"> {
  context: Context & { capture: Grade };
  /** A receipt key that did not come from the environment, to mask as well. */
  receiptKey?: string;
  /** Other secrets that the source holds, such as the headers that it sends. */
  secrets?: string[];
  /** The events may have happened before the recorder began, and so in another job of CI, or in none. */
  backlog?: boolean;
  /** Only to keep the id of a run that has one already, as receipts do. */
  runId?: string;
  /** With no journal, what the proof's draft is named after, so that the next try can find it. By default, the run. */
  draftId?: string;
  /** The proof goes to this machine's store, where a push finds it and a shielded agent does not. `out` gets a copy. */
  keepsOwn?: boolean;
  /** Another recorder will chain these events anew, so a ledger is not told this chain's heads. */
  provisional?: boolean;
  /** That provisional recorder, whose journal is dropped once this one's proof is written. */
  replaces?: Recorder;
  /** The caller sends the proof on to any other store, when that holds nothing up. */
  sendsLater?: boolean;
}

export type RunEnding = Omit<RunEnded, "type"> & { outputs?: Value; at?: string };

/** What only an ended run's proof has. `line` is its `run_ended` event. */
export type EndOfRun = { line: Uint8Array; header: Pick<Header, "status" | "ended_at">; outputs: Plain };

export interface RecorderParts {
  options: RecordingOptions;
  setup: RunSetup;
  destination: Placement;
  signer: RunSigner;
  warn: Warn;
  reporter?: LedgerReporter;
}

const TOO_MANY_SECRETS =
  `the run showed more secrets than can be remembered (${MAX_REMEMBERED}, or 8 MB). ` +
  "The later ones are masked only where a rule finds them, so copies of them may be in the proof";

/** Checks, chains and seals one run's events. `LiveRecorder` and `BatchRecorder` differ in where they keep them. */
export abstract class Recorder {
  readonly runId: string;
  /** How many events have been recorded. */
  count = 0;
  /** Told of each event once it is recorded, with its secrets still in it. It must record none itself. */
  listener: ((event: RunEvent, seq: number) => void) | undefined;
  protected readonly parts: RecorderParts;
  /** Undefined if masking is off. */
  readonly masker: RunMasker | undefined;
  protected readonly chain: EventChain;
  protected readonly run: RunInfo;
  protected over = false;
  readonly #callSeqs = new CallSeqs();
  /** Once an event is lost, no proof may claim to be complete. */
  #failure: { error: unknown } | undefined;
  #closed = false;

  /** Refuses at once a destination that could not be written later. */
  protected static async prepare(options: RecordingOptions, setup: RunSetup): Promise<RecorderParts> {
    const { out, ledger, onWarning: warn = process.emitWarning } = options;
    const destination = await placementOf(out);
    checkDestination(destination);
    if (setup.keepsOwn) checkDestination(destinationOf(undefined));
    const signer = await signerFor(options.signer);
    if (ledger === undefined) return { options, setup, destination, signer, warn };
    const { LedgerReporter } = await import("../ledger/reporter.ts");
    return { options, setup, destination, signer, warn, reporter: new LedgerReporter(ledger, signer, warn) };
  }

  protected constructor(parts: RecorderParts) {
    const { options, setup, destination, signer, reporter } = parts;
    this.parts = parts;
    this.runId = setup.runId ?? newId("run");
    const ownKey = signer instanceof PrivateKey ? signer.secretTexts() : [];
    const secrets = [...ownKey, ...(setup.secrets ?? []), setup.receiptKey ?? ""];
    this.masker = options.mask === false ? undefined : new RunMasker({ secrets, idKey: newSalt() });
    this.chain = new EventChain(this.masker, newSalt, this.masker && new CallSources());
    const header: Header = {
      profile: PROFILE,
      proof_id: "",
      run_id: this.runId,
      agent_id: this.masked(String(options.agentId ?? "agent")),
      project: this.masked(String(options.project ?? setup.project ?? projectAt(process.cwd()) ?? "")),
      runtime: this.masked(String(setup.runtime ?? "custom")),
      started_at: now(),
      ended_at: null,
      status: "running",
    };
    const context: Context = { isolated: false, ...setup.context, ...(!this.masker && { unmasked: true }) };
    // Whatever it sees there, the agent may have chosen.
    const inside = outerRun();
    if (inside) Object.assign(context, { inside, capture: "logged" });
    this.run = { header, context, destination, ledger: reporter?.url };
  }

  /** Chains the event, and keeps it. */
  protected abstract append(event: RunEvent, at: string): void;
  /** Writes the proof of all the events. `end` makes the run's last event, once the chain is up to date. */
  protected abstract writeProof(end: () => EndOfRun | undefined): Promise<Sealed>;
  protected abstract release(keepJournal: boolean): Promise<void>;

  get publicKey(): string {
    return this.parts.signer.publicKey;
  }

  get context(): Readonly<Context> {
    return this.run.context;
  }

  /** Text as the proof would hold it, for a message that quotes the run. */
  masked(text: string): string {
    return this.masker?.maskString(text).text ?? text;
  }

  describe({ agentId, project, runtime, context }: RunDescription): void {
    const { header } = this.run;
    if (agentId !== undefined) header.agent_id = this.masked(String(agentId));
    if (project !== undefined) header.project = this.masked(String(project));
    if (runtime !== undefined) header.runtime = this.masked(String(runtime));
    Object.assign(this.run.context, context);
  }

  /** Adds an event. A `run_started` is supplied if the first is not one. */
  record(event: Exclude<RunEvent, RunEnded> & Paired, at = now()): void {
    this.guarded(() => {
      // A program's own event could otherwise make a proof that no verifier accepts.
      const type: string = event.type;
      if (!EVENT_TYPE.test(type ?? "") || type === "run_ended") throw new RunProofError("that is no event's type");
      if (type === "run_started") {
        if (this.count > 0) throw new RunProofError("a run starts only once");
        this.run.header.started_at = at;
        this.describe({});
        if (!this.parts.setup.backlog) event = { ...event, ci: ciJob() } as typeof event;
      } else if (this.count === 0) {
        this.record({ type: "run_started" }, at);
      }
      this.#callSeqs.pair(event, ++this.count);
      this.append(event, at);
      this.listener?.(event, this.count);
    });
  }

  /** Learns the secrets of an event that an earlier proof holds, and records nothing. */
  study(event: RunEvent & Paired): void {
    if (this.masker) this.guarded(() => this.append(event, NOT_RECORDED));
  }

  /** Once the last event is recorded: the secrets that it showed, encrypted, for the session's next recorder to `recall`. */
  async storedSecrets(): Promise<string | undefined> {
    return this.masker && encryptSecrets(this.masker.memory.values, this.parts.signer);
  }

  /** False if they cannot be read. The earlier events must then be studied. */
  async recall(stored: string | undefined): Promise<boolean> {
    const values = stored === undefined ? undefined : await decryptSecrets(stored, this.parts.signer);
    if (values) this.masker?.memory.adopt(values);
    return values !== undefined;
  }

  /** Makes the events so far outlast a kill, if this recorder can. Throws if an event has been lost. */
  flush(): void {
    this.guarded(() => {});
  }

  /** Ends the run. With no ending, the proof is `running`. If this throws, a journal stays for a later start. */
  async seal(ending?: RunEnding): Promise<Sealed> {
    const { reporter, setup } = this.parts;
    let sealed: Sealed;
    // The journal stays until the ledger's report of the seal is signed too, since recovery can still do that.
    let done = false;
    try {
      if (this.count === 0) this.record({ type: "run_started" }, ending?.at);
      this.flush();
      this.over = true;
      sealed = await this.writeProof(() => ending && this.#end(ending));
      done = (await reporter?.sealed(sealed.document)) ?? true;
    } finally {
      await this.#close(!done);
    }
    if (this.masker?.memory.isFull) this.parts.warn(TOO_MANY_SECRETS);
    if (setup.replaces) await setup.replaces.#close(!done);
    if (reporter && done) sealed.document = await reporter.anchor(filesOf(sealed), sealed.document);
    return this.sendOn(sealed, this.run.destination);
  }

  /** The proof is safe on this machine by now, so nothing that goes wrong here fails the run. */
  protected async sendOn(sealed: Sealed, { copyTo }: Placement): Promise<Sealed> {
    const { warn, setup } = this.parts;
    try {
      const own = sealed.stored ?? sealed.path;
      // A watcher may have sent it before it was anchored.
      if (sealed.document.anchors) await queueAgain(own);
      if (setup.sendsLater) return sealed;
      await sendAndTell({ warn, hurried: true, own });
      return copyTo ? { ...sealed, sentTo: new Queue(copyTo).sentNote(own)?.sentTo } : sealed;
    } catch (error) {
      warn(reasonOf(error));
      return sealed;
    }
  }

  /** Stops without a proof. A journal that is kept becomes a `running` proof on a later start. */
  abandon({ keep }: { keep: boolean }): Promise<void> {
    return this.#close(keep);
  }

  protected guarded(action: () => void): void {
    if (this.#failure) throw this.#failure.error;
    if (this.over) throw new RunProofError("the run has already ended");
    try {
      action();
    } catch (error) {
      this.#failure = { error };
      throw error;
    }
  }

  /** Signs, and stores a file that holds the events. */
  protected async finish(file: ProofFile, events: EventRoot, end: EndOfRun | undefined): Promise<Sealed> {
    if (end) file.nextEvent().copy(end.line);
    const header = { ...this.run.header, ...end?.header, proof_id: newId("proof") };
    // The run may have shown since that a name holds a secret.
    for (const name of ["agent_id", "project", "runtime"] as const) header[name] &&= this.masked(header[name]);
    const [context, outputs] = [{ ...this.run.context }, end?.outputs ?? null];
    const document = await seal({ header, context, events, outputs, outputsSalt: newSalt() }, this.parts.signer);
    return {
      path: await file.finish(document),
      runId: this.runId,
      proofHash: document.commitments.proof_hash,
      status: header.status,
      events: events.count,
      masked: this.chain.masked,
      unread: { ...this.chain.unread },
      document,
    };
  }

  /** Only the first call counts: a seal that failed has closed already, and its journal must stay. */
  async #close(keepJournal: boolean): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    this.over = true;
    this.parts.reporter?.stop();
    await this.release(keepJournal);
  }

  /** The last event is never journalled, so a journal can only ever become a `running` proof. */
  #end({ outputs = null, at = now(), ...ended }: RunEnding): EndOfRun {
    const line = new ByteWriter();
    const event = { type: "run_ended", ...ended } as const;
    // Each of the two may show a secret that the other repeats.
    this.chain.write(line, event, NOT_RECORDED);
    const written = canonical(outputs).bytes;
    const masked = this.masker?.maskAndLearn(written);
    // The outputs have no count of their own, and a verifier adds up the events'.
    this.chain.write(line, event, at, masked?.count);
    const bytes = masked?.bytes ?? written;
    const kept = bytes.length < MAX_LINE_BYTES ? new Canonical(bytes) : { bytes: bytes.length, hash: hashOf(bytes) };
    return { line: line.view(), header: { status: ended.status, ended_at: at }, outputs: plain(kept) };
  }
}
