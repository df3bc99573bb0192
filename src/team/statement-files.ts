// The statements that a clone has fetched, and those that wait on this machine to be sent.
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { sha256 } from "#platform";
import { ifThere } from "../capture/process/processes.ts";
import { fingerprintOf } from "../format/keys.ts";
import { type Bundle, MAX_STATEMENT_BYTES } from "../format/statement.ts";
import type { Clone } from "../git/clone.ts";
import {
  fetchStatements,
  filesIn,
  keyOfRef,
  nameOfStatement,
  publishStatements,
  type RefFile,
  statementRefs,
} from "../git/statement-refs.ts";
import { reasonOf } from "../lib/errors.ts";
import { writeAtomically } from "../lib/files/write.ts";
import { decode } from "../lib/json/bytes.ts";
import type { StatementFile } from "../review/statements/published.ts";
import { homePaths, makePrivateFolder } from "../store/folders.ts";

async function listed(clone: Clone, remotes: string[]): Promise<RefFile[]> {
  const refs = [...(await statementRefs(clone, remotes))];
  return (await Promise.all(refs.map(([ref, commit]) => filesIn(clone, ref, commit)))).flat();
}

const contentOf = async (clone: Clone, { blob, size }: RefFile): Promise<Uint8Array> =>
  (size <= MAX_STATEMENT_BYTES && (await clone.objects.read(blob))?.bytes) || new Uint8Array();

/** Each is named by its key's fingerprint and its file. */
export async function fetchedStatements(clone: Clone, remotes: string[]): Promise<StatementFile[]> {
  const files = new Map((await listed(clone, remotes)).map((file) => [file.blob, file]));
  return Promise.all(
    [...files.values()].map(async (file) => ({
      name: `${keyOfRef(file.ref)}/${file.name}`,
      bytes: await contentOf(clone, file),
    })),
  );
}

/** A remote's files as last fetched, by the fingerprint in the name of their ref. */
export async function filesByKey(clone: Clone, remote: string): Promise<Map<string, StatementFile[]>> {
  const sets = new Map<string, StatementFile[]>();
  for (const file of await listed(clone, [remote])) {
    const key = keyOfRef(file.ref);
    if (!sets.has(key)) sets.set(key, []);
    sets.get(key)!.push({ name: file.name, bytes: await contentOf(clone, file) });
  }
  return sets;
}

/** Undefined for a file that is no statement. */
const signerOf = ({ bytes }: StatementFile): string | undefined =>
  ifThere(() => fingerprintOf((JSON.parse(decode(bytes)) as Bundle).verificationMaterial.publicKey.hint));

/** How many files were sent, how many still wait, and why. */
export type Sending = { sent: number; waiting: number; fault?: string };

/** What is signed for one remote and has not reached it. */
export class Unsent {
  readonly #clone: Clone;
  readonly #remote: string;
  readonly #folder: string;

  /** It goes by the remote's address, so that it outlasts the clone, and no other remote gets it. */
  static async of(clone: Clone, remote: string): Promise<Unsent> {
    const url = (await clone.setting(`remote.${remote}.url`)) ?? remote;
    const address = url.includes(":") ? url : resolve(clone.top ?? clone.folder, url);
    return new Unsent(clone, remote, join(homePaths().state, "unsent", sha256(address).slice(0, 16)));
  }

  private constructor(clone: Clone, remote: string, folder: string) {
    this.#clone = clone;
    this.#remote = remote;
    this.#folder = folder;
  }

  /** Another process may be sending them meanwhile. */
  files(): StatementFile[] {
    const names = (ifThere(() => readdirSync(this.#folder)) ?? []).filter((name) => name.endsWith(".sigstore.json"));
    return names.flatMap((name) => ifThere(() => ({ name, bytes: readFileSync(join(this.#folder, name)) })) ?? []);
  }

  async add(bytes: Uint8Array): Promise<StatementFile> {
    const name = nameOfStatement(bytes);
    await writeAtomically(join(makePrivateFolder(this.#folder), name), bytes);
    return { name, bytes };
  }

  drop(name: string): void {
    rmSync(join(this.#folder, name), { force: true });
  }

  /** Keeps all that the remote has, to be sent to it again. Resolves to how many files that is. */
  async copyPublished(): Promise<number> {
    await fetchStatements(this.#clone, this.#remote);
    const files = (await fetchedStatements(this.#clone, [this.#remote])).filter(signerOf);
    for (const { bytes } of files) await this.add(bytes);
    return files.length;
  }

  /** Each goes to the ref of the key that signed it, which may have been replaced since. */
  async send(): Promise<Sending> {
    const files = this.files();
    const sending: Sending = { sent: 0, waiting: files.length };
    for (const key of new Set(files.map(signerOf))) {
      const own = files.filter((file) => signerOf(file) === key);
      try {
        if (key === undefined) throw new Error(`${join(this.#folder, own[0]!.name)} is damaged; delete it`);
        await publishStatements(this.#clone, this.#remote, key, { add: own.map(({ bytes }) => bytes) });
        for (const { name } of own) this.drop(name);
        sending.sent += own.length;
        sending.waiting -= own.length;
      } catch (error) {
        sending.fault = reasonOf(error);
      }
    }
    return sending;
  }
}
