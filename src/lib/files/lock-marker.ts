// How a lock's holder shows that it is alive. Where it can, its marker is a listening Unix socket: the kernel answers
// for it in every container, even while it is paused, and stops when it dies. Elsewhere the marker is an empty file,
// and only its process id can tell. Neither means anything on another host, so the name says where each one holds:
// PID-RANDOM-SOCKETSCOPE-PIDSCOPE.
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import {
  closeSync,
  constants,
  lstatSync,
  lutimes,
  openSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  statfsSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { connect, createServer, type Server } from "node:net";
import { hostname, uptime } from "node:os";
import { dirname, join } from "node:path";
import { codeOf, RunProofError } from "../errors.ts";

const HEARTBEAT_MS = 60_000;
const SILENCE_MS = 10 * HEARTBEAT_MS;

/** Other systems refuse a connection to a paused holder whose queue is full, just as to a dead one. */
const LINUX = process.platform === "linux";
/** Opens a name without reading it. With it a socket's address is short, however long its path. */
const O_PATH = 0o10000000;
const FIRST_PID_NAMESPACE = "pid:[4026531836]";
/** File systems that one kernel mounts at a time, from statfs(2): ext, XFS, Btrfs, ZFS, F2FS, tmpfs and overlay. */
const LOCAL = [0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010, 0x01021994, 0x794c7630];

export function leaveMarker(folder: string, prefix: string): { name: string; remove(): void } {
  const random = randomBytes(4).toString("hex");
  const name = prefix + [process.pid, random, socketScope(folder), pidScope()].join("-");
  const path = join(folder, name);
  const server = LINUX ? listenAt(path, folder, `.lock-${random}`) : undefined;
  if (!server) writeFileSync(path, "", { mode: 0o600, flag: "wx" });
  const heartbeat = setInterval(() => lutimes(path, new Date(), new Date(), () => {}), HEARTBEAT_MS).unref();
  return {
    name,
    remove() {
      clearInterval(heartbeat);
      server?.close();
      rmSync(path, { force: true });
    },
  };
}

/** True only if the holder has certainly gone. `holder` is the marker's name after its prefix. */
export async function isAbandoned(path: string, holder: string): Promise<boolean> {
  const [id, , sockets, pids] = holder.split("-");
  const pid = Number(id);
  const marker = lstatSync(path, { throwIfNoEntry: false });
  if (!marker) return true;
  if (marker.isSocket()) {
    const error = await knock(path).catch(codeOf);
    // EAGAIN: the holder is paused, and its queue is full.
    if (error === undefined || error === "EAGAIN") return false;
    if (error === "ECONNREFUSED" && sockets === socketScope(dirname(path))) return true;
  }
  // Version 0.1.0 named no scope, and took every id to be of this one. A restarted container gets the same id again.
  if (pids === undefined && pid === process.pid && marker.mtimeMs < performance.timeOrigin) return true;
  const beforeBoot = marker.mtimeMs < Date.now() - 1000 * uptime();
  if ((pids === undefined || pids === pidScope()) && (beforeBoot || !isRunning(pid))) return true;

  // Silence proves nothing, since the holder may be paused. So the user decides.
  if (Math.abs(Date.now() - marker.mtimeMs) < SILENCE_MS) return false;
  throw new RunProofError(
    `process ${id}, perhaps of another host or container, has held a lock with no sign of life since ` +
      `${marker.mtime.toISOString()}; if it has ended, remove ${path}`,
  );
}

/** Undefined where the file system has no sockets. The marker gets its name only once it is listening. */
function listenAt(path: string, folder: string, shortName: string): Server | undefined {
  const server = createServer((visitor) => visitor.destroy()).on("error", () => {});
  const fd = openSync(folder, O_PATH);
  try {
    // Without `exclusive`, a cluster's primary process would listen in a worker's place.
    server.listen({ path: `/proc/self/fd/${fd}/${shortName}`, exclusive: true }).unref();
    if (!server.listening) return undefined;
    renameSync(join(folder, shortName), path);
    return server;
  } finally {
    closeSync(fd);
  }
}

/** Rejects unless something listens there. */
async function knock(path: string): Promise<undefined> {
  const fd = openSync(path, O_PATH | constants.O_NOFOLLOW);
  const socket = connect(`/proc/self/fd/${fd}`);
  try {
    await once(socket, "connect");
  } finally {
    socket.destroy();
    closeSync(fd);
  }
}

/** Who can reach a socket in this folder: all who have it on a local disk, or else all who share this mount of it. */
const socketScope = (folder: string): string =>
  LOCAL.includes(statfsSync(folder).type) ? "local" : digest(bootId(), statSync(folder).dev);

let ownPidScope: string | undefined;

/** Who means the same process by an id. A host stays itself when it reboots; a container does not. */
function pidScope(): string {
  if (ownPidScope) return ownPidScope;
  const namespace = orNothing(() => readlinkSync("/proc/self/ns/pid"));
  const machine = namespace === FIRST_PID_NAMESPACE && orNothing(() => readFileSync("/etc/machine-id", "utf8"));
  ownPidScope = digest(hostname(), namespace, machine || bootId());
  return ownPidScope;
}

const bootId = (): string => orNothing(() => readFileSync("/proc/sys/kernel/random/boot_id", "utf8"));

const digest = (...parts: unknown[]): string => createHash("sha256").update(parts.join()).digest("hex").slice(0, 12);

function orNothing(read: () => string): string {
  try {
    return read();
  } catch {
    return "";
  }
}

function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
  // Where nothing reaps orphans, as in many containers, a killed process stays listed.
  return !/\) Z [^)]*$/.test(orNothing(() => readFileSync(`/proc/${pid}/stat`, "utf8")));
}
