import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { pullRequest, reportBy } from "../support/pull-request.js";
import { Team } from "../support/team.js";
import { thorough } from "../support/thorough.js";

const BLOCK = /(?<=data-part="(?:statement|proof)">)[\w+/=]+/g;
const unpacked = (block) => gunzipSync(Buffer.from(block, "base64")).toString();
const filesIn = (path) => readFileSync(path, "utf8").match(BLOCK).map(unpacked);
const payloadOf = (bundle) => Buffer.from(JSON.parse(bundle).dsseEnvelope.payload, "base64").toString();
const diffIn = (path) => JSON.parse(payloadOf(filesIn(path)[0])).predicate;

/** Each added and removed line of a file, with its mark. */
const linesOf = ({ files, marks }, path) =>
  files
    .find((file) => file.path === path)
    .hunks.flatMap((hunk) =>
      hunk.lines.filter((line) => /^[+-]/.test(line)).map((line, at) => ({ line, ...marks[hunk.marks[at]] })),
    );
const classesOf = (diff, path) => linesOf(diff, path).map((mark) => mark.line[0] + mark.class);

test("a range's report marks each line, from proofs or from statements alone, and verifies", () => {
  const { team, ann, key } = pullRequest();
  const made = ann.try("runproof report main..HEAD --out ../own.html --json");
  expect([JSON.parse(made.stdout).verdict, made.stderr]).toEqual([
    "verified",
    expect.stringContaining("2 runs' whole"),
  ]);
  const own = join(ann.clone, "../own.html");
  const bob = team.person("bob");
  const stated = reportBy(bob, "origin/main...origin/auth");

  for (const diff of [diffIn(own), diffIn(stated)]) {
    expect(classesOf(diff, "src/auth.js")).toEqual(["+agent", "+agent", "+agent", "+agent", "+unrecorded"]);
    expect(classesOf(diff, "src/tax.js")).toEqual(["-agent", "+agent"]);
    expect(classesOf(diff, "src/limits.js")).toEqual(["-possible", "+possible"]);
    expect(diff.commits.map(({ subject, stated_by }) => [subject, stated_by])).toEqual(
      ["Check tokens", "Use the new rate", "Add a line by hand"].map((subject) => [subject, "ann"]),
    );
    expect(diff.runs.map(({ findings }) => findings.map(({ rule }) => rule))).toContainEqual(["commands"]);
  }
  const [{ step, prompt }] = linesOf(diffIn(own), "src/tax.js");
  expect(ann.sh(`runproof show ${step.run_id} --events ${prompt.event}`)).toContain("Now use the new rate");
  expect(ann.sh(`runproof show ${step.run_id} --events ${step.event} --full`)).toContain("since January");

  const texts = (path) =>
    filesIn(path)
      .map((file) => (file.includes("dsseEnvelope") ? payloadOf(file) : file))
      .join();
  expect(texts(own)).toContain("Add the token check");
  for (const path of [stated, reportBy(ann, "main.. --no-proofs")]) {
    expect(texts(path)).not.toContain("Add the token check");
    expect(texts(path)).not.toContain(team.folder);
  }

  expect(bob.try(`runproof verify ${own}`)).toMatchObject({ status: 3, stdout: expect.stringContaining("UNPROVEN") });
  const verified = bob.sh(`runproof verify --trust .runproof/trusted-keys ${own}`);
  expect(verified).toMatch(/added: 5 agent, 1 possible, 1 unrecorded; removed: 1 agent, 1 possible.*VERIFIED$/s);
  expect(bob.try(`runproof show ${own}`).stdout).toContain("the report holds several files");

  // Any one file that is changed fails all of it: a mark, a statement or a proof.
  const html = readFileSync(own, "utf8");
  const remarked = (bundle) => {
    const { dsseEnvelope, ...rest } = JSON.parse(bundle);
    const payload = Buffer.from(payloadOf(bundle).replace("agent", "possible")).toString("base64");
    return JSON.stringify({ ...rest, dsseEnvelope: { ...dsseEnvelope, payload } });
  };
  const blocks = html.match(BLOCK);
  const edits = [
    ...[0, 1].map((at) => [blocks[at], gzipSync(remarked(unpacked(blocks[at]))).toString("base64")]),
    [blocks.at(-1), gzipSync(unpacked(blocks.at(-1)).replace('"seq":2', '"seq":3')).toString("base64")],
    [blocks[1], blocks[1].slice(8)],
  ];
  const paths = edits.map(([block, edited], at) => {
    writeFileSync(join(bob.home, `${at}.html`), html.replace(block, edited));
    return join(bob.home, `${at}.html`);
  });
  const results = bob.json(`verify --signer ${key} ${own} ${paths.join(" ")}`);
  expect(results.map(({ verdict }) => verdict)).toEqual(["verified", "failed", "failed", "failed", "failed"]);
});

thorough("secrets in the diff are masked, what lines cannot show is told, and a range that is none is refused", () => {
  const ann = new Team().person("ann");
  ann.write("old.js", "export const kept = 1;\n".repeat(3));
  ann.write("run.sh", "true\n");
  ann.write("gone.txt", "no line feed");
  ann.commit("Start");
  const token = `ghp_${"aB3dE6gH9j".repeat(4).slice(0, 36)}`;
  ann.write(".env", "DB_PASSWORD=correct-horse-9\nPORT=80\n");
  ann.write("client.js", `connect("${token}");\nconnect("correct-horse-9");\n`);
  ann.write("logo.png", "\0\x01");
  ann.write("large.txt", Array.from({ length: 70_000 }, (_, at) => `${at} ${"x".repeat(90)}\n`).join(""));
  ann.sh("git mv old.js new.js && chmod +x run.sh && rm gone.txt");
  ann.commit(`Use ${token}`);
  const diff = diffIn(reportBy(ann, "HEAD^..HEAD"));
  expect(JSON.stringify(diff)).not.toMatch(/ghp_aB3|correct-horse/);
  expect(linesOf(diff, "client.js")[0].line).toMatch(/^\+connect\("\[masked:/);
  expect(Object.fromEntries(diff.files.map(({ path, notes }) => [path, notes.join()]))).toMatchObject({
    "gone.txt": "deleted",
    "logo.png": "new,binary",
    "new.js": "renamed from old.js",
    "run.sh": "executable",
  });
  const large = diff.files.find(({ path }) => path === "large.txt");
  expect([large.hunks, large.added.unrecorded]).toEqual([undefined, 70_000]);

  for (const [words, message] of [
    ["HEAD..HEAD", "has no commits"],
    ["nowhere..HEAD", "is not a commit"],
    ["HEAD^.. --run-id run_1", "not for a range"],
    ["../missing.json", "missing.json"],
  ])
    expect(ann.try(`runproof report ${words}`)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});

test("of a line that an agent wrote with a secret in it, only the secret is masked", () => {
  const ann = new Team().person("ann").at(Date.now() - 120_000);
  ann.write("part.js", 'connect(host, "placeholder", options);\n');
  ann.commit("Start");
  const token = `ghp_${"aB3dE6gH9j".repeat(4).slice(0, 36)}`;
  const code = (key, word) => [`  send("https://example.org/Q7x9", { key: "${key}" }, "${word}");`, `open("${word}");`];
  ann
    .at(Date.now() - 60_000)
    .session()
    // Nothing in the repository tells that this is a password.
    .call("Bash", { command: "cat ~/.env" }, () => ({ content: "DB_PASSWORD=correct-horse-9\n" }))
    .write("client.js", `${code(token, "correct-horse-9").join("\n")}\n`)
    .call("Bash", { command: "cat ~/.env.local" }, () => ({ content: "API_SECRET=battery-staple-7\n" }))
    .edit("part.js", 'host, "placeholder"', 'host, "battery-staple-7"')
    .write("weak.js", 'connect("postgres://admin:abc12@db.example.org/shop");\n');
  ann.at(Date.now()).write("typed.js", 'again("correct-horse-9");\n');
  ann.commit("Add a client");
  const diff = diffIn(reportBy(ann, "HEAD^.."));
  const shown = (path) => linesOf(diff, path).map(({ line }) => line.slice(1).replace(/\[masked:[\w-]+\]/g, "…"));
  expect(shown("client.js")).toEqual(code("…", "…"));
  expect(shown("typed.js")).toEqual(['again("…");']);
  expect(shown("part.js")[1]).toBe('connect(host, "…", options);');
  expect(linesOf(diff, "part.js").map((line) => line.class)).toEqual(["agent", "agent"]);
  expect(shown("weak.js")).toEqual(["…"]);
});

const LONG = process.env.RUNPROOF_FAULTS === "long";

thorough(
  "through any edits, renames and merges, each line goes to whoever added or removed it",
  {
    timeout: 900_000,
  },
  () => {
    const change = fc.record({
      by: fc.constantFrom("agent", "agent", "unrecorded"),
      at: fc.nat(30),
      removes: fc.nat(2),
      adds: fc.nat(3),
      after: fc.constantFrom("", "", "rename", "merge"),
    });
    const holds = (changes) => {
      let time = Date.now() - 3_600_000;
      const ann = new Team().person("ann").at(time);
      const later = () => {
        time += 10_000;
        return ann.at(time);
      };
      const lines = Array.from({ length: 40 }, (_, at) => `const original${at} = ${at};`);
      const [text, due] = [() => `${lines.join("\n")}\n`, new Map()];
      let path = "a.js";
      ann.write(path, text());
      ann.commit("Start");
      ann.sh("git checkout -qb work");
      for (const [turn, { by, at, removes, adds, after }] of changes.entries()) {
        const added = Array.from(
          { length: adds || 1 - Math.min(removes, 1) },
          (_, n) => `const turn${turn}line${n} = true;`,
        );
        const [above, removed] = [lines[at], lines.splice(at + 1, removes, ...added)];
        if (by === "agent")
          later()
            .session()
            .edit(path, [above, ...removed].join("\n"), [above, ...added].join("\n"));
        else later().write(path, text());
        const commit = later().commit(`Turn ${turn}`);
        for (const line of removed) if (!due.delete(`+${line}`)) due.set(`-${line}`, `${by} ${commit}`);
        for (const line of added) due.set(`+${line}`, `${by} ${commit}`);
        if (after === "rename") {
          ann.sh(`git mv ${path} r${turn}.js && git commit -qm Rename`);
          path = `r${turn}.js`;
        } else if (after === "merge") {
          later().sh(`git checkout -q main && sed -i '1i // main ${turn}' a.js && git commit -qam Main`);
          ann.sh("git checkout -q work && git merge -q -X patience main -m Merge");
          lines.unshift(`// main ${turn}`);
        }
      }
      const diff = diffIn(reportBy(ann, "main..work"));
      const found = diff.files.flatMap((file) => linesOf(diff, file.path));
      expect(new Map(found.map((mark) => [mark.line, `${mark.class} ${mark.commit}`]))).toEqual(due);
    };
    // Git may redo the second of two merges from the wrong base.
    const merged = { by: "agent", at: 5, removes: 2, adds: 1, after: "merge" };
    holds([
      { ...merged, after: "rename" },
      { ...merged, at: 12 },
      { ...merged, at: 20 },
    ]);
    const seed = Number(process.env.RUNPROOF_SEED ?? 1);
    fc.assert(fc.property(fc.array(change, { minLength: 4, maxLength: 7 }), holds), {
      seed,
      numRuns: LONG ? 60 : 1,
      endOnFailure: true,
    });
  },
);
