// Which of a branch's lines the runs in its proofs wrote.
import { Clone, type HeadMove } from "../../git/clone.ts";
import { counted } from "../../lib/counted.ts";
import { attribute } from "../attribution/attribute.ts";
import { type Places, RecordedEvidence, shelfOf } from "../attribution/recorded-evidence.ts";
import { RunReader } from "../attribution/recorded-run.ts";
import { isObjectId } from "./code.ts";
import type { ExaminedProof, FileVerifier } from "./examination.ts";
import { held, noted, type RuleFinding, refused } from "./finding.ts";
import { resolveFrom } from "./folders.ts";
import { commitsToJudge, TOO_SHALLOW } from "./range.ts";

export interface GatedBranch {
  /** The ids of commits. */
  base: string;
  tip: string;
  /** The files of code in which the tip differs from where it left the base. A change that was undone needs no run. */
  changed: Set<string>;
}

export class Accounting {
  readonly #readers = new Map<string, RunReader>();

  /** A verifier that also notes each run's edits, so that no proof is read twice. */
  noting(verify: FileVerifier): FileVerifier {
    return (file, listen) => {
      const reader = new RunReader();
      this.#readers.set(file, reader);
      return verify(file, (event) => {
        listen(event);
        reader.listen(event);
      });
    };
  }

  /** `runs` are accepted proofs, in order. */
  async judge(runs: ExaminedProof[], { base, tip, changed }: GatedBranch, refuse: boolean): Promise<RuleFinding[]> {
    const objection = (message: string): RuleFinding => (refuse ? refused : noted)("unaccounted", message);
    const clone = await Clone.open();
    const commits = await commitsToJudge(clone, [tip, `^${base}`]);
    if (!commits) return [objection(`cannot be decided: ${TOO_SHALLOW}`)];

    const [agent, possible, unrecorded] = [new ClassTotal(), new ClassTotal(), new ClassTotal()];
    for await (const { commit, files } of attribute(clone, commits, this.#evidenceOf(runs))) {
      for (const { diff, lines, rest } of files) {
        if (!changed.has(diff.path) && !changed.has(diff.from ?? diff.path)) continue;
        for (const credit of [...lines, ...(rest ? [rest] : [])])
          ({ agent, possible, unrecorded })[credit.class].add(commit.id, diff.path, credit !== rest);
      }
    }
    return [
      unrecorded.files.size > 0
        ? { ...objection(`no recorded run wrote ${unrecorded}`), ...unrecorded.places() }
        : held(
            "unaccounted",
            `no line is unrecorded${agent.files.size > 0 ? `, and recorded calls wrote ${agent}` : ""}`,
          ),
      ...(possible.files.size > 0
        ? [
            {
              ...noted("unaccounted", `no call has their text, but a recorded command may have made ${possible}`),
              ...possible.places(),
            },
          ]
        : []),
    ];
  }

  /** The runs were made on another machine, so only each one's own proof says where its repository lay and stood. */
  #evidenceOf(runs: ExaminedProof[]): RecordedEvidence & { movesIn(top: string): Promise<HeadMove[]> } {
    const recorded = runs.map(({ file, intact }) => this.#readers.get(file)!.run(file, intact!));
    const tops = new Map<string, string>();
    const moves: (HeadMove & { top: string })[] = [];
    for (const [at, { file, landmarks }] of runs.entries()) {
      const { head, folder = "" } = landmarks.start ?? {};
      const top = resolveFrom(landmarks.root, "../".repeat(folder.split("/").length - 1));
      tops.set(file, top);
      if (isObjectId(head)) moves.push({ top, commit: head, at: recorded[at]!.head.startedAt - 1000 });
    }
    const places: Places = {
      concerns: () => true,
      locate(path, { file }) {
        const worktree = tops.get(file)!;
        const start = worktree.replace(/\/?$/, "/");
        return `${path}/`.startsWith(start) ? [{ worktree, path: path.slice(start.length) }] : [];
      },
    };
    const movesIn = async (top: string) => moves.filter((move) => move.top === top).sort((a, b) => a.at - b.at);
    return Object.assign(new RecordedEvidence([shelfOf(recorded)], places), { movesIn });
  }
}

/** The changes of one class. A file may change in no line, as a binary one does. */
class ClassTotal {
  readonly files = new Set<string>();
  readonly #commits = new Set<string>();
  #lines = 0;

  add(commit: string, path: string, isLine: boolean): void {
    this.#commits.add(commit);
    this.files.add(path);
    if (isLine) this.#lines++;
  }

  places(): Pick<RuleFinding, "commits" | "files"> {
    return { commits: [...this.#commits], files: [...this.files].sort() };
  }

  toString(): string {
    const lines = this.#lines > 0 ? `${counted(this.#lines, "changed line")} in` : "changes to";
    return `${lines} ${counted(this.files.size, "file")}`;
  }
}
