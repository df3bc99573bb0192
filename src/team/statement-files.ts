// The statements that a clone has fetched, and those that wait on this machine to be sent.
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { sha256 } from "#platform";
import { fingerprintOf } from "../format/keys.ts";
import { type Bundle, MAX_STATEMENT_BYTES } from "../format/statement.ts";
import type { Clone } from "../git/clone.ts";
import { filesIn, nameOfStatement, publishStatements, statementRefs } from "../git/statement-refs.ts";
import { writeAtomically } from "../lib/files/write.ts";
import { decode } from "../lib/json/bytes.ts";
import type { StatementFile } from "../review/statements/published.ts";
import { homePaths, makePrivateFolder } from "../store/folders.ts";

/** Each is named by its key's fingerprint and its file. */
export async function fetchedStatements(clone: Clone, remotes: string[]): Promise<StatementFile[]> {
  const refs = [...(await statementRefs(clone, remotes))];
  const listed = (await Promise.all(refs.map(([ref, commit]) => filesIn(clone, ref, commit)))).flat();
  return Promise.all(
    [...new Map(listed.map((file) => [file.blob, file])).values()].map(async ({ ref, name, blob, size }) => ({
      name: `${ref.split("/").at(-1)}/${name}`,
      bytes: (size <= MAX_STATEMENT_BYTES && (await clone.objects.read(blob))?.bytes) || new Uint8Array(),
    })),
  );
}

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

  files(): StatementFile[] {
    const names = existsSync(this.#folder)
      ? readdirSync(this.#folder).filter((name) => name.endsWith(".sigstore.json"))
      : [];
    return names.map((name) => ({ name, bytes: readFileSync(join(this.#folder, name)) }));
  }

  async add(bytes: Uint8Array): Promise<StatementFile> {
    const name = nameOfStatement(bytes);
    await writeAtomically(join(makePrivateFolder(this.#folder), name), bytes);
    return { name, bytes };
  }

  drop(name: string): void {
    rmSync(join(this.#folder, name), { force: true });
  }

  /** Resolves to how many it sent. A key may have been replaced since one was signed. */
  async send(): Promise<number> {
    const keyOf = ({ bytes }: StatementFile): string =>
      (JSON.parse(decode(bytes)) as Bundle).verificationMaterial.publicKey.hint;
    const files = this.files();
    for (const key of new Set(files.map(keyOf))) {
      const own = files.filter((file) => keyOf(file) === key);
      await publishStatements(this.#clone, this.#remote, fingerprintOf(key), { add: own.map(({ bytes }) => bytes) });
      for (const { name } of own) this.drop(name);
    }
    return files.length;
  }
}
