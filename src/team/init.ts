// Turns RunProof on in a clone.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Clone } from "../git/clone.ts";
import { UsageError } from "../lib/errors.ts";
import { STARTER } from "../review/gate/starter.ts";
import { signingKey } from "../store/own-key.ts";
import { addTrust } from "../store/trust-file.ts";
import { addCall, hookFileOf } from "./hook/install.ts";
import { launcherOf, launcherText } from "./hook/launcher.ts";
import { openLocalRuns } from "./local-runs.ts";
import { POLICY_PATH, TRUST_PATH } from "./team-files.ts";
import { WORKFLOW } from "./workflow.ts";

const POLICY = `statements: required\n\n${STARTER.replace(/^(?=[^#\n])/gm, "# ")}`;

export async function init(clone: Clone, warn: (message: string) => void): Promise<string[]> {
  const { top } = clone;
  if (top === undefined) throw new UsageError("run this in a clone's working files");
  const { publicKey: key } = await signingKey();
  mkdirSync(dirname(launcherOf(clone)), { recursive: true });
  writeFileSync(launcherOf(clone), launcherText());
  addCall(await hookFileOf(clone));
  const written: string[] = [];
  for (const [path, text] of [
    [POLICY_PATH, POLICY],
    [".github/workflows/runproof.yml", WORKFLOW],
  ] as const) {
    if (existsSync(join(top, path))) continue;
    mkdirSync(dirname(join(top, path)), { recursive: true });
    writeFileSync(join(top, path), text);
    written.push(path);
  }
  const trust = join(top, TRUST_PATH);
  if (!existsSync(trust) || !readFileSync(trust, "utf8").includes(key)) {
    await addTrust({ role: "signer", key, name: (await clone.setting("user.name")) ?? "" }, trust);
    written.push(TRUST_PATH);
  }
  await openLocalRuns(clone, warn);
  return written;
}
