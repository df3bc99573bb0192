// A list of paths in the policy, which means what the same lines mean in a .gitignore file at the top.
import ignore, { type Ignore } from "ignore";

/** Linux takes no longer path. */
export const LONGEST_PATH = 4096;
/** `ignore` remembers every path that it is asked about, so it is replaced now and then. */
const REMEMBERED = 20_000;
const MOST_CHOICES = 200;
/** The end of a pattern such as `*.pem`. Git lets it match a folder too, but no wildcard is taken for such a folder. */
const FILE_TYPE = /(?<=^|\/)\*\.[^/]+$/;

const compiled = (patterns: { pattern: string; mark?: string }[]): Ignore =>
  patterns.reduce((list, one) => list.add(one), ignore({ ignorecase: false, allowRelativePaths: true }));

/** What `*.{pem,key}` stands for, after the text itself. */
export function withChoices(pattern: string): string[] {
  const all = [pattern];
  for (const one of all) {
    const found = /(?<!\\)\{([^{}]*,[^{}]*)\}/.exec(one);
    if (!found || all.length > MOST_CHOICES) continue;
    const [before, after] = [one.slice(0, found.index), one.slice(found.index + found[0].length)];
    all.push(...found[1]!.split(",", MOST_CHOICES).map((choice) => before + choice + after));
  }
  return all;
}

export class PathPatterns {
  readonly #lines: { pattern: string; mark: string }[];
  /** Names that the patterns match, one for each part of each. */
  readonly #examples: string[];
  readonly #folderExamples: string[];
  #list: Ignore;
  #asked = 0;

  constructor(patterns: string[]) {
    // Git would take these to match nothing, and a rule would be off without a word.
    const broken = patterns.find((pattern) => /\[[^\]]*$|\\$/.test(pattern.replace(/\\./gs, "")));
    if (broken) throw new Error(`${broken} is not a pattern of paths (it ends inside a [ or after a \\)`);
    this.#lines = patterns.flatMap((mark) =>
      withChoices(mark.replace(/^(!?)\.\//, "$1/").replace(/^#/, "\\#")).map((pattern) => ({ pattern, mark })),
    );
    this.#list = compiled(this.#lines);
    const listed = this.#lines.map(({ pattern }) => pattern).filter((pattern) => !pattern.startsWith("!"));
    this.#examples = examplesIn(listed);
    this.#folderExamples = examplesIn(listed.map((pattern) => pattern.replace(FILE_TYPE, "")));
  }

  /** The pattern that covers a file or, with a slash at its end, a folder. */
  covering(path: string): string | undefined {
    if (++this.#asked % REMEMBERED === 0) this.#list = compiled(this.#lines);
    const { ignored, rule } = this.#list.test(path);
    return ignored ? rule!.mark : undefined;
  }

  /** The same for a path that may be a folder, all of whose files a pattern such as `secrets/*` covers. */
  coveringEither(path: string): string | undefined {
    const found = this.covering(path) ?? this.covering(`${path}/`);
    if (found) return found;
    const isAll = (pattern: string) => /\/\*+(\/\*)?$/.test(pattern) && pattern.includes(`${path.split("/").at(-1)}/*`);
    return this.#lines.some(({ pattern }) => isAll(pattern)) ? this.covering(`${path}/x`) : undefined;
  }

  /** A pattern that names something inside a folder, by that folder's name. */
  inside(folder: string): string | undefined {
    const isInside = (pattern: string) => pattern.replace(/^\//, "").startsWith(`${folder}/`);
    return this.#lines.find(({ pattern }) => isInside(pattern))?.mark;
  }

  /**
   * Paths that a glob matches, chosen from those that the patterns spell, and the glob's own text. The `**` of a search's
   * filter picks no folder, since the search goes through them all without it.
   */
  instancesOf(glob: string, isFilter = false): string[] {
    return glob
      .split("/")
      .reduce(
        (starts, part, at, parts) => {
          const isFolder = at < parts.length - 1;
          let names = /[*?[(]/.test(part) ? this.#namesMatching(part, isFolder) : [part];
          if (isFilter && isFolder && part === "**") names = names.filter((name) => !this.coveringEither(name));
          const longer = starts.flatMap((start) => names.map((name) => [...start, name]));
          return [...(part === "**" ? starts : []), ...longer].slice(0, MOST_CHOICES);
        },
        [[]] as string[][],
      )
      .map((parts) => parts.join("/"));
  }

  #namesMatching(glob: string, isFolder: boolean): string[] {
    const simple = glob.replace(/[?*+@!]\(.*\)/, "*");
    // The glob is from the log, and with many stars it could take very long to match.
    const tamed = simple.slice(0, 200).split("*");
    const matcher = compiled([{ pattern: `/${tamed.toSpliced(3, tamed.length - 4).join("*")}` }]);
    // `server.*` could match `server.pem`.
    const start = /^([^*?[]+)\*$/.exec(simple)?.[1];
    const ends = start ? this.#lines.flatMap(({ pattern }) => /(?:^|\/)\*([^*/]+)$/.exec(pattern)?.[1] ?? []) : [];
    const joined = isFolder ? ends.filter((end) => !FILE_TYPE.test(`*${end}`)) : ends;
    // The shell's `*` leaves out names that start with a dot, but the `*.env` of `find` or of a search does not.
    const matches = (name: string) => (!name.startsWith(".") || /^\.|[a-z]/i.test(glob)) && matcher.ignores(name);
    return [
      glob,
      ...(isFolder ? this.#folderExamples : this.#examples).filter(matches),
      ...joined.map((end) => start + end),
    ];
  }
}

const examplesIn = (patterns: string[]): string[] =>
  [...new Set(patterns.flatMap((pattern) => pattern.split("/")).flatMap(examplesOf))].filter((name) =>
    /[^.]/.test(name),
  );

function examplesOf(part: string): string[] {
  const fixed = part.replace(/\\(.)|\[([^\]])[^\]]*\]|\?/g, (_, escaped, first) => escaped ?? first ?? "x");
  return /^\*+$/.test(part) ? [] : [fixed.replaceAll("*", ""), fixed.replaceAll("*", "x")];
}
