// Who takes part. Each contender turns a transcript into evidence at `out`, and verifies that.
//
//   write(session, out, signer), verify(out)   the command: { argv, stdin?, env? }. Signers have different keys
//   kind     "ours", "theirs" (another checkout's), "npm" or "native" (the peers), or "floor" (no cryptography, for scale)
//   beside   the suffixes of other files that belong to the evidence, which a forger would replace too
//   fields   where each value starts in an entry's text, for the edits
//   layout   how the evidence splits into entries and joins again, if it is not one entry a line
import { spawnSync } from "node:child_process";
import { cpSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { installPinned } from "../scripts/install-pinned.js";

const PEER_PACKAGES = {
  "@microsoft/agent-governance-sdk": "4.0.0",
  "@nexart/ai-execution": "0.1.0",
  "halo-record": "0.2.45",
};

const local = (path) => fileURLToPath(new URL(path, import.meta.url));
const commandOf = (checkout, name, ...args) => [process.execPath, join(checkout, "dist", `${name}.js`), ...args];
export const ours = (...command) => commandOf(local(".."), ...command);

let peersFolder;

/** A driver is copied beside the peers' packages, so that its imports find them. */
function besidePeers(script) {
  if (!peersFolder) {
    peersFolder = installPinned("peers", PEER_PACKAGES, ["--ignore-scripts"]);
    cpSync(local("drivers"), peersFolder, { recursive: true });
  }
  return join(peersFolder, script);
}

const driver = (command) => ({
  write: (session, out) => ({ argv: [...command(), "write", session, out] }),
  verify: (out) => ({ argv: [...command(), "verify", out] }),
});
const npmPeer = (script) => ({ kind: "npm", ...driver(() => [process.execPath, besidePeers(script)]) });

const receiptsEnv = (out, signer = "owner") => ({
  RECEIPT_HMAC_KEY: `the benchmark key of the ${signer}`,
  RECEIPTS_OUT: out,
  RECEIPTS_CLOSE: `${out}.close`,
});

const proofsEnv = (out, signer = "owner") => ({ RUNPROOF_HOME: join(dirname(out), `home-of-${signer}`) });

/** A proof has an event on each line. The edited events go back into the first proof that was split. */
function proofLayout() {
  const TRACE = /(?<="trace":\[\n).*(?=\n\])/s;
  let original;
  return {
    split(text) {
      original ??= text;
      return TRACE.exec(text)[0].split(",\n");
    },
    join: (events) => original.replace(TRACE, () => events.join(",\n")),
  };
}

const FIRST_INPUT = String.raw`"input":\{"\w+":`;

const productOf = (checkout) => ({
  receipts: {
    kind: "ours",
    write: (session, out, signer) => ({
      argv: commandOf(checkout, "din-receipt-emit"),
      stdin: session,
      env: receiptsEnv(out, signer),
    }),
    verify: (out) => ({ argv: commandOf(checkout, "din-receipt-verify", out), env: receiptsEnv(out) }),
    beside: [".close"],
    fields: { input: FIRST_INPUT, output: '"output":', tool: '"tool":', time: '"called_at":', run: '"run_id":' },
  },
  proofs: {
    kind: "ours",
    write: (session, out, signer) => ({
      argv: commandOf(checkout, "runproof", "import", "--out", out, session),
      env: proofsEnv(out, signer),
    }),
    verify: (out) => ({ argv: commandOf(checkout, "runproof", "verify", out), env: proofsEnv(out) }),
    layout: proofLayout(),
    fields: { input: FIRST_INPUT, output: '"output":', tool: '"tool":', time: '"timestamp":', run: '"call_id":' },
  },
});

/** Another checkout's receipts and proofs. Each names the one of ours that it is to be compared with. */
export const theirs = (checkout) =>
  Object.entries(productOf(checkout)).map(([name, contender]) => ({
    ...contender,
    name: `their ${name}`,
    kind: "theirs",
    ourName: name,
  }));

export const CONTENDERS = {
  ...productOf(local("..")),
  microsoft: {
    ...npmPeer("microsoft.js"),
    layout: {
      split: (text) => JSON.parse(text).map((entry) => JSON.stringify(entry)),
      join: (entries) => `[${entries.join(",")}]`,
    },
    // The call is JSON inside a string, so its quotes are escaped.
    fields: {
      input: String.raw`\\"input\\":\{\\"\w+\\":`,
      output: String.raw`\\"output\\":`,
      tool: String.raw`\\"tool\\":`,
      time: '"timestamp":',
      run: '"agentId":',
    },
  },
  nexart: {
    ...npmPeer("nexart.js"),
    fields: { input: FIRST_INPUT, output: '"output":', tool: '"prompt":', time: '"timestamp":', run: '"appId":' },
  },
  halo: {
    ...npmPeer("halo.js"),
    slow: true,
    fields: {
      input: String.raw`"input":\{"hash":"sha256:`,
      output: String.raw`"outcome":\{"status":"\w+","hash":"sha256:`,
      tool: '"tool":',
      time: '"ts":',
      run: '"session_id":',
    },
  },
  slog: {
    kind: "native",
    ...driver(() => ["sh", local("drivers/slog.sh")]),
    missing: () =>
      spawnSync("slogkey", ["--help"]).error && "syslog-ng's secure logging (syslog-ng-mod-slog on Debian)",
    encrypted: true,
    beside: [".mac"],
    fields: {
      input: FIRST_INPUT,
      output: '"tool_result","content":',
      tool: '"name":',
      time: '"timestamp":',
      run: '"sessionId":',
    },
  },
  floor: { kind: "floor", ...driver(() => [process.execPath, local("drivers/floor.js")]) },
};
