import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { decodeBundle } from "../../src/format/tlog/tiles.ts";
import { cleanEnv, root, start } from "./cli.js";

export const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 50 });

/** Runs `runproof` in a home, without blocking a server of the test's own. */
export const runproof = (home, ...args) => start("runproof", args, { cwd: home, env: { RUNPROOF_HOME: home } }).done;

/** The reports of a ledger of fewer than 256 entries. */
export async function reportsAt(url) {
  const size = Number((await (await fetch(`${url}/checkpoint`)).text()).split("\n")[1]);
  if (size === 0) return [];
  const bundle = await (await fetch(`${url}/tile/entries/000.p/${size}`)).arrayBuffer();
  return decodeBundle(new Uint8Array(bundle)).map((entry) => JSON.parse(Buffer.from(entry)).report);
}

export const kindsAt = async (url) => (await reportsAt(url)).map(({ kind }) => kind);

/** The reports that wait in a home. */
export const waitingIn = (home) => readdirSync(home, { recursive: true }).filter((name) => name.endsWith(".report"));

/** A server of the test's own on loopback. Resolves to its address. */
export async function serve(listener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

/** Stands in front of a ledger. `change(path, body)` may give another body, or `[status, body, headers]`. */
export const inFrontOf = (url, change) =>
  serve(async (request, response) => {
    const body = request.method === "POST" ? Buffer.concat(await request.toArray()) : undefined;
    const real = await fetch(url + request.url, { method: request.method, body });
    const bytes = Buffer.from(await real.arrayBuffer());
    const changed = change(request.url, bytes) ?? bytes;
    const [status, answer, headers] = Array.isArray(changed) ? changed : [real.status, changed];
    response.writeHead(status, headers).end(answer);
  });

/** A program that records one call, and then waits to be killed. */
export function startEndlessRun(home, ledger) {
  const program = `
    import { startRun } from ${JSON.stringify(join(root, "dist/index.js"))};
    const run = await startRun({ ledger: process.argv[1] });
    run.tool("rm", () => "gone")("/home/user/backups");
    setInterval(() => {}, 1000);`;
  const env = cleanEnv({ RUNPROOF_HOME: home });
  const child = spawn(process.execPath, ["--input-type=module", "-e", program, ledger], { env, stdio: "ignore" });
  const closed = once(child, "close");
  const kill = () => {
    child.kill("SIGKILL");
    return closed;
  };
  onTestFinished(kill);
  return { kill };
}
