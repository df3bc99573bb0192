// Whatever a reader has done, the page's verdict is that of the command line, given what is on the screen.
import { readFileSync } from "node:fs";
import { expect, vi } from "vitest";
import { scale, seed } from "../faults/scale.js";
import { add, closeAll } from "../support/browser.js";
import { fixture, KEY, run, scratch } from "../support/cli.js";
import { seeded } from "../support/edits.js";
import { askForTrust, PNG, paste, remove, STRANGER, saved, screenOf } from "../support/giving.js";
import { describePage } from "../support/page.js";
import { ownHome, proofOf, VECTOR_SEED, VECTOR_SIGNER } from "../support/proofs.js";
import { edited, teamOfAnn } from "../support/statements.js";
import { thorough } from "../support/thorough.js";

const STEPS = scale(60, 200);
const WORST_FIRST = ["failed", "undecided", "unproven", "verified"];
const TITLES = {
  failed: /^Failed/,
  undecided: /^No verdict/,
  unproven: /^Unproven/,
  verified: /^(Verified|Signer not)/,
};
const BY_STATUS = ["verified", "failed", "undecided", "unproven"];

/** Each text of the key field, and what it stands for. A `bad` one is for the command line to refuse. */
const keyFieldsFor = (ann) =>
  new Map([
    ["", {}],
    [VECTOR_SIGNER, { signers: [VECTOR_SIGNER] }],
    [`${VECTOR_SIGNER} vec\n${ann} ann`, { signers: [VECTOR_SIGNER, ann] }],
    [`${ann} ${VECTOR_SIGNER} ${STRANGER}`, { signers: [ann, VECTOR_SIGNER, STRANGER] }],
    [`${STRANGER} bob`, { signers: [STRANGER] }],
    [`revoked ${VECTOR_SIGNER}`, { trust: `revoked ${VECTOR_SIGNER}` }],
    ["ed25519:8a88", { bad: true }],
  ]);

async function library() {
  const { ann, key } = teamOfAnn("statements: required\n");
  ann.session().write("a.js", "export const first = compute(1);\n");
  ann.at(ann.time + 60_000).commit("Add");
  const statement = ann.sh("runproof push >&2; runproof statement");
  ownHome();
  vi.stubEnv("RUNPROOF_SIGNING_KEY", VECTOR_SEED);
  const child = await proofOf(() => "found");
  const parent = await proofOf((recording) => recording.delegate(child.text).then(({ outputs }) => outputs));
  const read = (...path) => readFileSync(fixture(...path));
  const vectors = ["completed", "running", "withheld", "content-changed", "resigned-by-stranger"];
  const files = [
    ...vectors.map((name) => ["proof", `${name}.json`, read("proofs", `${name}.json`)]),
    ["proof", "child.json", child.text],
    ["proof", "parent.json", parent.text],
    ["statement", "statement.json", statement],
    ["statement", "backdated.json", edited(statement, (said) => Object.assign(said, { signed_at: new Date(0) }))],
    ["receipts", "receipts.jsonl", read("receipts/closed/receipts.jsonl")],
    ["receipts", "gap.jsonl", read("receipts/gap/receipts.jsonl")],
    ["close", "receipts.close", read("receipts/closed/receipts.close")],
    ["trust", "team-keys", `${VECTOR_SIGNER} vec\n${key} ann\n`],
    ["trust", "leavers", `retired ${VECTOR_SIGNER}\n${STRANGER}\n`],
    ["trust", "leaked", `revoked ${VECTOR_SIGNER}\n`],
    ["bad trust", "torn-keys", `${STRANGER}\nrevoked ed25519:8a\n`],
    ["wrong", "session.jsonl", read("logs/codex.jsonl")],
    ["wrong", "photo.png", PNG],
  ];
  return { key, files: files.map(([kind, name, content]) => ({ kind, name, content })) };
}

const flagsOf = (options, ...names) =>
  names.filter((name) => options[name]).map((name) => `--${name.replace(/[A-Z]/, "-$&").toLowerCase()}`);

/** `files` are those that the screen names. What the command line refuses is left out, and keeps the rest from passing. */
function byCommandLine(files, field, { options, secret, rows }, story) {
  const cwd = scratch();
  const ofKind = (...kinds) => files.filter(({ kind }) => kinds.includes(kind));
  const pathsOf = (...kinds) =>
    ofKind(...kinds).map(({ content }, at) => saved(`${kinds[0]}-${at}.json`, content, cwd));
  const verdicts = [];
  const conflicts = options.anySigner && field.signers;
  if (field.bad || conflicts || ofKind("wrong", "bad trust", "rival").length > 0) verdicts.push("undecided");

  const evidence = pathsOf("proof", "statement");
  if (evidence.length > 0) {
    const trust = saved("trust", [field.trust, ...ofKind("trust").map(({ content }) => content)].join("\n"));
    const args = [
      ...flagsOf(options, "allowRunning", "allowWithheld", "requireAnchor", !conflicts && "anySigner"),
      ...(field.signers ?? []).flatMap((key) => ["--signer", key]),
      ...(ofKind("proof").length > 1 ? ["--tree"] : []),
    ];
    const { status, stdout, stderr } = run("runproof", ["verify", "--json", "--trust", trust, ...args, ...evidence], {
      cwd,
    });
    expect(status, stderr).not.toBe(2);
    // One bad file decides the overall result, which would then hide a wrong verdict on another.
    for (const [at, { verdict }] of [JSON.parse(stdout)].flat().entries()) {
      const title = rows[ofKind("proof", "statement")[at].shownAs];
      if (title) expect(title, story).toMatch(TITLES[verdict === "failed" ? verdict : (verdicts[0] ?? verdict)]);
    }
    verdicts.push(BY_STATUS[status]);
  }
  const [[receipts], [close]] = [pathsOf("receipts"), pathsOf("close")];
  if (receipts) {
    const args = [
      ...flagsOf(options, "strict", "requireClose", "allowGaps", "allowEmpty"),
      ...(close ? ["--close", close] : []),
    ];
    const { status, stdout } = run("din-receipt-verify", [...args, receipts], { env: { RECEIPT_HMAC_KEY: secret } });
    // The one difference: the page can ask for the key again.
    verdicts.push(stdout.includes("probably the wrong key") ? "undecided" : BY_STATUS[status]);
  } else if (close) verdicts.push("undecided");
  return evidence.length > 0 || receipts || close ? WORST_FIRST.find((one) => verdicts.includes(one)) : undefined;
}

describePage("sequences of inputs", ({ open }) => {
  thorough(
    "nothing is lost, and the verdict is the command line's",
    { timeout: scale(240_000, 1_800_000) },
    async () => {
      const { key, files } = await library();
      const fields = keyFieldsFor(key);
      const random = seeded(seed);
      const oneOf = (list) => list[Math.floor(random() * list.length)];
      const ofKind = (...kinds) => files.filter(({ kind }) => kinds.includes(kind));
      const page = await open({ viewport: { width: 480, height: 320 } });
      /** By its name on the screen, all that was given and not removed. */
      const given = new Map();
      let screen = await screenOf(page);
      let keys = "";

      async function give(file, how) {
        const isRival =
          /^(receipts|close)$/.test(file.kind) && [...given.values()].some(({ kind }) => kind === file.kind);
        await how();
        const added = (await screenOf(page)).names.filter((name) => !given.has(name));
        expect(added).toHaveLength(1);
        given.set(added[0], isRival ? { kind: "rival" } : file);
        return file.name;
      }
      const choose = (file) => give(file, () => add(page, saved(file.name, file.content)));
      const has = (field) => screen[field] !== undefined;

      /** Each does nothing, and gives nothing, if the screen has no place for it. */
      const actions = {
        choose: () => choose(oneOf(files)),
        "choose a proof": () => choose(oneOf(ofKind("proof").filter(({ name }) => !name.includes("changed")))),
        "choose a trust file": () => choose(oneOf(ofKind("trust"))),
        "choose a wrong file": () => choose(oneOf(ofKind("wrong"))),
        async "choose as trust"() {
          if (!has("keys")) return undefined;
          await askForTrust(page);
          return choose(oneOf(ofKind("trust", "bad trust")));
        },
        paste() {
          const file = oneOf(ofKind("proof", "statement", "receipts"));
          const target = oneOf(["body", ".paste", has("keys") && "#key", has("secret") && "#secret"].filter(Boolean));
          const text = oneOf([`${file.content}`, `\`\`\`\n${file.content}\n\`\`\``]);
          return give(file, () => paste(page, text, target));
        },
        async "type keys"() {
          if (!has("keys")) return undefined;
          keys = oneOf([...fields.keys()]);
          await page.fill("#key", keys);
          return JSON.stringify(keys);
        },
        async "enter a secret"() {
          if (!has("secret")) return undefined;
          const secret = oneOf([KEY, KEY, KEY, "mistyped"]);
          await page.fill("#secret", secret);
          await page.keyboard.press("Enter");
          return secret;
        },
        async toggle() {
          const ticked = Object.keys(screen.options).filter((name) => screen.options[name]);
          const name = oneOf([...Object.keys(screen.options), ...ticked, ...ticked]);
          if (name) await page.locator(`input[name=${name}]`).dispatchEvent("click");
          return name;
        },
        async remove() {
          const name = oneOf(screen.names);
          if (given.delete(name)) await remove(page, name);
          return name;
        },
        async close() {
          if (given.size < 6 && screen.overall !== "failed") return undefined;
          await closeAll(page);
          for (const [name, { kind }] of given) if (kind !== "trust") given.delete(name);
          keys = "";
          return "all";
        },
      };

      const [done, seen] = [[], {}];
      while (done.length < STEPS) {
        // A failure outranks all else, and an empty page has no verdict, so neither is left standing for long.
        const urged = { failed: ["close", "remove"], undefined: ["choose a proof"] }[screen.overall];
        const action = oneOf(urged && random() < 0.6 ? urged : [...Object.keys(actions), "remove", "type keys"]);
        const what = await actions[action]();
        if (!what) continue;
        done.push(`${action}: ${what}`);
        screen = await screenOf(page);
        const story = `RUNPROOF_SEED=${seed}, step ${done.length}, after\n${done.slice(-20).join("\n")}\n`;
        expect([screen.names, screen.keys ?? ""], story).toEqual([[...given.keys()].sort(), keys]);
        const named = screen.names.map((name) => ({ ...given.get(name), shownAs: name }));
        expect(screen.overall, story).toBe(byCommandLine(named, fields.get(keys), screen, story));
        if (screen.tone === "good") expect(screen.overall, story).toBe("verified");
        seen[screen.overall] = (seen[screen.overall] ?? 0) + 1;
      }
      scale(() => {}, console.log)(`${STEPS} inputs, seed ${seed}:`, seen);
      if (seed === 1) expect(Object.keys(seen)).toEqual(expect.arrayContaining(WORST_FIRST));
    },
  );
});
