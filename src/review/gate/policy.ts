import { parseDocument } from "yaml";
import { PUBLIC_KEY } from "../../format/schema.ts";
import { reasonOf, UsageError } from "../../lib/errors.ts";
import { encode } from "../../lib/json/bytes.ts";
import { parseStrictly } from "../../lib/json/json.ts";
import { closed, findMismatch, object, type Shape, text } from "../../lib/json/shape.ts";
import { nearest } from "../../lib/nearest.ts";
import { PathPatterns } from "./path-patterns.ts";

/** With `allow`, whatever it does not list is refused. `deny` outranks it. */
export interface AllowAndDeny {
  allow?: string[];
  deny?: string[];
}

export interface Policy {
  statements?: "required";
  self_waive?: boolean;
  signers?: string[];
  grade?: "receipted" | "logged";
  shielded?: boolean;
  isolated?: boolean;
  traced?: boolean;
  ledger?: { max_late_seconds?: number };
  timestamp?: boolean;
  status?: "completed";
  tests?: string | string[];
  flaky?: "report" | "refuse";
  tools?: AllowAndDeny;
  commands?: AllowAndDeny;
  changes?: AllowAndDeny;
  reads?: AllowAndDeny;
  limits?: { calls?: number; commands?: number };
  unaccounted?: "report" | "refuse";
}

const command = text("a command", /\S/);
const lists = (description: string, item: Shape): Shape => ({
  description,
  ...closed(object({}, { allow: { type: "array", items: item }, deny: { type: "array", items: item } })),
});
const path = text("a pattern of paths, which cannot start with a space", /^\S/);

const RULES: Record<keyof Policy, Shape> = {
  statements: { description: "A trusted statement must cover each commit.", enum: ["required"] },
  self_waive: { description: "A key may waive the findings of its own sessions.", type: "boolean" },
  signers: {
    description: "Only these keys may have signed.",
    type: "array",
    items: text("a public key, as `runproof key` prints it", PUBLIC_KEY),
  },
  grade: { description: "The lowest grade that is accepted.", enum: ["receipted", "logged"] },
  shielded: {
    description: "The agent must have been kept from the key: by the shield, or as another user.",
    type: "boolean",
  },
  isolated: { description: "The agent must have run as another user.", type: "boolean" },
  traced: { description: "Each run must have a whole trace, from `runproof run --trace`.", type: "boolean" },
  ledger: {
    description: "A trusted ledger must anchor the proof. With a limit, it must have heard of the run as it went.",
    ...closed(object({}, { max_late_seconds: { type: "integer" } })),
  },
  timestamp: { description: "A trusted authority must have timestamped the proof.", type: "boolean" },
  status: { description: "The last run, and the last in which an agent ran, must have ended so.", enum: ["completed"] },
  tests: {
    ...command,
    description: "Each command must have passed on the final files.",
    type: ["string", "array"],
    items: command,
    minItems: 1,
  },
  flaky: {
    description: "What to do about a check that failed, and then passed on the same files.",
    enum: ["report", "refuse"],
  },
  tools: lists("Tools, by name or by kind.", text("a tool's name or a kind of call", /\S/)),
  commands: lists("Commands, by their first words and their options. * stands for anything.", command),
  changes: lists("Files that a run changes, as in .gitignore.", path),
  reads: lists("Files that a run reads, as in .gitignore.", path),
  limits: {
    description: "The most that one run may make.",
    ...closed(object({}, { calls: { type: "integer" }, commands: { type: "integer" } })),
  },
  unaccounted: { description: "What to do about lines that no recorded run wrote.", enum: ["report", "refuse"] },
};

export const POLICY_SCHEMA = {
  $schema: "https://json-schema.org/draft/2020-12/schema",
  title: "A policy for runproof gate",
  ...closed(object({}, RULES)),
};

/** A word processor or a web page puts these into pasted text, and a denial that holds one would match nothing. */
const LOOKALIKES = { "a no-break or invisible space": /[\u00a0\u200b\u202f]/, "a curly quote": /[“”‘’]/ };

function refuseLookalikes(lines: string[]): void {
  for (const [name, pattern] of Object.entries(LOOKALIKES)) {
    const at = lines.findIndex((line) => pattern.test(line.replace(/(^|[ \t])#.*/, "")));
    if (at >= 0) throw new Error(`line ${at + 1} has ${name}. Retype it or, if it is meant, write it as "\\uXXXX"`);
  }
}

/** Undefined if the policy may have this member, such as `commands.deny[0]`. */
function whyUnknown(member: string): string | undefined {
  let { properties }: Shape = POLICY_SCHEMA;
  for (const name of member ? member.replace(/\[\d+\]$/, "").split(".") : []) {
    const known = Object.keys(properties ?? {});
    if (!known.includes(name)) {
      const meant = nearest(name, known);
      return `the key ${member} is unknown${meant ? ` (did you mean ${meant}?)` : ""}`;
    }
    properties = properties![name]!.properties;
  }
  return undefined;
}

/** Whatever is not understood is an error, so that a slip cannot switch a rule off. */
export function parsePolicy(source: string, fileName: string): Policy {
  try {
    if (source.includes("\0")) throw new Error("the file must be UTF-8, not UTF-16");
    const lines = source.split(/\r\n?|\n/);
    refuseLookalikes(lines);
    const document = parseDocument(lines.join("\n"), { logLevel: "error", stringKeys: true });
    const [fault] = [...document.errors, ...document.warnings];
    if (fault) throw new Error(fault.message.split(":\n")[0]);
    const policy: Policy = document.toJS() ?? {};
    const mismatch = findMismatch(parseStrictly(encode(JSON.stringify(policy))), POLICY_SCHEMA);
    if (mismatch)
      throw new Error(whyUnknown(mismatch.member) ?? `${mismatch.member || "the policy"} ${mismatch.problem}`);
    if (Object.keys(policy).length === 0) throw new Error("it has no rule");
    for (const { allow = [], deny = [] } of [policy.changes ?? {}, policy.reads ?? {}])
      new PathPatterns([...allow, ...deny]);
    return policy;
  } catch (error) {
    throw new UsageError(`${fileName}: ${reasonOf(error)}. \`runproof gate --init\` prints a policy with every rule`);
  }
}
