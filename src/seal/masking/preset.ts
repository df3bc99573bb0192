// Provider tokens, by secretlint's recommended rules. Its engine is asynchronous and obeys `secretlint-disable`
// comments, which a log must not be able to use; so each rule is called directly.
import { createRequire } from "node:module";
import { ALPHANUMERIC, type Clue, followedBy, type Rule, type Secret } from "./rule.ts";

interface PresetRule {
  readonly meta: { readonly id: string };
  create(context: object, options: object): { file(source: { content: string; filePath: string }): void };
}

/** A prefix that goes on as a token does, rather than as a name in code. */
const token = (...keywords: string[]): Clue => ({ keywords, confirm: /[\w.+/-]{23}/y });

/** The clue to each rule that is used, by the end of its id. test/proof/masking.test.js says why the others are not. */
export const PRESET_CLUES: Readonly<Record<string, Clue>> = {
  "1password": token("ops_ey"),
  anthropic: token("sk-ant-"),
  databricks: token("dapi"),
  docker: token("dckr_pat_"),
  figma: token("figd_"),
  github: token("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
  gitlab: token("glpat-"),
  grafana: token("glc_", "glsa_"),
  groq: token("gsk_"),
  "hashicorp-vault": token("hvs.", "hvb.", "hvr."),
  huggingface: { keywords: followedBy("hf_", ALPHANUMERIC), confirm: /hf_[a-zA-Z]{34}/y },
  linear: token("lin_api_"),
  notion: token("ntn_"),
  npm: { keywords: ["npm_"], confirm: /npm_\w{36}/y },
  openai: token("T3BlbkFJ"),
  sendgrid: { keywords: followedBy("SG.", `${ALPHANUMERIC}_`), confirm: /SG\.[\w.-]{60}/y },
  shopify: token("shppa_", "shpca_", "shpat_", "shpss_"),
  slack: { keywords: ["xoxb-", "xoxp-", "xoxa-", "xoxo-", "xoxr-", "xapp-", "hooks.slack.com"] },
  vercel: token("vcp_", "vci_", "vca_", "vcr_", "vck_"),
};

function run(name: string, content: string): Secret[] {
  // Loaded on the first clue, since most runs have none and loading would slow every command's start.
  const { rules }: { rules: PresetRule[] } = createRequire(import.meta.url)(
    "@secretlint/secretlint-rule-preset-recommend",
  );
  const secrets: Secret[] = [];
  const context = {
    createTranslator: () => () => undefined,
    report: ({ range: [start, end] }: { range: [number, number] }) =>
      secrets.push({ start, end, kind: `${name}-token` }),
  };
  const rule = rules.find(({ meta }) => meta.id === `@secretlint/secretlint-rule-${name}`)!;
  // With no path, the npm rule would take the text for a package.json.
  rule.create(context, {}).file({ content, filePath: "log" });
  return secrets;
}

export const presetRules: readonly Rule[] = Object.entries(PRESET_CLUES).map(([name, clue]) => ({
  clues: [clue],
  find: (text) => run(name, text),
}));
