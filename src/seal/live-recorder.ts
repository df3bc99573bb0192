import type { RunEvent, RunStarted } from "../format/events.ts";
import type { ReceiptKey } from "../format/signed-line.ts";
import { RunProofError, reasonOf } from "../lib/errors.ts";
import { isSameFile } from "../lib/files/paths.ts";
import { ByteWriter } from "../lib/json/bytes.ts";
import { Canonical } from "../lib/json/canonical.ts";
import { JsonError } from "../lib/json/scan.ts";
import { type Placement, placementOf } from "../store/sending/placement.ts";
import { SignerError } from "../store/signer.ts";
import { destinationOf, storeAt, storeOf } from "../store/store.ts";
import { NOT_RECORDED } from "./drafts.ts";
import { Journal, journalKey, journalPath, replayJournal } from "./journal.ts";
import { checkDestination, copyProof, ProofFile } from "./proof-file.ts";
import {
  type EndOfRun,
  Recorder,
  type RecorderParts,
  type RecordingOptions,
  type RunDescription,
  type RunSetup,
} from "./recorder.ts";
import type { Sealed } from "./seal.ts";

class AlteredJournal extends RunProofError {}

/** Records a run as it happens: into a journal, which outlasts a kill, and with its progress reported to a ledger. */
export class LiveRecorder extends Recorder {
  readonly journal: Journal;
  readonly #line = new ByteWriter();

  static async start(options: RecordingOptions, setup: RunSetup): Promise<LiveRecorder> {
    const parts = await Recorder.prepare(options, setup);
    return new LiveRecorder(parts, await journalKey(parts.signer));
  }

  private constructor(parts: RecorderParts, key: ReceiptKey) {
    super(parts);
    this.journal = new Journal(journalPath(this.runId, parts.options.signer), key);
  }

  override describe(description: RunDescription): void {
    super.describe(description);
    this.journal.add({ run: this.run });
  }

  override flush(): void {
    this.guarded(() => this.journal.flush());
    const { reporter, setup } = this.parts;
    if (!reporter || this.count === 0) return;
    reporter.started(this.runId, this.run.header.started_at);
    if (!setup.provisional) reporter.moved(this.runId, { event_count: this.count, entry_hash: this.chain.head! });
  }

  /** Call before starting a command: the ledger's report of the start is then safe from a kill by that command. */
  async begin(start: Omit<RunStarted, "type">): Promise<void> {
    this.record({ type: "run_started", ...start });
    this.flush();
    await this.parts.reporter?.signed();
  }

  /** Seals the events so far as a `running` proof, and goes on recording. */
  async snapshot(out?: string): Promise<Sealed> {
    this.flush();
    const beside = { folder: storeOf(this.run.destination).location, copyTo: this.run.destination.copyTo };
    const destination = out === undefined ? beside : await placementOf(out);
    checkDestination(destination);
    return this.sendOn(await this.#sealJournal(destination), destination);
  }

  override async abandon({ keep }: { keep: boolean }): Promise<void> {
    if (keep || !this.parts.reporter?.begun || this.over) return super.abandon({ keep });
    // An audit would take a run that the ledger has heard of, and that has no proof, for a hidden one.
    this.run.destination = { ...destinationOf(undefined), copyTo: this.run.destination.copyTo };
    await this.seal({ status: "failed", error: "the run could not start" }).then(
      ({ path }) => this.parts.warn(`the ledger had heard of the run, so it is sealed, as failed, in ${path}`),
      (error) => this.parts.warn(reasonOf(error)),
    );
  }

  protected append(event: RunEvent, at: string): void {
    this.#line.length = 0;
    this.chain.write(this.#line, event, at);
    if (at !== NOT_RECORDED) this.journal.add({ event: new Canonical(this.#line.view()) });
  }

  /** An agent can remove or fill the folder that was asked for; this machine's store then takes the proof. */
  protected async writeProof(makeEnd: () => EndOfRun | undefined): Promise<Sealed> {
    const end = makeEnd();
    // For a bucket, this machine's store is the destination already.
    if (this.parts.setup.keepsOwn && !this.run.destination.copyTo)
      return this.#withCopy(await this.#sealJournal(destinationOf(undefined), end));
    try {
      return await this.#sealJournal(this.run.destination, end);
    } catch (error) {
      if (error instanceof AlteredJournal || error instanceof SignerError || !this.parts.options.out) throw error;
      this.parts.warn(`${reasonOf(error)}; the proof goes to the store instead`);
      return this.#sealJournal(destinationOf(undefined), end);
    }
  }

  protected release(keep: boolean): Promise<void> {
    return this.journal.close({ keep });
  }

  async #withCopy(sealed: Sealed): Promise<Sealed> {
    const { destination } = this.run;
    if ("folder" in destination && isSameFile(destination.folder, storeAt().location)) return sealed;
    try {
      return { ...sealed, path: await copyProof(sealed.path, destination, this.runId), stored: sealed.path };
    } catch (error) {
      this.parts.warn(`${reasonOf(error)}; the proof goes to the store instead`);
      return sealed;
    }
  }

  async #sealJournal(destination: Placement, end?: EndOfRun): Promise<Sealed> {
    const { count, journal } = this;
    const file = new ProofFile(destination, this.runId);
    try {
      const { events } = await replayJournal(journal.read(), journal.key, file);
      if (events.count !== count) throw new JsonError("its end is cut off");
      return await this.finish(file, end ? this.chain.root : events, end);
    } catch (error) {
      if (!(error instanceof JsonError)) throw error;
      throw new AlteredJournal(
        `the journal ${journal.path} was altered during the run (${error.message}). It is kept, and nothing is signed`,
      );
    } finally {
      await file.discard();
    }
  }
}
