// A shield on Linux: a mount namespace, inside a user namespace that has no right to undo its mounts or to look into
// any process outside. It is made once with util-linux, and each command enters it without a further process.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { reasonOf } from "../../lib/errors.ts";
import { ifThere } from "../process/processes.ts";
import { type Enclosure, type Guarded, NoShield } from "./guarded.ts";
import { shieldMounts } from "./linux-mounts.ts";
import { fstabOf } from "./mount-table.ts";

/** Not the PATH, which has folders that an agent can write in. The last is where NixOS keeps its programs. */
const SYSTEM_FOLDERS = ["/usr/bin", "/bin", "/run/current-system/sw/bin"];

function tool(name: string): string {
  const path = SYSTEM_FOLDERS.map((folder) => join(folder, name)).find(existsSync);
  if (!path) throw new NoShield(`there is no ${name} command. Install util-linux`);
  return path;
}

export async function encloseOnLinux(guarded: Guarded, standIn: string): Promise<Enclosure> {
  const [unshare, nsenter, mount] = [tool("unshare"), tool("nsenter"), tool("mount")];
  const mounts = shieldMounts({ ...guarded, readOnly: [...guarded.readOnly, nsenter] }, standIn);
  const fstab = join(dirname(standIn), "fstab");
  writeFileSync(fstab, fstabOf(mounts.binds));

  // Root needs no user namespace to mount, and keeps every user's id in the one that follows.
  const isRoot = process.geteuid!() === 0;
  const first = [...(isRoot ? [] : ["--map-root-user"]), "--mount", "--propagation=slave"];
  const ids = isRoot ? [] : [`--map-user=${process.geteuid!()}`, `--map-group=${process.getegid!()}`];
  const second = [unshare, "--user", ...ids, "--mount", "--propagation=unchanged", "/bin/sh", "-c", "echo; read _"];
  // Entering the namespace anew makes the topmost mount the root.
  const between = [nsenter, "--mount=/proc/self/ns/mnt"];
  const script = '"$1" --no-mtab --no-canonicalize --all --fstab "$2" && shift 2 && exec "$@"';
  const maker = spawn(unshare, [...first, "/bin/sh", "-c", script, "sh", mount, fstab, ...between, ...second], {
    env: {},
  });
  const said = text(maker.stderr);
  try {
    const isMade = await Promise.race([
      once(maker.stdout, "data").then(() => true),
      once(maker, "close").then(() => false),
    ]);
    if (!isMade) throw new Error((await said).trim().split("\n")[0]);
    const inProc = (name: string): string => `/proc/${maker.pid}/${name}`;
    if (isRoot) for (const map of ["uid_map", "gid_map"]) writeFileSync(inProc(map), unchangedIds(map));
    const open = mounts.firstOpen(inProc("root"));
    if (open) throw new Error(`${open} could not be guarded`);

    // These keep the namespaces, so there is no process whose death would end them.
    const [user, mnt] = [openSync(inProc("ns/user"), "r"), openSync(inProc("ns/mnt"), "r")];
    const held = `/proc/${process.pid}/fd`;
    const enter = [nsenter, `--user=${held}/${user}`, `--mount=${held}/${mnt}`, "--preserve-credentials"];
    return {
      // The folder is entered afterwards. One that nsenter opened would be outside, and `..` would lead to the key.
      enter: (cwd) => [...enter, "--", ...(cwd === "/" ? [] : [unshare, `--wd=${cwd}`, "--"])],
      close() {
        closeSync(user);
        closeSync(mnt);
      },
    };
  } catch (error) {
    throw new NoShield(`the system refused (${reasonOf(error)}). ${remedy(isRoot)}`);
  } finally {
    maker.stdin.destroy();
  }
}

const unchangedIds = (map: string): string =>
  readFileSync(`/proc/self/${map}`, "utf8").replace(/^ *(\d+) +\d+ +(\d+)$/gm, "$1 $1 $2");

/** The settings by which systems refuse user namespaces, each with its value then, and one that allows them. */
const REFUSING_SETTINGS = [
  ["kernel.apparmor_restrict_unprivileged_userns", "1", "0"],
  ["kernel.unprivileged_userns_clone", "0", "1"],
  ["user.max_user_namespaces", "0", "10000"],
] as const;

function remedy(isRoot: boolean): string {
  const settingOf = (name: string) => ifThere(() => readFileSync(`/proc/sys/${name.replace(".", "/")}`, "utf8").trim());
  const [name, , allowing] = REFUSING_SETTINGS.find(([name, refusing]) => settingOf(name) === refusing) ?? [];
  if (isRoot) return "Run the agent as another user, with `runproof run --as USER`";
  if (name) return `Allow user namespaces, with \`sudo sysctl ${name}=${allowing}\``;
  return "It takes util-linux 2.35 and user namespaces, which most containers refuse. There, start as root with `--as USER`";
}
