// Runs once, around all test files.
import { chmodSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/**
 * Everything temporary goes in one folder, which is removed at the end. A test removes its own folders, but a process
 * that outlives it may make one again, and browsers and examples leave theirs.
 */
export default function setUp() {
  const folder = mkdtempSync(join(tmpdir(), "runproof-"));
  chmodSync(folder, 0o1777); // Some tests act as another user.
  process.env.TMPDIR = folder;
  return () => {
    for (const path of [folder, join(import.meta.dirname, "../../node_modules/.cache/compiled")]) {
      try {
        rmSync(path, { recursive: true, force: true });
      } catch (error) {
        console.warn(`${path} is left, as something is still writing there (${error.code})`);
      }
    }
  };
}
