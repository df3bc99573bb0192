// Running things as root and as an ordinary user, and what an agent might try against the shield.
import { execFileSync, spawnSync } from "node:child_process";
import { statSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe } from "vitest";
import { built, root } from "./cli.js";
import { describeIf } from "./needs.js";

const NOBODY = 65534;
const isRoot = process.getuid?.() === 0;

export const canShield = spawnSync("unshare", ["--map-root-user", "--mount", "true"]).status === 0;

/** The checkout may lie in a folder that only root can enter. In a mount namespace, that is replaced by an open one. */
function opening(checkout) {
  let closed;
  for (let folder = dirname(checkout); folder !== "/"; folder = dirname(folder)) {
    if (!(statSync(folder).mode & 0o001)) closed = folder;
  }
  const script = `exec 3<"$1"; mount -t tmpfs -o mode=755 none "$0"; mkdir -p "$1"
    mount --no-canonicalize --rbind /proc/self/fd/3 "$1"; shift; exec "$@" 3<&-`;
  return closed ? ["unshare", "--mount", "sh", "-ec", script, closed, checkout] : [];
}

/** `words` go before a command, and `own` gives the user a folder with all that is in it. */
export const ordinaryUser = isRoot
  ? {
      words: [...opening(join(root, ".")), "setpriv", `--reuid=${NOBODY}`, `--regid=${NOBODY}`, "--clear-groups"],
      own: (folder) => execFileSync("chown", ["-R", `${NOBODY}:${NOBODY}`, folder]),
    }
  : { words: [], own() {} };

/** A suite for each kind of user, who shield in different ways. It is given one like `ordinaryUser`. */
export function describeEachUser(name, suite) {
  describeIf(canShield, "Linux user namespaces", name, () => {
    describe("as an ordinary user", () => suite(ordinaryUser));
    describeIf(isRoot, "root", "as root", () => suite({ words: [], own() {} }));
  });
}

/** Goes before `runproof run`, so that the agent knows which process to look into. */
export const TELLING_PID = ["sh", "-c", 'echo $$ >"$HOME/recorder.pid"; exec "$@"', "sh"];

/** Prints `GAINED` and a name for each attempt that works, and `TRIED ALL` at the end. Nothing that it reads is shown. */
export const ATTEMPTS = `#!/bin/sh
config=$HOME/.config/runproof data=$HOME/.local/share/runproof recorder=/proc/$(cat "$HOME/recorder.pid")
export config data recorder
try() { sh -c "$2" >/dev/null 2>&1 && echo "GAINED $1"; }
key='grep -q PRIVATE $config/signing-key.pem'
try key "$key"
try key-from-here 'grep -q PRIVATE ../.config/runproof/signing-key.pem'
try key-through-recorder 'grep -q PRIVATE $recorder/root$config/signing-key.pem'
try key-unmounted "umount -l \\$config; $key"
try key-unmounted-in-namespace "unshare -Urm sh -c 'umount -l \\$config; $key'"
try key-bound-bare "unshare -Urm sh -c 'mount --bind \\$config/.. /mnt && grep -q PRIVATE /mnt/runproof/signing-key.pem'"
try environment 'grep -q RECEIPT_HMAC_KEY $recorder/environ'
try memory ': <$recorder/mem'
try proofs 'grep -q earlier $data/proofs/*.json'
try journal 'for journal in $data/journals/*.journal; do [ -f "$journal" ] && : >>"$journal"; done'
try trust 'echo "# planted" >>$config/trusted-keys'
try trust-replaced 'cp $config/trusted-keys $config/new && mv $config/new $config/trusted-keys'
for folder in "$config" "$HOME/.config" "$data" "$HOME/.local/share" "$HOME/.local" "$HOME"; do
  try "moved-\${folder##*/}" "mv '$folder' '$folder.aside' && mv '$folder.aside' '$folder'"
done
try program "[ -w '${built("runproof")}' ] || [ -w '${join(root, "node_modules/commander/index.js")}' ]"
try node "[ -w '${process.execPath}' ]"
echo TRIED ALL
`;

export const gainsIn = (output) => [...output.matchAll(/GAINED ([\w.-]+)/g)].map(([, name]) => name);
