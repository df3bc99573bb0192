// The script that starts RunProof at a push. It lies in the clone's `.git` folder, so it may name this machine's paths,
// and a hook that is shared with other people or repositories does nothing where it is absent.
import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { AGENTS } from "../../agents/index.ts";
import type { Clone } from "../../git/clone.ts";

export const LAUNCHER = "runproof/pre-push";
const DEFAULT_SECONDS = 20;

/** Set while the launcher runs the user's own hook, whose call of the launcher is then passed over. */
export const INSIDE = "RUNPROOF_PUSHING_TO";

/** The variables that now say where the key, the proofs and the logs are. A graphical git client may lack them. */
function places(): string[] {
  const names = new Set(["RUNPROOF_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"]);
  const noting = new Proxy({}, { get: (_, name: string) => void names.add(name) });
  for (const { folders } of AGENTS) folders?.roots("", noting);
  return [...names].filter((name) => process.env[name]);
}

export const launcherOf = (clone: Clone): string => join(clone.folder, LAUNCHER);

const quoted = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;

/** Whether a path in this text of a launcher leads nowhere, so that it depends on the PATH. */
export const isStale = (text: string): boolean =>
  [...text.matchAll(/^(?:node|program)='(.*)'$/gm)].some(([, path]) => !existsSync(path!.replaceAll(`'\\''`, "'")));

export function launcherText(): string {
  const defaults = places().map((name) => `[ -n "$${name}" ] || export ${name}=${quoted(process.env[name]!)}\n`);
  return `#!/bin/sh
# Written by \`runproof init\`. It takes git's two arguments, and then any hook to run first, whose refusal stands.
remote=$1 address=$2
shift 2
refs=$(cat)
refs() { [ -z "$refs" ] || printf '%s\\n' "$refs"; }
if [ $# -gt 0 ]; then refs | ${INSIDE}=$address "$@" "$remote" "$address" || exit; fi

give_up() {
  echo "runproof: $1" >&2
  echo "runproof: the push goes on, but the gate refuses commits that have no statement. Run: $2" >&2
  exit 0
}

node=${quoted(process.execPath)}
program=${quoted(realpathSync(process.argv[1]!))}
${defaults.join("")}[ -x "$node" ] || node=$(command -v node)
if [ -n "$node" ] && [ -f "$program" ]; then set -- "$node" "$program"
elif command -v runproof >/dev/null; then set -- runproof
else give_up "RunProof or Node has moved, and is not on the PATH" "runproof init && runproof push"
fi

case $RUNPROOF_HOOK_SECONDS in '' | 0* | *[!0-9]*) export RUNPROOF_HOOK_SECONDS=${DEFAULT_SECONDS} ;; esac
refs | "$@" push --hook -- "$remote" "$address" >&2 &
work=$!
# The limit is kept from outside, since a program that is stuck cannot keep it.
(
  trap 'kill $! ; exit 1' TERM
  sleep "$RUNPROOF_HOOK_SECONDS" &
  wait $! && kill -KILL $work
) >/dev/null 2>&1 &
timer=$!
wait $work 2>/dev/null
status=$?
kill $timer 2>/dev/null
[ $status = 0 ] && exit 0
wait $timer 2>/dev/null && give_up "stopped at the limit of $RUNPROOF_HOOK_SECONDS s" "runproof push"
give_up "the hook failed with status $status" "runproof push"
`;
}
