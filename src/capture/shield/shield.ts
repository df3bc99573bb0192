// The shield: a view of the machine without the key, the journal, the stored proofs or the recorder, in which RunProof's
// own files cannot be changed. The agent runs in it, and so does everything whose doings the agent can choose.
import { scratchRemoved } from "../../git/git.ts";
import { reasonOf } from "../../lib/errors.ts";
import type { Recorder } from "../../seal/recorder.ts";
import type { Warn } from "../../seal/seal.ts";
import { type Account, isIsolated } from "../../store/account.ts";
import { outerRun } from "../../store/inside.ts";
import { processes } from "../process/processes.ts";
import { closeAbandonedNotes, Lookout } from "../strays/lookout.ts";
import { type Enclosure, guardedPaths, NoShield, watchIdentities } from "./guarded.ts";
import { encloseOnLinux } from "./linux.ts";
import { encloseOnMacOs } from "./macos.ts";
import { occupantsOf, shieldOf } from "./occupants.ts";
import { PushServer } from "./push-server.ts";
import { clearOldStandIns, clearStandIn, copyTrustTo, makeStandIn, type StandIn } from "./stand-in.ts";

export interface ShieldOptions {
  /** The agent is kept from the key, where the system allows, unless this is false. */
  shield?: boolean;
}

interface ShieldSetup extends ShieldOptions {
  account: Account;
  /** Whether the agent will start a sandbox of its own. */
  hasOwnSandbox?: boolean;
  warn: Warn;
}

export class Shield {
  readonly runId: string;
  /** Whatever is started with this is inside. */
  readonly account: Account;
  /** The real path of the folder that stands in for RunProof's own. */
  readonly standIn: string;
  readonly #release: () => void;
  readonly #replacedPath: () => string | undefined;
  readonly #warn: Warn;
  readonly #pushes: PushServer;
  readonly #lookout: Lookout;
  #recorder: Recorder | undefined;

  /** Undefined if none is wanted or needed, and with a warning if the system allows none. */
  static async raise(runId: string, setup: ShieldSetup): Promise<Shield | undefined> {
    const { account, warn } = setup;
    await clearOldStandIns(warn);
    await closeAbandonedNotes();
    // Inside a shield there is no key worth keeping.
    if (setup.shield === false || isIsolated(account) || outerRun()) return undefined;
    let standIn: StandIn | undefined;
    let lookout: Lookout | undefined;
    try {
      const isMac = process.platform === "darwin";
      if (isMac && setup.hasOwnSandbox)
        throw new NoShield("macOS lets no sandbox start inside another. Turn the agent's own off, or use `--as USER`");
      const guarded = guardedPaths();
      const replacedPath = watchIdentities(guarded);
      standIn = makeStandIn(runId);
      // The lookout takes its first look while other processes make the enclosure.
      const [enclosure] = await Promise.all([
        (isMac ? encloseOnMacOs : encloseOnLinux)(guarded, standIn.folder),
        Promise.resolve().then(() => (lookout = new Lookout(runId, account.env))),
      ]);
      return new Shield(runId, setup, standIn, enclosure, replacedPath, lookout!);
    } catch (error) {
      warn(
        `there is no shield, so the agent can read the signing key: ${reasonOf(error)}. --no-shield omits this warning`,
      );
      lookout?.discard();
      if (standIn) await clearStandIn(runId, warn).finally(standIn.lock.release);
      return undefined;
    }
  }

  private constructor(
    runId: string,
    { account, warn }: ShieldSetup,
    { folder, lock }: StandIn,
    { enter, variables, close }: Enclosure,
    replacedPath: () => string | undefined,
    lookout: Lookout,
  ) {
    const holds = (pid: number): boolean => shieldOf(pid) === runId;
    this.runId = runId;
    this.account = { ...account, env: { ...account.env, ...variables }, shield: { enter, holds } };
    this.standIn = folder;
    this.#release = () => {
      close();
      lock.release();
    };
    this.#replacedPath = replacedPath;
    this.#warn = warn;
    this.#lookout = lookout;
    this.#pushes = new PushServer(runId, folder, this.account);
  }

  /** Call before anything enters. The shield may go up while the recorder starts, which may make and trust a key. */
  guard(recorder?: Recorder): void {
    copyTrustTo(this.standIn);
    this.#recorder = recorder;
    recorder?.describe({ context: { shielded: true } });
  }

  /** Call before the seal. A proof says `shielded` only if the shield stood to the end. */
  confirm(): void {
    const path = this.#replacedPath();
    if (path === undefined) return;
    this.#warn(
      `${path} was replaced during the run, so the proof is not "shielded". If you did not do that, inspect it`,
    );
    this.#recorder?.describe({ context: { shielded: false } });
  }

  /** Processes that are left stay inside. */
  async lower(): Promise<void> {
    await Promise.all([this.#pushes.close(), scratchRemoved()]);
    const isVacant = occupantsOf(this.runId, processes.find(process.pid)).length === 0;
    this.#lookout.stop(isVacant, this.#warn);
    await clearStandIn(this.runId, this.#warn, isVacant).finally(this.#release);
  }
}
