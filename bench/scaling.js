// Our own commands alone: on other sizes and kinds of run, on reformatted files, and each beside `verify`.
import { closeSync, createReadStream, mkdtempSync, openSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { CONTENDERS, ours } from "./contenders.js";
import { measure, median } from "./measure.js";
import { table } from "./table.js";
import { writeWorkload } from "./workload.js";

const { receipts, proofs } = CONTENDERS;
const cell = ({ wall, rss }) => `${wall.toFixed(2)} s, ${rss.toFixed(0)} MiB`;

/** `outputs` are removed before each run, since evidence is never overwritten. */
const timed = (command, home, runs, ...outputs) =>
  median(
    Array.from({ length: runs }, () => {
      for (const path of outputs) rmSync(path, { force: true });
      return measure(command, home);
    }),
  );

function inScratch(folder, job) {
  const home = mkdtempSync(join(folder, "scaling-"));
  return Promise.resolve(job(home, join(home, "receipts"), join(home, "proof"))).finally(() =>
    rmSync(home, { recursive: true }),
  );
}

/** As Python's `json.dumps` might save it: spaces, other member order, and escapes for all that is not ASCII. */
async function reformat(path, { indent }) {
  const out = openSync(`${path}.saved`, "w");
  const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  for await (const line of createInterface({ input: createReadStream(path) })) {
    const [, object, comma] = /^(\{.+\})(,?)$/s.exec(line) ?? [];
    const reversed = object && Object.fromEntries(Object.entries(JSON.parse(object)).reverse());
    const text = object ? JSON.stringify(reversed, null, 2).replace(/\n */g, indent ? "\r$&" : " ") + comma : line;
    writeFileSync(out, `${text.replace(/[^\0-~]/g, escaped)}\r\n`);
  }
  closeSync(out);
  return `${path}.saved`;
}

export async function shapes(folder, { calls, seed, runs }) {
  const cases = [
    ...[50, calls / 10, calls, calls * 10].map((count) => [Math.ceil(count), "ordinary"]),
    [calls, "non-ASCII"],
    [calls * 3, "tiny"],
    [4, "50 MB"],
  ];
  const rows = [];
  for (const [count, shape] of cases) {
    await inScratch(folder, async (home, receiptsFile, proofFile) => {
      const session = writeWorkload(join(home, "session.jsonl"), count, seed + 1, shape);
      const rounds = count > calls ? 1 : runs;
      const time = (command, ...outputs) => cell(timed(command, home, rounds, ...outputs));
      rows.push([
        `${count.toLocaleString("en")} ${shape}`,
        (statSync(session).size / 1e6).toFixed(1),
        time(receipts.write(session, receiptsFile), receiptsFile, `${receiptsFile}.close`),
        time(receipts.verify(receiptsFile)),
        time(proofs.write(session, proofFile), proofFile),
        time(proofs.verify(proofFile)),
      ]);
      if (count !== calls) return;
      const savedReceipts = {
        ...receipts.verify(await reformat(receiptsFile, {})),
        env: receipts.verify(receiptsFile).env,
      };
      rows.push([
        "  reformatted",
        "",
        "",
        time(savedReceipts),
        "",
        time(proofs.verify(await reformat(proofFile, { indent: true }))),
      ]);
    });
  }
  return table([
    ["Calls", "Log MB", "din-receipt-emit", "din-receipt-verify", "runproof import", "runproof verify"],
    ...rows,
  ]);
}

export const commands = (folder, { calls, seed, runs }) =>
  inScratch(folder, (home, other, proof) => {
    for (const [index, out] of [proof, other].entries()) {
      measure(proofs.write(writeWorkload(join(home, "session.jsonl"), calls, seed + index), out), home);
    }
    const out = join(home, "out");
    writeFileSync(join(home, "policy.yaml"), "commands:\n  deny: ['rm -rf *']\nchanges:\n  deny: ['.github/**']\n");
    const lines = [
      ["verify"],
      ["show"],
      ["gate", "--policy", join(home, "policy.yaml")],
      ["redact", "--all", "--out", out],
      ["redact", "--tool", "Bash", "--out", out],
      ["redact", "--match", "cannot load", "--out", out],
      ...["csv", "markdown", "otlp"].map((format) => ["export", "--format", format, "--out", out]),
      ["report", "--out", out],
      ["diff", proof],
      ["diff", other],
    ];
    const results = lines.map((args) => {
      const command = { argv: ours("runproof", ...args, "--any-signer", proof), status: args[1] === other ? 1 : 0 };
      return timed(command, home, runs, out);
    });
    const label = (args) =>
      args.filter((arg) => !arg.startsWith(home) && arg !== "--out").join(" ") +
      (args[1] === other ? ", another run" : "");
    const rows = lines.map((args, i) => [
      label(args),
      cell(results[i]),
      (results[i].wall / results[0].wall).toFixed(1),
    ]);
    return table([[`On ${calls.toLocaleString("en")} calls`, "Time and memory", "Times verify"], ...rows]);
  });
