import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { scale, seed } from "../faults/scale.js";
import { seeded } from "../support/edits.js";
import { payloadOf, publishedBy, teamOfAnn } from "../support/statements.js";
import { thorough } from "../support/thorough.js";

const printOf = (line) => createHash("sha256").update(line.replace(/\s/g, "")).digest("base64url").slice(0, 6);
const printsIn = ({ commits }) =>
  commits
    .flatMap(({ agent }) => agent.flatMap(({ files }) => files))
    .flatMap(({ blocks }) => blocks.split(" ").flatMap((block) => block.replace(/^\d*[+-]/, "").match(/.{6}/g)));

const LETTERS = "abcdefghijkmnopqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ23456789";

/** Each does an agent's work, and gives the lines that must have no print. `word` makes a new random one. */
const LEAKS = {
  "a .env": (session, { word }) => {
    const line = `ANYTHING=${word(6)}`;
    session.write(".env.local", `${line}\n`);
    return [line];
  },
  "the middle of a key": (session, { word, pem }) => {
    const line = word(64);
    session.edit("deploy.txt", pem[3], line);
    return [pem[3], line];
  },
  "a removed line": (session, { old }) => {
    session.edit("db.js", `${old}\n`, "");
    return [old];
  },
  "a secret from earlier in the session": (session, { word }) => {
    const value = word(14);
    session.person.write("../.env", `WAREHOUSE=${value}\n`);
    const line = `connect(warehouse, "${value}");`;
    session
      .read("../.env")
      .write("connect.js", `import { connect } from "./db.js";\n${line}\n\nexport const ready = true;\n`);
    return [line];
  },
};

const ROUNDS = Array.from({ length: scale(2, 40) }, (_, round) => [round, round % 2 ? "off" : "on"]);

test.each(ROUNDS)("round %i, masking %s: a statement gives nothing away", (round, masking) => {
  const random = seeded(seed + round);
  const word = (length) =>
    `${Array.from({ length: length - 3 }, () => LETTERS[Math.floor(random() * LETTERS.length)]).join("")}q7Z`;
  const marks = [];
  const mark = () => marks[marks.push(word(12)) - 1];
  const pem = Array.from({ length: 7 }, () => word(64));
  const old = `const DB_PASSWORD = "${word(10)}";`;
  const edge = (name) => `-----${name} PRIVATE KEY-----`;
  const { ann } = teamOfAnn("statements: required\ncommands: {deny: [echo]}\n", {
    "deploy.txt": `${[edge("BEGIN"), ...pem, edge("END")].join("\n")}\n`,
    "db.js": `export const host = "db";\n${old}\nexport const port = 5432;\n`,
    ".gitignore": "ignored/\n",
  });
  const session = ann.session(`Please ${mark()}`);
  const [hidden, blobs] = [[], []];
  for (const name of Object.keys(LEAKS).sort(() => random() - 0.5)) {
    session
      .ask(mark())
      .bash(`echo ${mark()}`)
      .write(`ignored/${mark()}.js`, `${mark()}\n`)
      .write(`../${mark()}`, "x\n");
    session.call("Task", { prompt: mark() }, () => ({ content: mark() }));
    hidden.push(...LEAKS[name](session, { word, pem, old }));
    ann.at(ann.time + 60_000).commit(name);
    ann.at(ann.time + 60_000);
  }
  // A command's change far from the secret: the file's id would still confirm a guess.
  session.bash("seq 5 | tr 1 x >>connect.js").write("plain.js", "export const plain = true;\n");
  ann.commit("More");
  blobs.push(ann.sh("git rev-parse HEAD:connect.js").slice(0, 12));
  if (masking === "off") ann.sh(`runproof import --no-mask ${session.log} && rm ${session.log}`);
  ann.sh("runproof push");

  const [payload, ...more] = publishedBy(ann).map(payloadOf);
  const [text, prints] = [JSON.stringify(payload), printsIn(payload.predicate)];
  const repeat = `RUNPROOF_SEED=${seed}`;
  expect(more).toEqual([]);
  expect(payload.predicate.sessions).toMatchObject([
    { findings: expect.arrayContaining([expect.objectContaining({ rule: "commands" })]) },
  ]);
  expect(prints).toContain(printOf("export const plain = true;"));
  expect(
    hidden.filter((line) => prints.includes(printOf(line))),
    repeat,
  ).toEqual([]);
  expect(
    [...marks, ...blobs, ann.home, ann.clone, "On it", "echo"].filter((one) => text.includes(one)),
    repeat,
  ).toEqual([]);
  expect(
    payload.predicate.commits.map(({ change }) => change),
    repeat,
  ).toEqual([...Array(4), expect.any(String)]);
  expect(ann.sh("grep -c '\"unmasked\":true' $RUNPROOF_HOME/proofs/*.json || true")).toBe(
    masking === "off" ? "1" : "0",
  );
});

thorough(
  "a statement of 1,000 agent lines is at most 30 kB, and a generated file adds under 1 kB",
  {
    timeout: 240_000,
  },
  () => {
    const paths = Array.from({ length: 200 }, (_, at) => `src/orders/handler-${at}.js`);
    const anchor = (file, at) => `const step${at} = prepare(${file}, ${at});\n`;
    const text = (file) => [0, 1, 2, 3, 4].map((at) => `${anchor(file, at)}\n\n\n`).join("");
    const { ann } = teamOfAnn(
      "statements: required\n",
      Object.fromEntries(paths.map((path, file) => [path, text(file)])),
    );
    const session = ann.session();
    for (const [file, path] of paths.entries())
      for (let at = 0; at < 5; at++)
        session.edit(path, anchor(file, at), `${anchor(file, at)}validate(step${at}, ${file});\n`);
    const stated = (command) => {
      ann
        .at(ann.time + 60_000)
        .sh(`git add -A; git commit -q ${command}; runproof push; runproof statement --out ../statement.json`);
      return {
        size: Number(ann.sh("wc -c <../statement.json")),
        ...payloadOf(ann.sh("cat ../statement.json")).predicate.commits[0].added,
      };
    };
    const edits = stated("-m Edits");
    session.bash("seq -f 'generated line %g' 50000 >generated.txt");
    const generated = stated("--amend --no-edit");
    scale(() => {}, console.log)({ edits, generated });
    expect([edits.agent, generated.agent, generated.possible]).toEqual([1000, 1000, 50_000]);
    expect(edits.size).toBeLessThanOrEqual(30_000);
    expect(generated.size - edits.size).toBeLessThan(1000);
  },
);

test("the sample of a command's lines has no print of a secret, and is recomputed", () => {
  const lines = ['const OLD_HOST = "db.example.com";', 'const OLD_PASSWORD = "kT7vq2Lm9x";'];
  const { ann } = teamOfAnn("statements: required\n", { "db.js": `${lines.join("\n")}\n` });
  ann.session().bash("sed -i s/OLD/DB/ db.js");
  ann.at(ann.time + 60_000).commit("Rename");
  ann.sh("runproof push && runproof statement --out ../statement.json");
  const [{ files }] = payloadOf(ann.sh("cat ../statement.json")).predicate.commits[0].possible;
  expect(files).toEqual([{ path: "db.js", sample: `+${printOf(lines[0].replace("OLD", "DB"))}??????` }]);
  expect(ann.sh("runproof verify ../statement.json $RUNPROOF_HOME/proofs")).not.toContain("not checked");
});
