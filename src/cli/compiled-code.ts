// The code that V8 compiled for one command's scripts. Each part is used only for the very file that it was made from.
import { readFileSync, statSync } from "node:fs";
import { Script } from "node:vm";
import type { CodeFile } from "../store/cache/code.ts";

/** An earlier run may have had little to do, and V8 compiles only the functions that are called. */
const RENEW_MS = 3_600_000;

/** The file has this on its first line, and then each script's code. */
type Contents = { savedAt: number; scripts: [path: string, stamp: string, length: number][] };

type ScriptBody = (exports: object, require: unknown, module: object, path: string, folder: string) => void;

export class CompiledCode {
  readonly #file: CodeFile | undefined;
  readonly #scripts = new Map<string, { stamp: string; code: Buffer | Script }>();
  readonly #isFirst: boolean;
  #isStale = true;

  constructor(file: CodeFile | undefined) {
    this.#file = file;
    const bytes = file?.read();
    this.#isFirst = !bytes;
    if (!bytes) return;
    let at = bytes.indexOf("\n") + 1;
    const { savedAt, scripts }: Contents = JSON.parse(bytes.toString("utf8", 0, at));
    for (const [path, stamp, length] of scripts) {
      this.#scripts.set(path, { stamp, code: bytes.subarray(at, at + length) });
      at += length;
    }
    this.#isStale = Math.abs(Date.now() - savedAt) > RENEW_MS;
  }

  /** A CommonJS script, as the function that runs it. */
  compile(path: string): ScriptBody {
    // V8 checks only the source's length. No copy has this stamp, and a repository that brings a cache cannot know it.
    const { ino, ctimeMs } = statSync(path);
    const [stamp, known] = [`${ino} ${ctimeMs}`, this.#scripts.get(path)];
    const cachedData = known?.stamp === stamp ? (known.code as Buffer) : undefined;
    const source = `(function (exports, require, module, __filename, __dirname) {${readFileSync(path, "utf8")}\n})`;
    const script = new Script(source, { filename: path, cachedData });
    this.#scripts.set(path, { stamp, code: script });
    if (!cachedData || script.cachedDataRejected) this.#isStale = true;
    return script.runInThisContext();
  }

  /** At the end, when the scripts also hold the functions that this run has used. */
  save(): void {
    if (!this.#isStale || !this.#file) return;
    const contents: Contents = { savedAt: Date.now(), scripts: [] };
    // A first run only leaves its mark: in CI it is also the last, and saving takes a tenth of its time.
    const parts = (this.#isFirst ? [] : [...this.#scripts]).map(([path, { stamp, code }]) => {
      const bytes = code instanceof Script ? code.createCachedData() : code;
      contents.scripts.push([path, stamp, bytes.length]);
      return bytes;
    });
    this.#file.write(Buffer.concat([Buffer.from(`${JSON.stringify(contents)}\n`), ...parts]));
  }
}
