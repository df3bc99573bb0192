// What a shield keeps from the agent, on any system.
import { existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { basename, dirname, join, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { RunProofError } from "../../lib/errors.ts";
import { ancestorsOf, identityOf, isWithin } from "../../lib/files/paths.ts";
import type { ShieldDoor } from "../../store/account.ts";
import { homePaths, makePrivateFolder, privateFolders } from "../../store/folders.ts";
import { archiveRecipient } from "../../store/sending/placement.ts";
import { ifThere } from "../process/processes.ts";

/** Paths as RunProof names them, which may lead through links. */
export interface Guarded {
  /** RunProof's own folders, which get a stand-in. */
  homes: string[];
  /** What links in those folders lead to, and a folder that is this machine's archive. */
  hidden: string[];
  readOnly: string[];
}

/** One system's way to keep commands from those paths. */
export interface Enclosure {
  enter: ShieldDoor["enter"];
  /** What a command inside needs in its environment. */
  variables?: NodeJS.ProcessEnv;
  close(): void;
}

/** No shield can be raised. The message says why, and what to do. */
export class NoShield extends RunProofError {}

export function guardedPaths(): Guarded {
  // One that is not there yet could be made by the agent, with a trust store of its choice.
  const homes = privateFolders().filter((folder) => ifThere(() => makePrivateFolder(folder)));
  for (const home of homes) {
    const needed = [process.cwd(), homedir()].find((folder) => isWithin(realpathSync(home), realPathOf(folder)));
    if (needed)
      throw new NoShield(
        `RUNPROOF_HOME is hidden whole, and the agent needs ${needed}. Give RUNPROOF_HOME its own folder`,
      );
  }
  const links = homes
    .flatMap((home) => readdirSync(home, { withFileTypes: true }).map((entry) => ({ home, entry })))
    .flatMap(({ home, entry }) => (entry.isSymbolicLink() ? join(home, entry.name) : []))
    .filter(existsSync);
  const isTrust = (path: string): boolean => basename(path) === basename(homePaths().trust);
  return {
    homes,
    hidden: [...links.filter((link) => !isTrust(link)), ...archiveFolder()],
    readOnly: [...links.filter(isTrust), process.execPath, ...programFiles()],
  };
}

/** It has the same proofs as the store. It stays open only if the agent is to work in it. */
function archiveFolder(): string[] {
  const archive = ifThere(archiveRecipient);
  if (!archive || archive.route || !existsSync(archive.location)) return [];
  const isNeeded = [process.cwd(), homedir()].some((one) => isWithin(realpathSync(archive.location), realPathOf(one)));
  return isNeeded ? [] : [archive.location];
}

const realPathOf = (path: string): string => ifThere(() => realpathSync(path)) ?? path;

/** RunProof's code, and that of each package which it can load. */
function programFiles(): string[] {
  const manifest = ifThere(() => createRequire(import.meta.url).resolve("runproof/package.json"));
  // A program may have bundled the library.
  if (!manifest) return [fileURLToPath(import.meta.url)];
  const root = dirname(manifest);
  const isInstalled = root.split(sep).includes("node_modules");
  const files = isInstalled ? [root] : ["package.json", "dist", "node_modules"].map((name) => join(root, name));
  const addDependenciesOf = (folder: string): void => {
    const { dependencies, optionalDependencies } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    for (const name of Object.keys({ ...dependencies, ...optionalDependencies })) {
      const found = packageFolder(name, folder);
      if (!found || files.some((file) => isWithin(file, found))) continue;
      files.push(found);
      addDependenciesOf(realpathSync(found));
    }
  };
  addDependenciesOf(root);
  return files.filter(existsSync);
}

const packageFolder = (name: string, from: string): string | undefined =>
  [from, ...ancestorsOf(from)]
    .map((folder) => join(folder, "node_modules", name))
    .find((folder) => existsSync(join(folder, "package.json")));

/** Gives a test for the first of these paths that has since come to mean another file. A link can be replaced. */
export function watchIdentities({ homes, hidden, readOnly }: Guarded): () => string | undefined {
  // Node would take a package from here before the one beside it.
  const shadows = readOnly.map(dirname).flatMap((folder) => (basename(folder) === "node_modules" ? folder : []));
  const paths = [...homes, ...hidden, ...readOnly, ...shadows.map((folder) => join(folder, "node_modules"))];
  const first = new Map([...new Set(paths)].map((path) => [path, identityOf(path)]));
  return () => [...first].find(([path, identity]) => identityOf(path) !== identity)?.[0];
}
