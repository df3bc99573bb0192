// Seals what is new in the local agents' sessions.
import { basename } from "node:path";
import { reasonOf } from "../../lib/errors.ts";
import type { Lock } from "../../lib/files/lock.ts";
import { BatchRecorder } from "../../seal/batch-recorder.ts";
import { LiveRecorder } from "../../seal/live-recorder.ts";
import { removeDraftsOf } from "../../seal/proof-file.ts";
import type { Recorder, RecordingOptions } from "../../seal/recorder.ts";
import type { Sealed } from "../../seal/seal.ts";
import { isInBucket } from "../../store/bucket/address.ts";
import type { ProofStore } from "../../store/proof-store.ts";
import { queueEarlier } from "../../store/sending/archive.ts";
import { placementOf } from "../../store/sending/placement.ts";
import { destinationOf, storeOf } from "../../store/store.ts";
import { UnknownFormatError } from "../logs/log-reader.ts";
import { END_OF_LOG, IMPORTED, SessionFeed, type SessionOptions } from "../sessions/feed.ts";
import type { SessionSource } from "../sessions/source.ts";
import { Provenance } from "../strays/provenance.ts";
import { SealedEvents } from "./interrupted.ts";
import { NoteKeeper } from "./live-notes.ts";
import { hasNews, lockSession, nameOf, noteRefusal, type SessionState, saveState, stateOf } from "./stretches.ts";

type StretchOptions = Omit<RecordingOptions, "signer"> & Pick<SessionOptions, "live" | "backlog" | "through">;

export const archiveOf = ({ out }: Pick<StretchOptions, "out">): ProofStore =>
  storeOf(destinationOf(isInBucket(out ?? "") ? undefined : out));

/** A bucket is sent what this machine's store has of a session, so no part of one is sealed twice. */
export async function queueSealed(source: SessionSource, options: Pick<StretchOptions, "out">): Promise<void> {
  const { copyTo } = await placementOf(options.out);
  if (!copyTo) return;
  const store = archiveOf(options);
  const { proofs = [] } = await stateOf(source, store);
  await queueEarlier(
    copyTo,
    proofs.map((proof) => store.pathOf(basename(proof))),
  );
}

/** Seals what the archive lacks of a session. Undefined if that is nothing; `busy` if another recorder has it. */
export async function archiveSession(
  source: SessionSource,
  options: StretchOptions,
): Promise<Sealed | "busy" | undefined> {
  await queueSealed(source, options);
  if (!(await hasNews(source, archiveOf(options)))) return undefined;
  try {
    const stretch = await Stretch.open(source, options);
    return stretch ? await stretch.seal(END_OF_LOG) : "busy";
  } catch (error) {
    // A file that is no log is an error only once. If it failed every time, real failures would go unnoticed.
    if (!(error instanceof UnknownFormatError) || (await noteRefusal(source, archiveOf(options)))) throw error;
    (options.onWarning ?? process.emitWarning)(`still not sealed: ${reasonOf(error)}`);
    return undefined;
  }
}

/** The part of a session that no proof holds yet. It keeps other recorders off the session until it is over. */
export class Stretch {
  readonly session: SessionFeed;
  readonly #source: SessionSource;
  readonly #options: StretchOptions;
  readonly #lock: Lock;
  readonly #state: SessionState;
  readonly #recorder: Recorder;
  /** The proofs of earlier tries at this stretch. */
  readonly #interrupted: string[];
  readonly #note: NoteKeeper;
  readonly #provenance: Provenance;
  /** Whether the reading that is under way has given an event. */
  #hasRead = false;

  /** Undefined while another recorder has the session. `options.out` must be a folder. */
  static async open(source: SessionSource, options: StretchOptions): Promise<Stretch | undefined> {
    const held = await lockSession(source);
    if (!held) return undefined;
    let recorder: Recorder | undefined;
    try {
      const draftId = nameOf(source);
      if (held.wasAbandoned) removeDraftsOf(draftId, archiveOf(options));
      const state = await stateOf(source, archiveOf(options));
      const sealed = state.begun && (await SealedEvents.of(state.begun, options.onWarning));
      state.proofHash = sealed?.proofHash ?? state.proofHash;
      const context = { capture: options.live ? "receipted" : "logged", continues: state.proofHash } as const;
      const setup = { ...IMPORTED, context, draftId, backlog: !options.live || options.backlog, sendsLater: true };
      recorder = await (options.live ? LiveRecorder : BatchRecorder).start(options, setup);
      const recalled = await recorder.recall(state.secrets);
      const stretch = new Stretch(source, { ...options, recalled }, held, state, recorder, sealed);
      if (options.live) await stretch.#noteBegun();
      return stretch;
    } catch (error) {
      await recorder?.abandon({ keep: false });
      held.release();
      throw error;
    }
  }

  private constructor(
    source: SessionSource,
    options: StretchOptions & Pick<SessionOptions, "recalled">,
    held: Lock,
    state: SessionState,
    recorder: Recorder,
    sealed: SealedEvents | undefined,
  ) {
    this.#source = source;
    this.#options = options;
    this.#lock = held;
    this.#state = state;
    this.#recorder = recorder;
    this.#interrupted = sealed?.paths ?? [];
    this.#note = new NoteKeeper(recorder);
    this.#provenance = new Provenance(recorder, source, state.readAt ?? state.recordedAt);
    const sift: SessionOptions["sift"] = (event) => {
      if (this.session.changed) this.#provenance.since = 0;
      if (options.live && !this.#hasRead) this.#provenance.presume();
      this.#hasRead = true;
      return sealed ? sealed.sift(event) : event;
    };
    this.session = new SessionFeed(recorder, source, { ...options, cursor: state.history, sift });
  }

  /** Records what is new in a live session, and says whether there was any. */
  async poll(): Promise<boolean> {
    const grew = await this.#note.poll(this.#source, this.session);
    if (this.#hasRead) await this.#provenance.settle();
    this.#hasRead = false;
    this.#note.write();
    return grew;
  }

  /** Undefined if the logs gained nothing that a proof holds. */
  async seal(ended_by: string): Promise<Sealed | undefined> {
    const { live } = this.#options;
    const readAt = Date.now();
    let handedOver = false;
    if (live) this.#note.remove();
    try {
      const { source: main, sources, outputs, at, cursor } = await this.session.finish({ mayGoOn: true });
      if (!main && this.session.bytes > 0) throw new UnknownFormatError(this.#source.name);
      let sealed: Sealed | undefined;
      if (this.session.events > 0) {
        if (this.#hasRead || !live) await this.#provenance.settle();
        if (!live) await this.#noteBegun();
        this.#recorder.describe({ context: { ended_by } });
        handedOver = true;
        sealed = await this.#recorder.seal({ status: "completed", sources, outputs, at: live ? undefined : at });
      }
      const proofHash = sealed?.proofHash ?? this.#state.proofHash;
      const proofs = [...(this.#state.proofs ?? []), ...this.#interrupted, ...(sealed ? [sealed.path] : [])];
      // An interrupted try may have shown secrets that were never stored.
      const unchanged = this.#interrupted.length === 0 ? this.#state.secrets : undefined;
      const secrets = sealed ? await this.#recorder.storedSecrets() : unchanged;
      await saveState(this.#source, archiveOf(this.#options), { history: cursor, proofs, proofHash, secrets, readAt });
      return sealed;
    } finally {
      if (handedOver) this.#lock.release();
      else await this.abandon();
    }
  }

  /** What was journalled is sealed when the session is next opened. */
  async abandon(): Promise<void> {
    this.#note.remove();
    await this.#recorder.abandon({ keep: this.session.events > 0 }).finally(() => this.#lock.release());
  }

  #noteBegun(): Promise<void> {
    const store = archiveOf(this.#options);
    const run = { runId: this.#recorder.runId, at: Date.now(), folder: store.location };
    return saveState(this.#source, store, { ...this.#state, begun: [...(this.#state.begun ?? []), run] });
  }
}
