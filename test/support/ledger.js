import { spawn } from "node:child_process";
import { onTestFinished } from "vitest";
import { bin, scratch } from "./cli.js";
import { freePort } from "./port.js";

/**
 * Starts `runproof ledger serve` on a free loopback port, until the test ends. By default the signer of `home`
 * (a RUNPROOF_HOME) is enrolled and the ledger's key is trusted there. Give `home` and `port` again to restart one.
 */
export async function startLedger({ home = scratch(), port, args = [], env } = {}) {
  port ??= await freePort();
  const child = spawn(process.execPath, [bin("runproof"), "ledger", "serve", "--port", String(port), ...args], {
    env: { PATH: process.env.PATH, HOME: home, RUNPROOF_HOME: home, ...env },
  });
  const said = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      said[name] += text;
    });
  }
  const done = new Promise((resolve) => child.on("close", resolve));
  /** Resolves to the exit status. */
  const stop = (signal = "SIGTERM") => {
    child.kill(signal);
    return done;
  };
  onTestFinished(() => stop("SIGKILL"));
  const [, url, key] = await new Promise((resolve, reject) => {
    child.stdout.on("data", () => {
      const announced = /^Ledger at (\S+)\nKey (\S+)\n/.exec(said.stdout);
      if (announced) resolve(announced);
    });
    done.then((status) => reject(new Error(`the ledger exited with ${status}: ${said.stderr}`)));
  });
  return {
    url,
    port: Number(new URL(url).port),
    /** The verifier key, as a trust file has it after `ledger`. */
    key,
    home,
    child,
    stop,
    logs: () =>
      said.stderr
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line)),
    /** Posts a report, or any text: `{ status, headers, index, entry, error }`. */
    async add(report) {
      const body = typeof report === "string" ? report : JSON.stringify(report);
      const response = await fetch(`${url}/add`, { method: "POST", body });
      return { status: response.status, headers: response.headers, ...(await response.json()) };
    },
  };
}
