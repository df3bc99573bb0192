import fc from "fast-check";
import { expect, test } from "vitest";
import { encode } from "../../src/lib/json/bytes.ts";
import { Masker } from "../../src/seal/masking/masker.ts";
import { Prefilter } from "../../src/seal/masking/prefilter.ts";
import { TOKEN_SHAPES } from "../../src/seal/masking/providers.ts";

const masked = (text) => new Masker({}).maskString(text).text;

let seed = 0;
const PRINTABLE = Array.from({ length: 94 }, (_, i) => String.fromCharCode(33 + i));

/** Tokens are made at run time, so that no scanner finds one in this file. A run of x would be a placeholder. */
function noise(length, alphabet = "A-Za-z0-9") {
  const characters = PRINTABLE.filter((character) => new RegExp(`(?![xX])[${alphabet}]`).test(character));
  const indexes = fc.sample(fc.noBias(fc.nat(characters.length - 1)), { seed: ++seed, numRuns: length });
  return indexes.map((index) => characters[index]).join("");
}
const hex = (length) => noise(length, "a-f0-9");
const upper = (length) => noise(length, "A-Z0-9");
const digits = (length) => noise(length, "0-9");

function expectMasked(kind, token) {
  for (const [before, after] of [
    ["", ""],
    ["(", ")"],
    ["I got ", ". Next"],
  ]) {
    expect(masked(before + token + after), token).toBe(`${before}[masked:${kind}]${after}`);
  }
}

test("every prefix in the table is masked whole, under its provider's name", () => {
  for (const [kind, prefixes, alphabet, length] of TOKEN_SHAPES) {
    for (const prefix of prefixes.split(" ")) expectMasked(kind, `${prefix}${noise(length, alphabet)}A1B2`);
  }
});

test.each([
  ["1password-token", `A3-${upper(6)}-${upper(11)}-${upper(5)}-${upper(5)}-${upper(5)}`],
  ["airtable-token", `pat${noise(14)}.${hex(64)}`],
  ["api-key", `acme_live_${noise(32)}`],
  ["api-key", `sk-api-${noise(119, "\\w-")}`],
  ["authress-token", `sc_${noise(12)}.${noise(4)}.acc_${noise(12)}.${noise(64)}`],
  ["aws-key-id", `ASIA${upper(16)}`],
  ["azure-token", `${noise(3)}8Q~${noise(34)}`],
  ["azure-token", `${noise(52)}JQQJ99${noise(26)}`],
  ["clickhouse-token", `4b1d${noise(38)}`],
  ["harness-token", `pat.${noise(22)}.${hex(24)}.${noise(20)}`],
  ["jwt", btoa(`${btoa('{"alg":"HS256"}')}.${noise(60)}.${noise(43)}`)],
  ["maxmind-token", `${noise(6)}_${noise(29)}_mmk`],
  ["openai-token", `sk-${noise(20)}${btoa("OpenAI")}${noise(20)}`],
  ["square-token", `EAAA${noise(60)}`],
  ["telegram-token", `${digits(10)}:AA${noise(33)}`],
  ["terraform-token", `${noise(14)}.atlasv1.${noise(67)}`],
])("%s %# is masked whole", expectMasked);

test.each([
  ["https://discord.com/api/webhooks/1234/§", noise(68)],
  ["https://api.telegram.org/bot§/getMe", `${digits(10)}:AA${noise(33)}`],
  ["POST §", `https://shop.webhook.office.com/webhookb2/${hex(36)}@${hex(36)}/IncomingWebhook/${hex(32)}/${hex(36)}`],
])("%s keeps no secret", (template, secret) => {
  expect(masked(template.replace("§", secret)).replace(/\[masked:.*\]/, "§")).toBe(template);
});

test.each([
  "npm_config_fetch_retry_maxtimeout_in_milliseconds hf_hub_download_with_a_rather_long_name_v2",
  "git switch xapp-store-review-2 && ls sk-ant-colony-simulation-with-pheromones",
  `ghp_${"x".repeat(36)} xoxb-your-bot-token`,
  `pk_live_${noise(24)} phc_${noise(43)}`,
  `msg_${noise(24)} call_${noise(24)} cache_key_${hex(32)} 4b1d${hex(38)}`,
  `EAAAAAEAAAD${noise(53)}`,
])("what only starts as a token does is left: %#", (text) => {
  expect(masked(text)).toBe(text);
});

test("the prefilter finds each keyword wherever it lies, and gives a position within it", () => {
  const textOf = (minLength, maxLength) => fc.string({ unit: fc.constantFrom(..."abAB1_é"), minLength, maxLength });
  const property = fc.property(fc.array(textOf(3, 8)), textOf(0, 20), textOf(0, 20), (keywords, before, after) => {
    const rules = keywords.map((keyword) => ({ clues: [{ keywords: [keyword] }] }));
    const prefilter = new Prefilter(rules);
    for (const [i, keyword] of keywords.entries()) {
      const hits = [...prefilter.hits(encode(before + keyword + after))].filter(({ rule }) => rule === rules[i]);
      const [start, end] = [encode(before).length, encode(before + keyword).length];
      expect(hits.some(({ at }) => at >= start && at < end)).toBe(true);
    }
  });
  fc.assert(property, { seed: 13, numRuns: 300 });
});
