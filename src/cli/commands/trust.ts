import { X509Certificate } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import type { Command } from "commander";
import { fingerprintOf } from "../../format/keys.ts";
import { UsageError } from "../../lib/errors.ts";
import { homePaths } from "../../store/folders.ts";
import { addTrust, readTrust, removeTrust } from "../../store/trust-file.ts";
import { CERTIFICATE, formatTrustLine, identifyKey, type TrustEntry } from "../../verify/trust.ts";
import { note, print, printJson } from "../terminal.ts";

type TrustFlags = { trust?: string; name?: string; json?: true };

export function define(command: Command): void {
  command.description("manage the keys whose proofs are trusted");
  const subcommand = (name: string, description: string): Command =>
    command
      .command(name)
      .description(description)
      .option("--trust <file>", "a trust file, in place of this machine's trust store");

  subcommand("add", "trust a signer, a ledger or a timestamp authority. Get the key from them, never from a proof")
    .argument(
      "<key>",
      "their public key, as `runproof key` or `runproof ledger serve` prints it; or the file of a root certificate",
    )
    .argument("[name...]", "what to call them")
    .option("--name <name>", "the same")
    .action(async (text: string, words: string[], { trust, name = words.join(" ") }: TrustFlags) => {
      const { role, key, name: own } = existsSync(text) ? certificateIn(text) : { ...identifyKey(text), name: "" };
      await addTrust({ role, key, name: name || own }, trust);
      note(`trusted ${role === "signer" ? fingerprintOf(key) : `that ${role}`} in ${trust ?? homePaths().trust}`);
    });

  subcommand("list", "print the trusted and revoked keys, as a trust file")
    .option("--json", "print them as JSON")
    .action(async ({ trust, json }: TrustFlags) => {
      const entries = await readTrust(trust);
      if (json) printJson(entries);
      else for (const entry of entries) print(formatTrustLine(entry));
    });

  subcommand("remove", "forget a key, so that its proofs are unproven")
    .argument("<key>", "the key, or its name")
    .action(async (which: string, { trust }: TrustFlags) => removeTrust(await findKey(which, trust), trust));

  subcommand("retire", "mark a leaver's key, so that what it signed still verifies but passes no gate")
    .argument("<key>", "the key, or its name")
    .action(async (which: string, { trust }: TrustFlags) =>
      addTrust({ role: "retired", key: await findKey(which, trust), name: "" }, trust),
    );

  subcommand("revoke", "mark a key as leaked, so that all its proofs fail")
    .argument("<key>", "the key, or its name")
    .action(async (which: string, { trust }: TrustFlags) => {
      const key = /^(ed25519|x509):|\+[0-9a-f]{8}\+/.test(which) ? identifyKey(which).key : await findKey(which, trust);
      await addTrust({ role: "revoked", key, name: "" }, trust);
    });
}

function certificateIn(file: string): TrustEntry {
  const bytes = readFileSync(file);
  if (bytes.toString().split("BEGIN CERTIFICATE").length > 2) {
    throw new UsageError(`${file} holds several certificates: give a file with the authority's root alone`);
  }
  try {
    const { raw, subject } = new X509Certificate(bytes);
    return { role: "tsa", key: CERTIFICATE + raw.toString("base64"), name: /^CN=(.*)/m.exec(subject)?.[1] ?? "" };
  } catch {
    throw new UsageError(`${file} is not a certificate in PEM or DER. For a signer or a ledger, give the key itself`);
  }
}

async function findKey(which: string, file: string | undefined): Promise<string> {
  const found = (await readTrust(file)).filter(
    ({ key, name }) => key === which.toLowerCase() || key === which || name === which,
  );
  const keys = [...new Set(found.map(({ key }) => key))];
  if (keys.length === 1) return keys[0]!;
  const problem = keys.length === 0 ? "no such key is listed" : "several keys have that name: give the key itself";
  throw new UsageError(`${problem}. See \`runproof trust list\``);
}
