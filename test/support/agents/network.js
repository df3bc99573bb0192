// A network namespace with only loopback, so that a real agent can reach the mock model and nothing else.
import { spawn, spawnSync } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const asRoot = process.getuid?.() === 0;
const UNSHARE = [...(asRoot ? [] : ["--map-root-user"]), "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];
const env = { PATH: `${process.env.PATH}:/usr/sbin:/sbin` };

export const canIsolate = () => spawnSync("unshare", [...UNSHARE, "true"], { env }).status === 0;

/** Opens a network in which `url` leads to `socket`. A command joins it, keeping its pid, when `enter` precedes it. */
export async function isolatedNetwork(socket) {
  const script = fileURLToPath(new URL("bridge.js", import.meta.url));
  const bridge = spawn("unshare", [...UNSHARE, process.execPath, script, socket], {
    env,
    stdio: ["pipe", "pipe", "inherit"],
  });
  for await (const port of createInterface(bridge.stdout)) {
    return {
      url: `http://127.0.0.1:${port}`,
      enter: ["nsenter", `--target=${bridge.pid}`, "--net", ...(asRoot ? [] : ["--user", "--preserve-credentials"])],
      close: () => bridge.stdin.end(),
    };
  }
  throw new Error("could not open an isolated network");
}
