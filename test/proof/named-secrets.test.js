import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { MARKER } from "../../src/format/marker.ts";
import { Masker } from "../../src/seal/masking/masker.ts";

const masker = new Masker({});
const masked = (text) => masker.maskString(text).text.replace(MARKER, "§");

const SMALL = "abcdefghijklmnopqrstuvwxyz0123456789";
const ALPHANUMERIC = `${SMALL}ABCDEFGHIJKLMNOPQRSTUVWXYZ`;

function generated(seed, length, alphabet) {
  const bytes = createHash("shake256", { outputLength: 2 * length })
    .update(String(seed))
    .digest();
  return Array.from({ length }, (_, i) => alphabet[bytes.readUInt16LE(2 * i) % alphabet.length]).join("");
}

/** Each line is a text with § for the secret, and with \n, \t and \e for a new line, a tab and an escape. */
function lines(name) {
  const text = readFileSync(new URL(`../fixtures/masking/${name}.txt`, import.meta.url), "utf8");
  const meaning = { "\\n": "\n", "\\t": "\t", "\\e": "\u001b" };
  return text
    .trimEnd()
    .split("\n")
    .map((line) => line.replace(/\\[nte]/g, (sequence) => meaning[sequence]));
}

describe("the ways in which a secret is written", () => {
  const cases = {
    passwords: ["Maple#19x", generated(1, 20, ALPHANUMERIC)],
    keys: [generated(2, 32, ALPHANUMERIC), generated(3, 32, "0123456789abcdef")],
  };

  test.each(Object.keys(cases))("%s go, and what is around them stays", (name) => {
    const templates = lines(name).map((line) => `${line}\n`);
    for (const secret of cases[name]) {
      expect(templates.map((template) => masked(template.replace("§", secret)))).toEqual(templates);
    }
  });

  test.each(Object.keys(cases))("%s go from JSON in a string", (name) => {
    const [secret] = cases[name];
    const texts = lines(name).map((line) => JSON.stringify({ output: `${line.replace("§", secret)}\n` }));
    expect(texts.map(masked).filter((text) => text.includes(secret))).toEqual([]);
  });

  test.each(Object.keys(cases))("%s go from the middle of a long text, of which only a part is searched", (name) => {
    const [secret] = cases[name];
    const filler = 'A line — with "quotes", C:\\new and 😀.\n'.repeat(60);
    for (const template of lines(name).map((line) => `${filler}${line}\n${filler}${line}\n${filler}`)) {
      expect(masked(template.replaceAll("§", secret))).toBe(template);
    }
  });

  test("any punctuation goes from a quoted login, and a cookie from curl's option", () => {
    expect(masked(`curl -u 'me:a(b; c"$x|<' shop.io`)).toBe("curl -u 'me:§' shop.io");
    expect(masked(`curl -b 'sid=${cases.keys[0]}' shop.io`)).toBe("curl -b '§' shop.io");
  });

  test.each(["hunter2x", "s3cretpw", "james2024", "phoenix123"])("%s is a password by its place alone", (secret) => {
    const templates = ["USERS=bob:§", "deploy -u bob:§", 'create_user("bob", "§")', "The password is §"];
    expect(templates.map((template) => masked(template.replace("§", secret)))).toEqual(templates);
  });

  test("a list loses all its secrets, and a plain word goes where only a password can stand", () => {
    const [a, b] = cases.keys;
    const texts = {
      "USERS=ann:swordfish,bob:s3cretpw,eve:$EVE": "USERS=ann:§,bob:§,eve:$EVE",
      [`"unseal_keys_b64": [\n "${a}",\n "${b}"\n]`]: '"unseal_keys_b64": [\n "§",\n "§"\n]',
      [`api_keys:\n  - ${a}\n  - ${b}\nport: 1`]: "api_keys:\n  - §\n  - §\nport: 1",
      [`AUTH_TOKENS=${a},${b}`]: "AUTH_TOKENS=§,§",
      'passwords = {"ann": "Tr0ub4dor3", "bob": "hunter2x"}': 'passwords = {"ann": "§", "bob": "§"}',
      'user.set_password("swordfish")': 'user.set_password("§")',
      'create_superuser("admin", "a@b.c", "swordfish")': 'create_superuser("admin", "a@b.c", "§")',
      [`Session("AKIA${"ZQ3DT7YXK2LMN4PB"}", "${generated(4, 40, ALPHANUMERIC)}")`]: 'Session("§", "§")',
      "MNEMONIC=abandon ability able about above absent absorb abstract absurd abuse access zoo": "MNEMONIC=§",
    };
    expect(Object.keys(texts).map(masked)).toEqual(Object.values(texts));
  });

  test.each([
    ...["Must love dogs 4 ever", "Coffee is required", "at least 8 purple llamas", "my secret 2024 phrase"],
    ...["/swordfish", "/k3Jd8Qz+Lw0pXv7Tn2Ya==", "/reset/Zq8vLm2Xw9RtK4pB/", "#password1", "required|Maple19"],
    ...["change-this-password", "Password-Reset-123", "Reset-Password!", "Min 99", "2024-01-15"],
  ])("%s is a password, though it is like a message, a route or a rule", (secret) => {
    expect(masked(`{ password: "${secret}" }`)).toBe('{ password: "§" }');
  });

  test("what is only about a secret stays", () => {
    expect(lines("harmless").map(masked)).toEqual(lines("harmless"));
  });
});

describe("generated passwords", () => {
  const COUNT = 2000;
  const alphabets = [
    `${ALPHANUMERIC}!"#$%&'()*+,-./:;<=>?@[\\]^_\`{|}~`,
    `${ALPHANUMERIC}!@#$%^&*`,
    `${ALPHANUMERIC}+/`,
    `${SMALL}!@#$%^&*(-_=+)`,
  ];
  const passwords = Array.from({ length: COUNT }, (_, i) => generated(i, 8 + (i % 33), alphabets[i % 4]));
  const inJson = (password) => JSON.stringify(password).slice(1, -1);

  test.each([
    ["A=1\nDB_PASSWORD=§\nB=2", String],
    ["API_SECRET=§", String],
    ['DB_PASSWORD="§"', String],
    ["export DB_PASSWORD='§'", (password) => password.replaceAll("'", "'\\''")],
    ['{"a":1,"password":"§","b":"c"}', inJson],
    ["db:\n  password: §\n  port: 1", String],
    ["password = §", String],
    ["DATABASE_URL=postgres://app:§@db:5432/shop", String],
    ["postgres://app:§@db/shop", encodeURIComponent],
    ["login --password § --verbose", String],
    ["login --password='§'", String],
    ["Server=db;User Id=sa;Password=§;Database=shop", String],
    ["host=db password=§ dbname=shop", String],
  ])("99%% leave no four characters in %j", (template, written) => {
    const leaks = passwords.map(written).filter((password) => {
      const rest = masked(template.replace("§", () => password));
      const pieces = Array.from({ length: password.length - 3 }, (_, i) => password.slice(i, i + 4));
      return pieces.some((piece) => rest.includes(piece) && !template.includes(piece));
    });
    expect(leaks.length).toBeLessThanOrEqual(COUNT / 100);
  });
});
