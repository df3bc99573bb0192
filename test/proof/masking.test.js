import { createHash, generateKeyPairSync, randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import canonicalize from "canonicalize";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { MARKER } from "../../src/format/marker.ts";
import { decode, encode } from "../../src/lib/json/bytes.ts";
import { parseStrictly } from "../../src/lib/json/json.ts";
import { Masker } from "../../src/seal/masking/masker.ts";
import { outsideLogs } from "../support/logs.js";
import { describeOutside } from "../support/needs.js";

const LETTERS = "abcdefghijklmnopqrstuvwyzABCDEFGHIJKLMNOPQRSTUVWYZ";
const HEX = "0123456789abcdef";

/** Secrets are made at run time, so that no scanner finds one in this file. */
function noise(length, alphabet = `${LETTERS}01234567890123456789`) {
  const bytes = createHash("shake256", { outputLength: length }).update(`${length}${alphabet}`).digest();
  return [...bytes].map((byte) => alphabet[byte % alphabet.length]).join("");
}

const base64 = (text) => Buffer.from(text).toString("base64");

const plainMasker = new Masker({});

/** The value after masking, which must be canonical and hold as many markers as were counted. */
function masked(value, masker = plainMasker) {
  const result = masker.mask(encode(canonicalize(value)));
  if (!result) return value;
  const text = decode(result.bytes);
  parseStrictly(result.bytes);
  expect(text).toBe(canonicalize(JSON.parse(text)));
  expect([...text.matchAll(MARKER)]).toHaveLength(result.count);
  return JSON.parse(text);
}

const github = `ghp_${noise(36)}`;
const TOKENS = [
  ["1password-token", `ops_${base64(JSON.stringify({ a: noise(104) }))}`],
  ["anthropic-token", `sk-ant-api03-${noise(93)}AA`],
  ["anthropic-token", `sk-ant-oat01-${noise(95)}`],
  ["api-key", `sk-or-v1-${noise(64, HEX)}`],
  ["api-key", `xai-${noise(80)}`],
  ["aws-key-id", `AKIA${noise(16, "ABCDEFGH234567")}`],
  ["databricks-token", `dapi${noise(32, HEX)}`],
  ["docker-token", `dckr_pat_${noise(27)}`],
  ["figma-token", `figd_${noise(40)}`],
  ["github-token", github],
  ["github-token", `github_pat_${noise(82)}`],
  ["gitlab-token", `glpat-${noise(20)}`],
  ["google-token", `AIza${noise(35)}`],
  ["grafana-token", `glsa_${noise(32)}_${noise(8, HEX)}`],
  ["groq-token", `gsk_${noise(52)}`],
  ["hashicorp-vault-token", `hvs.${noise(95)}`],
  ["huggingface-token", `hf_${noise(34, LETTERS)}`],
  ["jwt", `${base64('{"alg":"HS256"}')}.${noise(60)}.${noise(43)}`],
  ["linear-token", `lin_api_${noise(40)}`],
  ["notion-token", `ntn_${noise(11, "0123456789")}${noise(35)}`],
  ["npm-token", `npm_${noise(36)}`],
  ["openai-token", `sk-proj-${noise(74)}${base64("OpenAI")}${noise(74)}`],
  ["sendgrid-token", `SG.${noise(22)}.${noise(43)}`],
  ["shopify-token", `shpat_${noise(32)}`],
  ["slack-token", `xoxb-${noise(12, "0123456789")}-${noise(24)}`],
  ["slack-token", `https://hooks.slack.com/services/T${noise(8)}/B${noise(8)}/${noise(24)}`],
  ["stripe-token", `sk_live_${noise(24)}`],
  ["vercel-token", `vcp_${noise(24)}`],
];

/** Ways in which a text ends up in an event. */
const PLACES = [
  (text) => text,
  (text) => ({ input: { a: [1, { b: [`é ${text}`] }] } }),
  (text) => ({ [text]: 1, z: 2 }),
  (text) => JSON.stringify({ body: `first\n${text}\nlast` }),
  (text) => JSON.stringify(JSON.stringify({ body: `first\t${text}\n` })),
  (text) => `https://example.com/?q=${encodeURIComponent(`run ${text}`)}&page=2`,
  (text) => `Error: refused \u001b[31m${text}\u001b[0m\n    at main (index.js:1:1)`,
];

describe("provider tokens", () => {
  test.each(TOKENS)("%s is masked wherever it is, at any alignment", (kind, token) => {
    for (const pad of ["", " ", "  ", "   "]) expect(masked(pad + token)).toBe(`${pad}[masked:${kind}]`);
    for (const place of PLACES) expect(JSON.stringify(masked(place(token)))).not.toContain(token.slice(-12));
  });
});

describe("secrets known by their setting", () => {
  const word = ["hunter", "22"].join("");
  const random = noise(32);
  test.each([
    ["export API_KEY=§ && run", random],
    ["DB_PASSWORD=§\nPORT=1", "swordfish"],
    ["PGPASSWORD=§ psql", `!${word}`],
    ["SMTP_PASS='§'", word],
    ["ENCRYPTION_KEY=§", noise(64, HEX)],
    ["MAPS_KEY=§", random],
    ["SECRET_KEY_BASE=§\n", noise(5000)],
    ["HEROKU_API_KEY=§", "3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c"],
    ["aws_secret_access_key = §\n", `${noise(20)}/${noise(19)}`],
    ['password: "§",', "correct horse battery staple"],
    ["  POSTGRES_PASSWORD: §\n", "Swordfish"],
    ["  password: §\n", word],
    ["  password: §\n", "secretsauce"],
    ["user=app,password=§,host=db", word],
    ["user=app&password=§&page=2", "mytokenpw"],
    ['const apiKey: string = "§";', random],
    ['config["client_secret"] = "§"', random],
    ["'password' => '§'", word],
    ['{"accessToken": "§"}', random],
    ["<password>§</password>", word],
    ["login --password § --verbose", word],
    ["deploy --api-key=§", random],
    ["deploy --token §", random],
    ["Server=db;Password=§;Database=shop", "Swordfish"],
    ["https://example.com/?access_token=§&page=2", random],
    ["//registry.example.com/:_authToken=§", random],
    ["x-api-key: §", random],
    ["postgres://app:§@db:5432/shop", `p@${word}!`],
    ["redis://:§@cache", word],
    ['curl -H "Authorization: Bearer §" example.com', random],
    ["Authorization: Basic §", base64(`app:${word}`)],
    ["Authorization: token §", noise(40, HEX)],
    ["Cookie: §\n", `theme=dark; session=${random}`],
    ["curl -s -u app:§ example.com", word],
  ])("%j", (template, secret) => {
    const text = template.replace("§", secret);
    expect(masked(text).replace(MARKER, "§")).toBe(template);
    for (const place of PLACES) expect(JSON.stringify(masked(place(text)))).not.toContain(secret.slice(-6));
  });

  test("members, flags in a list, and pairs of name and value", () => {
    const value = {
      argv: ["login", "--password", word, "--token", random],
      env: [{ name: "DB_PASSWORD", value: word }],
      input: { apiKey: random, password: 123456, token: github },
    };
    expect(masked(value)).toEqual({
      argv: ["login", "--password", "[masked:password]", "--token", "[masked:token]"],
      env: [{ name: "DB_PASSWORD", value: "[masked:password]" }],
      input: { apiKey: "[masked:secret]", password: "[masked:password]", token: "[masked:github-token]" },
    });
  });

  test("members whose names become equal are all kept", () => {
    const value = masked({ a: 0, [github]: 1, [`gho_${noise(36)}`]: 2 });
    expect(value).toEqual({ a: 0, "[masked:github-token]": 2, "[masked:github-token] (2)": 1 });
  });
});

describe("private keys", () => {
  const pem = (type, options, encoding) =>
    generateKeyPairSync(type, options).privateKey.export({ format: "pem", ...encoding });
  const keys = {
    rsa: pem("rsa", { modulusLength: 1024 }, { type: "pkcs1" }),
    encrypted: pem("ec", { namedCurve: "P-256" }, { type: "sec1", cipher: "aes-128-cbc", passphrase: noise(8) }),
    ed25519: pem("ed25519", {}, { type: "pkcs8" }),
  };
  const views = {
    whole: (lines) => lines.join("\n"),
    "with CRLF": (lines) => lines.join("\r\n"),
    "on one line": (lines) => lines.join(" "),
    numbered: (lines) => lines.map((line, i) => `${String(i + 1).padStart(6)}→${line}`).join("\n"),
    "in a diff": (lines) => lines.map((line) => `+${line}`).join("\n"),
    "from grep": (lines) => lines.map((line, i) => `deploy/id.pem:${i + 1}:${line}`).join("\n"),
    "without its end": (lines) => lines.slice(0, -1).join("\n").slice(0, -9),
    "without its start": (lines) => lines.slice(1).join("\n"),
    "as a list of lines": (lines) => lines.map((line) => `+${line}`),
  };

  test.each(Object.keys(views))("%s", (view) => {
    for (const key of Object.values(keys)) {
      const lines = key.trim().split("\n");
      const shown = views[view](lines);
      const places = Array.isArray(shown) ? [(list) => ({ lines: list })] : PLACES;
      for (const place of places) {
        const result = JSON.stringify(masked(place(shown)));
        for (const piece of lines.filter((line) => !/[-:]/.test(line)).flatMap((line) => line.match(/\w{8}/g) ?? [])) {
          expect(result).not.toContain(piece);
        }
      }
    }
  });

  test("what is around a key stays", () => {
    const lines = keys.rsa.trim().split("\n");
    expect(masked(`before\n${keys.rsa}after`)).toBe(
      `before\n${lines[0]}\n[masked:private-key]\n${lines.at(-1)}\nafter`,
    );
  });
});

describe("the environment", () => {
  test.each(["RUNPROOF_SIGNING_KEY", "RECEIPT_HMAC_KEY", "DB_PASSWORD", "GH_TOKEN", "npm_config__authToken"])(
    "%s is masked wherever it is",
    (name) => {
      const secret = 'open"ses\\amé/&1';
      const masker = new Masker({ [name]: secret });
      for (const place of PLACES) expect(JSON.stringify(masked(place(secret), masker))).not.toMatch(/open|ses/);
      expect(masked(base64(secret), masker)).toMatch(/^\[masked:known-secret\]=*$/);
    },
  );

  test("other variables, and settings that only sound secret, are left", () => {
    const env = {
      PWD: "/home/dev/shop",
      SSH_AUTH_SOCK: "/tmp/agent.1",
      TLS_KEY: "/etc/ssl/a1b2c3d4.pem",
      USE_TOKEN: "true",
    };
    expect(masked(Object.values(env), new Masker({ ...env, EMPTY_SECRET: "", UNSET: undefined }))).toEqual(
      Object.values(env),
    );
  });

  test("the salt is left, and a number is masked", () => {
    const salt = "0123456789abcdef0123456789abcdef";
    expect(masked({ output: [456789], salt }, new Masker({}, ["456789"]))).toEqual({
      output: ["[masked:known-secret]"],
      salt,
    });
  });

  test("any secret goes from any value, and the rest stays", () => {
    const secrets = fc.string({ unit: "grapheme", minLength: 2 }).map((text) => `Zq${text}7`);
    const property = fc.property(secrets, fc.jsonValue(), fc.nat(9), (secret, other, pad) => {
      const rest = JSON.parse(JSON.stringify(other));
      const result = masked([rest, `${" ".repeat(pad)}${secret}`], new Masker({}, [secret]));
      expect(result).toEqual([rest, `${" ".repeat(pad)}[masked:known-secret]`]);
    });
    fc.assert(property, { seed: 25, numRuns: 200 });
  });
});

describe("what is not secret", () => {
  test.each([
    "const token = await getToken();",
    "password: string;",
    "secretKey: Uint8Array;",
    "max_tokens: 100",
    "API_KEY=$OTHER",
    `API_KEY="\${{ secrets.API_KEY }}"`,
    "API_KEY=your-key-here",
    "const password = req.body.password;",
    "self.password = credentials",
    'password = os.environ["DB_PASSWORD"]',
    "connect(user=user, password=password)",
    'if (token === "identifier") return { password: hashed, token: "punctuation" };',
    'password: "Password is required"',
    "--password PASSWORD  the password to use",
    "Send a Bearer token, or use Basic authentication.",
    `Authorization: Bearer \${token}`,
    `postgres://app:\${PASSWORD}@db https://example.com:8080/a@b ssh://git@example.com:22/a`,
    "docker run -u 1000:1000 task-runner-with-a-long-name-2024",
    `commit ${noise(40, HEX)} sha512-${noise(86)}== toolu_${noise(24)} ${randomUUID()}`,
    `nextPageToken: "${noise(32)}", PUBLIC_KEY=${noise(44)}, key: "${noise(32)}"`,
    `-----BEGIN PUBLIC KEY-----\n${noise(64)}\n-----END PUBLIC KEY-----`,
    "API_KEY=[masked:secret] postgres://app:[masked:url-password]@db",
  ])("%j", (text) => {
    expect(plainMasker.mask(encode(JSON.stringify({ text })))).toBeUndefined();
  });
});

describe("long text", () => {
  test.each([
    "token=",
    "password|",
    "auth=(",
    'password="',
    "://a:",
    "eyJa",
    "sk-a",
    "xoxb-",
    " -u a:",
    "%2525",
    "Bearer ",
    "PRIVATE KEY",
    "USERS=a:",
    'login("',
    '["-p","',
    "secrets:\n a",
    "cookies:[value:",
  ])("a secret is found after half a megabyte of %j", (unit) => {
    const text = `${unit.repeat(500_000 / unit.length)}\n${github}`;
    expect(masked(text).endsWith("\n[masked:github-token]")).toBe(true);
  });

  test("a large source map is not taken for a JWT", () => {
    const text = `base64,${base64(JSON.stringify({ version: 3, mappings: "AAAA;".repeat(3_000_000) }))}`;
    expect(plainMasker.mask(encode(JSON.stringify(text)))).toBeUndefined();
  });

  test("each of many secrets is counted", () => {
    expect(plainMasker.mask(encode(JSON.stringify(`${github}\\n`.repeat(20_000)))).count).toBe(20_000);
  });
});

test("the manual's examples hold", () => {
  const manual = readFileSync(new URL("../../docs/reference/masking.md", import.meta.url), "utf8");
  const rows = [...manual.matchAll(/^\| `(.*)` +\| `(.*)` +\|$/gm)];
  expect(rows).not.toEqual([]);
  for (const [, recorded, inProof] of rows) expect(masked(recorded)).toBe(inProof);
});

describeOutside("real logs", () => {
  test("lose nothing", () => {
    const lines = outsideLogs().flatMap(({ path }) => readFileSync(path, "utf8").split("\n"));
    expect(lines.length).toBeGreaterThan(1000);
    expect(lines.filter((line) => plainMasker.mask(encode(JSON.stringify(line))))).toEqual([]);
  });
});
