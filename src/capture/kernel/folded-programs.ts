// A list of programs that stays small: past a limit, a program's first words stand for all its further runs.
import { basename } from "node:path";
import { joinWords, type KernelProgram } from "../../format/kernel.ts";
import { splitGit } from "../../model/shell/effects.ts";
import { literal, textsOf } from "../../model/shell/program.ts";

/** Runs of a program that are alike. */
export type Ran = Omit<KernelProgram, "command"> & { words: string[] };

/** In characters. A limit for each name leaves room for the one `git push` among a build's many compilers. */
const ROOM = { line: 8 * 1024, name: 16 * 1024, all: 128 * 1024 };
/** What an entry takes besides its words. */
const ENTRY = 100;

export class FoldedPrograms {
  readonly #entries = new Map<string, Ran>();
  readonly #usedBy = new Map<string, number>();
  #used = 0;

  get size(): number {
    return this.#entries.size;
  }

  /** Whether it can take all of these, and fold none. */
  hasRoomFor(other: FoldedPrograms): boolean {
    const fits = ([name, used]: [string, number]): boolean => (this.#usedBy.get(name) ?? 0) + used <= ROOM.name;
    return this.#used + other.#used <= ROOM.all && [...other.#usedBy].every(fits);
  }

  add(ran: Ran): void {
    const { words, file, interpreter, times = 1, exit_code } = ran;
    const name = words.slice(0, 1).map((word) => basename(word));
    const folded = { file, interpreter, exit_code, cut: true } as const;
    // Each shorter form has room of its own, and the last always fits.
    this.#addWithin(1, withinLine(ran), times) ||
      this.#addWithin(1.25, { ...folded, words: [...words.slice(0, 1), ...taskOf(words)] }, times) ||
      this.#addWithin(1.5, { ...folded, words: words.slice(0, 1) }, times) ||
      this.#addWithin(2, { ...folded, words: name }, times) ||
      this.#addWithin(Infinity, { cut: true, words: [] }, times);
  }

  absorb(other: FoldedPrograms): void {
    for (const ran of other.#entries.values()) this.add(ran);
  }

  /** Quoting would hide from `mask` what a word holds, such as a script's own quotes. */
  list(mask: (word: string) => string): KernelProgram[] | undefined {
    const programs = [...this.#entries.values()].map(({ words, times, ...rest }) => ({
      command: joinWords(words.map((word) => (/['\s]/.test(word) ? mask(word) : word))),
      times: times === 1 ? undefined : times,
      ...rest,
    }));
    return programs.length > 0 ? programs : undefined;
  }

  #addWithin(share: number, ran: Ran, times: number): boolean {
    const { words, file, cut, interpreter, exit_code } = ran;
    const key = [cut ?? exit_code, interpreter, file, ...words].join("\0");
    const known = this.#entries.get(key);
    if (known) {
      known.times! += times;
      if (known.exit_code !== exit_code) known.exit_code = undefined;
      return true;
    }
    const [name, size] = [basename(words[0] ?? ""), key.length + ENTRY];
    const used = (this.#usedBy.get(name) ?? 0) + size;
    if (used > share * ROOM.name || this.#used + size > share * ROOM.all) return false;
    this.#entries.set(key, { ...ran, times });
    this.#usedBy.set(name, used);
    this.#used += size;
    return true;
  }
}

/** Only whole words are kept, since half a secret would not be recognised and masked. */
function withinLine(ran: Ran): Ran {
  let length = 0;
  const over = ran.words.findIndex((word) => {
    length += word.length + 1;
    return length > ROOM.line;
  });
  return over < 0 ? ran : { ...ran, words: ran.words.slice(0, over), cut: true };
}

/** The word that says what a program is to do, as in `npm test` or `git -C x push`. */
function taskOf([program = "", ...args]: string[]): string[] {
  const [first = ""] = basename(program) === "git" ? textsOf(splitGit(args.map(literal))[1]) : args;
  return /^[a-z][a-z-]{0,30}$/.test(first) ? [first] : [];
}
