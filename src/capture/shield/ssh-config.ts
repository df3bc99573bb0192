import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { userInfo } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { ifThere } from "../process/processes.ts";

/**
 * The real paths of root's files among ssh's settings. In a user namespace they seem to be nobody's, and ssh refuses
 * to start with an included file that is neither root's nor the user's.
 */
export function rootsSshFiles(): string[] {
  // ssh goes by the password file, not by HOME.
  const home = ifThere(() => userInfo().homedir) ?? "/";
  const files = new Set<string>();
  const visit = (path: string, base: string): void => {
    const real = ifThere(() => realpathSync(path));
    if (real === undefined || files.has(real) || !statSync(real).isFile()) return;
    const text = ifThere(() => readFileSync(real, "utf8"));
    if (text === undefined) return;
    files.add(real);
    for (const [, patterns] of text.matchAll(/^[ \t]*include[ \t=]+(.*)/gim)) {
      for (const [word, quoted] of patterns!.matchAll(/"([^"]*)"|\S+/g)) {
        const pattern = resolve(base, (quoted ?? word).replace(/^~(?=\/)/, home));
        for (const included of candidatesFor(pattern)) visit(included, base);
      }
    }
  };
  visit("/etc/ssh/ssh_config", "/etc/ssh");
  visit(join(home, ".ssh/config"), join(home, ".ssh"));
  return [...files].filter((path) => statSync(path).uid === 0);
}

/** A wildcard is taken to match everything: a copy too many does no harm. */
function candidatesFor(pattern: string): string[] {
  if (!/[*?[]/.test(pattern)) return [pattern];
  return candidatesFor(dirname(pattern)).flatMap((folder) => {
    const names = /[*?[]/.test(basename(pattern)) ? (ifThere(() => readdirSync(folder)) ?? []) : [basename(pattern)];
    return names.map((name) => join(folder, name));
  });
}
