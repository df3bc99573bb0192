// Our own commands alone: on other sizes and kinds of run, on reformatted files, and each beside `verify`.
import {
  closeSync,
  createReadStream,
  mkdtempSync,
  openSync,
  readdirSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { CONTENDERS, ours } from "./contenders.js";
import { measure, median } from "./measure.js";
import { storeOf } from "./search.js";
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

const POLICY = "commands:\n  deny: ['rm -rf *']\nchanges:\n  deny: ['.github/**']\n";

/** Each line is a label, the arguments, and any exit `status` or folder to `remove` first. The first is `verify`. */
function besideVerify(title, lines, home, { runs, against }) {
  const checkouts = [ours("runproof"), ...(against ? [[process.execPath, join(against, "dist/runproof.js")]] : [])];
  // Rounds, so that a change in the machine's speed falls on all alike.
  const rounds = Array.from({ length: runs }, () =>
    checkouts.map((program) =>
      lines.map(([, args, { status, remove = join(home, "out") } = {}]) => {
        rmSync(remove, { recursive: true, force: true });
        return measure({ argv: [...program, ...args, "--any-signer"], status, env: { RUNPROOF_HOME: home } }, home);
      }),
    ),
  );
  const [own, theirs] = checkouts.map((_, side) => lines.map((_, at) => median(rounds.map((all) => all[side][at]))));
  const rows = own.map(({ wall, cpu, rss }, at) => [
    lines[at][0],
    ...[wall, cpu].map((seconds) => seconds.toFixed(2)),
    rss.toFixed(0),
    ...[wall / own[0].wall, cpu / own[0].cpu].map((ratio) => ratio.toFixed(1)),
    ...(theirs ? [wall / theirs[at].wall, cpu / theirs[at].cpu].map((ratio) => ratio.toFixed(2)) : []),
  ]);
  const compared = theirs ? ["Wall / theirs", "CPU / theirs"] : [];
  return table([[title, "Wall s", "CPU s", "Peak MiB", "Wall / verify", "CPU / verify", ...compared], ...rows]);
}

export const commands = (folder, options) =>
  inScratch(folder, (home, other, proof) => {
    const { calls, seed } = options;
    for (const [index, out] of [proof, other].entries()) {
      measure(proofs.write(writeWorkload(join(home, "session.jsonl"), calls, seed + index), out), home);
    }
    const [out, policy, report] = ["out", "policy.yaml", "report.html"].map((name) => join(home, name));
    writeFileSync(policy, POLICY);
    measure({ argv: ours("runproof", "report", proof, "--out", report, "--any-signer") }, home);
    const writing = (...args) => [args.join(" "), [...args, proof, "--out", out]];
    const lines = [
      ["verify", ["verify", proof]],
      ["verify, of a report", ["verify", report]],
      ["show", ["show", proof]],
      ["show --full", ["show", "--full", proof]],
      ["gate", ["gate", "--policy", policy, proof]],
      writing("redact", "--all"),
      writing("redact", "--tool", "Bash"),
      writing("redact", "--match", "cannot load"),
      ...["csv", "markdown", "otlp"].map((format) => writing("export", "--format", format)),
      writing("report"),
      ["diff, with itself", ["diff", proof, proof]],
      ["diff, with another run", ["diff", other, proof], { status: 1 }],
    ];
    return besideVerify(`On ${calls.toLocaleString("en")} calls`, lines, home, options);
  });

export const folderCommands = (folder, options) =>
  inScratch(folder, async (home) => {
    const store = options.store ?? (await storeOf(home, options.proofs));
    const cold = { remove: join(home, "state/cache") };
    const lines = [
      ["verify", ["verify", store]],
      ["list --all", ["list", "--all", store]],
      ["search, the first time", ["search", "--in", store, "kubectl"], cold],
      ["search", ["search", "--in", store, "kubectl"]],
      ["stats, the first time", ["stats", "--in", store], cold],
      ["stats", ["stats", "--in", store]],
    ];
    return besideVerify(`On ${readdirSync(store).length.toLocaleString("en")} proofs`, lines, home, options);
  });
