// Puts a call of the launcher at the top of the pre-push hook that git runs, and takes it out again.
import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { Clone } from "../../git/clone.ts";
import { textOf } from "../../git/process.ts";
import { UsageError } from "../../lib/errors.ts";
import { INSIDE, LAUNCHER } from "./launcher.ts";

const SHEBANG = "#!/bin/sh\n";
const SHELL_SCRIPT = /^#! ?\S*\/(env +)?(ba|da|k|z)?sh\b[^\n\r]*\n/;
export const CALL = /^# RunProof:.*\n.*\n.*# End of RunProof\n/m;
const ASIDE = ".before-runproof";
const RUN_ASIDE = `earlier="$(cd "$(dirname "$0")" >/dev/null && pwd -P)${ASIDE}/pre-push"\nif [ -x "$earlier" ]; then exec "$earlier" "$@"; fi\n`;

/** The launcher runs the file again, so the rest of it keeps its name, its arguments and its input. */
const callOf = (again: string): string =>
  `# RunProof: where \`runproof init\` was run, this runs the rest of the file and then signs the push. Elsewhere it does nothing.
runproof="$(git rev-parse --git-common-dir)/${LAUNCHER}"
if [ -f "$runproof" ] && [ "\${${INSIDE}-}" != "$2" ]; then exec sh "$runproof" "$1" "$2" ${again}; fi # End of RunProof
`;

export interface HookFile {
  path: string;
  /** Husky writes the hooks that git runs anew at each install. They pass the user's files to `sh -e`. */
  isHuskys: boolean;
}

export async function hookFileOf(clone: Clone): Promise<HookFile> {
  // The last value is RunProof's own, which keeps the git that it starts from running hooks.
  const values = textOf(await clone.git(["config", "-z", "--type=path", "--get-all", "core.hooksPath"])).split("\0");
  const named = resolve(clone.top ?? clone.folder, values.at(-3) ?? join(clone.folder, "hooks"));
  const folder = existsSync(named) ? realpathSync(named) : named;
  const isHuskys =
    basename(folder) === "_" && (existsSync(join(folder, "h")) || basename(dirname(folder)) === ".husky");
  return { path: join(isHuskys ? dirname(folder) : folder, "pre-push"), isHuskys };
}

/** As Latin-1, which keeps every byte. */
const read = (path: string): string => (existsSync(path) ? readFileSync(path, "latin1") : "");
const isExecutable = (path: string): boolean => process.platform === "win32" || (lstatSync(path).mode & 0o100) !== 0;

export const hasCall = ({ path, isHuskys }: HookFile): boolean =>
  CALL.test(read(path)) && (isHuskys || isExecutable(path));

/** Returns the paths that it wrote. */
export function addCall({ path, isHuskys }: HookFile): string[] {
  if (lstatSync(dirname(path), { throwIfNoEntry: false })?.isCharacterDevice())
    throw new UsageError("core.hooksPath turns git's hooks off. Unset it, and run this again");
  mkdirSync(dirname(path), { recursive: true });
  const found = lstatSync(path, { throwIfNoEntry: false });
  const text = read(path);
  const call = callOf(isHuskys ? 'sh -e "$0"' : '"$0"');
  const first = SHELL_SCRIPT.exec(text)?.[0] ?? "";
  if (!found || text === SHEBANG + call) writeExecutable(path, SHEBANG + call);
  else if (isHuskys || (first && found.isFile() && isExecutable(path)))
    writeFileSync(path, first + call + text.slice(first.length), "latin1");
  else {
    setAside(path);
    writeExecutable(path, SHEBANG + call + RUN_ASIDE);
    return [path, dirname(path) + ASIDE];
  }
  return [path];
}

function writeExecutable(path: string, text: string): void {
  writeFileSync(path, text);
  chmodSync(path, 0o755);
}

/** A link, or a program in another language, may go by its own name, depth and neighbours. So it keeps all three. */
function setAside(path: string): void {
  const [folder, aside] = [dirname(path), dirname(path) + ASIDE];
  mkdirSync(aside, { recursive: true });
  const kept = join(aside, "pre-push");
  if (lstatSync(kept, { throwIfNoEntry: false })) renameSync(kept, `${kept}.${Date.now()}`);
  renameSync(path, kept);
  const there = readdirSync(aside);
  for (const name of readdirSync(folder).filter((one) => !one.endsWith(".sample") && !there.includes(one)))
    symlinkSync(join("..", basename(folder), name), join(aside, name));
}

/** What was written in the file since stays. */
export function removeCall(path: string): void {
  const text = read(path);
  if (!CALL.test(text)) return;
  const rest = text.replace(CALL, "");
  const aside = dirname(path) + ASIDE;
  if (rest === SHEBANG) rmSync(path);
  else if (rest === SHEBANG + RUN_ASIDE && existsSync(aside)) {
    renameSync(join(aside, "pre-push"), path);
    if (readdirSync(aside, { withFileTypes: true }).every((entry) => entry.isSymbolicLink()))
      rmSync(aside, { recursive: true });
  } else writeFileSync(path, rest, "latin1");
}
