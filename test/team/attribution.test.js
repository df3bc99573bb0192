import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { seed } from "../faults/scale.js";
import { jsonl } from "../support/cli.js";
import { Team } from "../support/team.js";
import { thorough } from "../support/thorough.js";

const MINUTE = 60_000;

const fn = (name, ...body) => [`function ${name}() {`, ...body.map((line) => `  ${line}`), "}", ""].join("\n");
const ONE = fn("first", "const total = items.length;", "return total * 2;");
const TWO = fn("second", "const names = users.map(nameOf);", "return names.join();");
const THREE = fn("third", "await connection.close();", "return undefined;");

/** Each case works in a folder of its own, and its last commit is the one to count: added lines, and removed ones. */
const CASES = {
  "a new file": [({ agent }) => agent().write("a.js", ONE), { agent: 4 }],
  "a tiny file": [({ agent }) => agent().write("a.txt", "hi\n"), { agent: 1 }],
  "hand edits before, between and after": [
    ({ agent, hand, append }) => {
      hand("a.js", `// by hand, first\n${ONE}`);
      agent().edit("a.js", "  return total * 2;\n", "  report(total, options);\n  return total * 2;\n");
      append("a.js", "// by hand, last\n");
    },
    { agent: 1, unrecorded: 6 },
  ],
  "part of a line": [
    ({ agent, start }) => {
      start("a.js", "exports.sum = (a, b) => a - b;\n");
      agent().edit("a.js", "a - b", "a + b");
    },
    { agent: 1 },
    { agent: 1 },
  ],
  "parts of one line, one after another": [
    ({ agent, start }) => {
      start("a.js", "const limit = 1;\n");
      agent().edit("a.js", "1", "25").edit("a.js", "limit", "most");
    },
    { agent: 1 },
    { agent: 1 },
  ],
  "part of a line that the agent had written": [
    ({ agent }) => agent().write("a.js", ONE).edit("a.js", "* 2", "* 3"),
    { agent: 4 },
  ],
  "a name replaced everywhere": [
    ({ agent, start }) => {
      start("a.js", ONE + TWO.replace("names.join()", "total"));
      agent().edit("a.js", "total", "count");
    },
    { agent: 3 },
    { agent: 3 },
  ],
  "an edit that starts and ends inside lines": [
    ({ agent, start }) => {
      start("a.js", ONE);
      agent().edit("a.js", "length;\n  return", "size;\n  log();\n  yield");
    },
    { agent: 3 },
    { agent: 2 },
  ],
  "an edit that only removes": [
    ({ agent, start }) => {
      start("a.js", ONE + TWO);
      agent().edit("a.js", ONE, "");
    },
    {},
    { agent: 4 },
  ],
  "a rewrite, which changes one line of a committed file": [
    ({ agent, start }) => {
      start("a.js", ONE + TWO);
      agent().write("a.js", ONE.replace("* 2", "* 4") + TWO);
    },
    { agent: 1 },
    { agent: 1 },
  ],
  "a rewrite of what a person had not committed": [
    ({ agent, hand }) => {
      hand("a.js", ONE);
      agent()
        .read("a.js")
        .write("a.js", ONE + TWO);
    },
    { agent: 4, unrecorded: 4 },
  ],
  "a rewrite, squashed with the person's own commit": [
    ({ agent, start, sh }) => {
      start("a.js", ONE);
      agent().write("a.js", ONE + TWO);
      sh("git reset -q --soft HEAD~");
    },
    { agent: 4, unrecorded: 4 },
  ],
  "lines that a formatter indented and spaced": [
    ({ agent, hand }) => {
      agent().write("a.js", ONE);
      hand("a.js", ONE.replaceAll("  ", "\t").replace(" * ", "*").replaceAll("\n", "\r\n"));
    },
    { agent: 4 },
  ],
  "a block that the agent wrapped": [
    ({ agent, start }) => {
      start("a.js", ONE);
      agent().edit("a.js", "  return total * 2;\n", "  if (total) {\n    return total * 2;\n  }\n");
    },
    { agent: 3 },
    { agent: 1 },
  ],
  "a function that git shows from another brace": [
    ({ agent, start }) => {
      start("a.js", `${ONE}\n${THREE}`);
      agent().edit("a.js", "  return total * 2;\n", `  return total * 2;\n}\n\n${TWO.slice(0, -2)}`);
    },
    { agent: 5 },
  ],
  "a person's own brace and short line": [
    ({ agent, start, append }) => {
      start("a.js", TWO);
      agent().edit("a.js", TWO, fn("zero", "x = 1;") + TWO);
      append("a.js", "{\nx = 1;\n\n\n}\n");
    },
    { agent: 3, unrecorded: 5 },
  ],
  "an edit that was undone, and then made by hand": [
    ({ agent, start, hand }) => {
      start("a.js", ONE);
      agent()
        .edit("a.js", ONE, ONE + TWO)
        .edit("a.js", ONE + TWO, ONE);
      hand("a.js", ONE + TWO);
    },
    { unrecorded: 4 },
  ],
  "part of a line that was put back, and then changed by hand": [
    ({ agent, start, hand }) => {
      start("a.js", ONE);
      agent().edit("a.js", "* 2", "* 3").edit("a.js", "* 3", "* 2");
      hand("a.js", ONE.replace("* 2", "* 3"));
    },
    { unrecorded: 1 },
    { unrecorded: 1 },
  ],
  "an edit that git threw away, and then made by hand": [
    ({ agent, start, hand }) => {
      start("a.js", ONE);
      agent()
        .edit("a.js", ONE, ONE + TWO)
        .bash("git checkout -- a.js");
      hand("a.js", ONE + TWO);
    },
    { unrecorded: 4 },
  ],
  "an edit that failed": [
    ({ agent, hand, folder }) => {
      agent().call("Write", { file_path: join(folder, "a.js"), content: ONE }, () => ({ failed: true }));
      hand("a.js", ONE);
    },
    { unrecorded: 4 },
  ],
  "the same lines in another file": [
    ({ agent, commit, hand }) => {
      agent().write("a.js", ONE);
      commit();
      hand("b.js", ONE);
    },
    { unrecorded: 4 },
  ],
  "a copy of lines that an earlier commit took": [
    ({ agent, commit, append }) => {
      agent().write("a.js", ONE + TWO + THREE);
      commit();
      append("a.js", TWO);
    },
    { unrecorded: 4 },
  ],
  "a copy, in another place, of one line that an earlier commit took": [
    ({ agent, start, commit, hand }) => {
      start("a.js", ONE + TWO);
      agent().edit("a.js", "first() {\n", "first() {\n  checkPermissions(user);\n");
      commit();
      hand("a.js", (ONE + TWO).replaceAll("() {\n", "() {\n  checkPermissions(user);\n"));
    },
    { unrecorded: 1 },
  ],
  "the same change by the agent in one function and by hand in another": [
    ({ agent, start, hand }) => {
      start("a.js", fn("one", "return null;") + fn("two", "return null;"));
      agent().edit("a.js", "two() {\n  return null;", "two() {\n  return fallback;");
      hand("a.js", fn("one", "return fallback;") + fn("two", "return fallback;"));
    },
    { agent: 1, unrecorded: 1 },
    { agent: 1, unrecorded: 1 },
  ],
  "a new file, which git does not throw away": [
    ({ agent, start }) => {
      start("a.js", ONE);
      agent().write("b.js", TWO).bash("git checkout -- . && git reset --hard");
    },
    { agent: 4 },
  ],
  "a rewrite after a read by a command": [
    ({ agent, hand }) => {
      hand("a.js", ONE);
      agent()
        .bash("nl -ba a.js | sed -n 1,200p")
        .write("a.js", ONE + TWO);
    },
    { agent: 4, unrecorded: 4 },
  ],
  "a here-document, and then a test that fails": [
    ({ agent }) => agent().bash(`cat > a.js <<'EOF'\n${ONE}EOF\nfalse`),
    { agent: 4 },
  ],
  "work that is committed in two parts": [
    ({ agent, sh }) => {
      agent().write("a.js", ONE).write("b.js", TWO);
      sh("git add a.js && git commit -qm part");
    },
    { agent: 4 },
  ],
  "an amendment": [
    ({ agent, commit, sh }) => {
      agent().write("a.js", ONE);
      commit();
      agent().edit("a.js", ONE, ONE + TWO);
      return (subject) => sh(`env -u GIT_AUTHOR_DATE git commit -qa --amend -m "${subject}"`);
    },
    { agent: 8 },
  ],
  "an edit of a file that is then renamed": [
    ({ agent, start, sh }) => {
      start("a.js", ONE + TWO + THREE);
      agent().edit("a.js", "* 2", "* 5");
      sh("git mv a.js b.js");
    },
    { agent: 1 },
    { agent: 1 },
  ],
  "a new file that is renamed before any commit": [
    ({ agent, sh }) => {
      agent().write("a.js", ONE + THREE);
      sh("mv a.js b.js");
    },
    { agent: 8 },
  ],
  "here-documents, after a cd": [
    ({ agent }) =>
      agent().bash(
        `mkdir lib && cd lib && cat > a.js <<'EOF'\n${ONE}EOF\ntee -a a.js <<EOF\n${TWO}EOF\necho 'one more line here' >> a.js`,
      ),
    { agent: 9 },
  ],
  "a file with an odd name, and text that is not ASCII": [
    ({ agent }) => agent().write('a "é"\t.js', "const größe = '大きい';\nmodule.exports = größe;\n"),
    { agent: 2 },
  ],
  "a line with a secret": [
    ({ agent }) => agent().write("a.js", `${ONE}const DB_PASSWORD = "Zq8vLm2Xw9Rt";\n`),
    { agent: 5 },
  ],
  "sed -i": [
    ({ agent, start, append }) => {
      start("a.js", ONE);
      agent().bash("sed -i s/2/6/ a.js");
      append("b.js", "// by hand\n");
    },
    { possible: 1, unrecorded: 1 },
    { possible: 1 },
  ],
  "a hand edit after the commit of a sed -i": [
    ({ agent, start, commit, append }) => {
      start("a.js", ONE);
      agent().bash("sed -i s/2/6/ a.js");
      commit();
      append("a.js", "// by hand\n");
    },
    { unrecorded: 1 },
  ],
  "a generator": [
    ({ agent, start }) => {
      start("gen.sh", "seq 3 > table.txt\n");
      agent().bash("sh gen.sh");
    },
    { possible: 3 },
  ],
  "a script that says what it wrote": [
    ({ agent, start, append }) => {
      start("tables.sh", "seq 3 > table.txt; echo Wrote table.txt\n");
      agent().bash("sh tables.sh");
      append("notes.txt", "by hand\n");
    },
    { possible: 3, unrecorded: 1 },
  ],
  "a script that the agent wrote to change files": [
    ({ agent, start }) => {
      start("a.js", ONE);
      agent().write("tidy.js", 'require("fs").writeFileSync("a.js", "// gone");').bash("node tidy.js && rm tidy.js");
    },
    { possible: 1 },
    { possible: 4 },
  ],
  "a submodule in which the agent edited": [
    ({ agent, sh }) => {
      sh("git init -q lib");
      agent().write("lib/src/a.js", ONE);
      sh("git -C lib add -A && git -C lib commit -qm Inside");
    },
    { possible: 1 },
  ],
  "a formatter, which changes layout but not a version": [
    ({ agent, start, hand }) => {
      hand("deps.txt", "left-pad 1.2.0\n");
      start("a.js", "const name = 'shop';\n");
      agent().call("Bash", { command: "npm run format && go vet ./..." }, () => hand("a.js", 'const name = "shop";\n'));
      hand("deps.txt", "left-pad 1.3.0\n");
    },
    { possible: 1, unrecorded: 1 },
    { possible: 1, unrecorded: 1 },
  ],
  "a file that a command removes": [
    ({ agent, start }) => {
      start("a.js", ONE);
      agent().bash("rm a.js");
    },
    {},
    { possible: 4 },
  ],
  "a hand edit while the agent looks and runs tests": [
    ({ agent, start, append }) => {
      start("a.test.js", ONE);
      agent().bash("ls; cat a.test.js; node a.test.js; git status; git add a.test.js");
      append("a.test.js", TWO);
    },
    { unrecorded: 4 },
  ],
};

test("each line is credited by its content", () => {
  const ann = new Team().person("ann");
  let time = Date.parse("2026-03-02T09:00:00Z");
  const later = () => {
    time += MINUTE;
    return ann.at(time);
  };
  later().sh("git commit -q --allow-empty -m Start && git push -q origin main && git checkout -qb work");
  for (const [at, [name, [work]]] of Object.entries(CASES).entries()) {
    const folder = join(ann.clone, `case-${at}`);
    const hand = (path, text) => later().write(join(folder, path), text);
    const commit = () => later().commit("step");
    const sh = (command) => later().sh(command, { cwd: folder });
    ann.sh(`mkdir ${folder}`);
    const finish = work({
      folder,
      hand,
      commit,
      sh,
      agent: () => later().session(name, folder),
      start(path, text) {
        hand(path, text);
        commit();
      },
      append: (path, text) =>
        hand(path, (ann.try(`test -f ${folder}/${path}`).status ? "" : readFileSync(join(folder, path))) + text),
    });
    if (typeof finish === "function") finish(name);
    else later().sh(`git add -A && git commit -qm "${name}"`);
  }
  // The statement has what the proofs show, and the gate finds the same again from the statement alone.
  ann.sh("runproof push");
  const { commits } = ann.json("gate --base origin/main");
  const only = (counts) => Object.fromEntries(Object.entries(counts).filter(([, count]) => count > 0));
  const found = Object.keys(CASES).map((name) => {
    const { added, removed } = commits.find(({ subject }) => subject === name);
    return [name, [only(added), only(removed)]];
  });
  const expected = Object.entries(CASES).map(([name, [, added, removed = {}]]) => [name, [added, removed]]);
  expect(Object.fromEntries(found)).toEqual(Object.fromEntries(expected));
});

/** A step's numbers choose the file, the place in it, and how many lines go and come. */
const step = fc.record({
  by: fc.constantFrom("edit", "edit", "part", "write", "hand", "hand", "commit", "amend", "squash", "session"),
  numbers: fc.tuple(fc.nat(1), fc.nat(40), fc.nat(2), fc.nat(3)),
});

thorough("in any mix of work, the lines credited are exactly those that an agent wrote", () => {
  const ann = new Team().person("ann");
  let [time, serial] = [Date.parse("2026-03-02T09:00:00Z"), 0];
  const fresh = (who) => `const value_${++serial} = by("${who}", ${serial});`;
  ann.at(time).sh("git commit -q --allow-empty -m Start && git push -q origin main");
  const files = [0, 1].map((at) => ({ path: `${at}.js`, lines: [fresh("hand")] }));
  const textOf = (lines) => `${lines.join("\n")}\n`;
  for (const { path, lines } of files) ann.write(path, textOf(lines));
  ann.sh("git checkout -qb work && git commit -q --allow-empty -m One && git add -A && git commit -qm Two");
  let agent = ann.session();
  for (const { by, numbers } of fc.sample(step, { seed, numRuns: 300 })) {
    time += MINUTE;
    ann.at(time);
    const { path, lines } = files[numbers[0]];
    const at = numbers[1] % lines.length;
    const old = lines.slice(at, at + 1 + numbers[2]);
    const change = (who) =>
      lines.splice(at + 1, old.length - 1, ...Array.from({ length: numbers[3] }, () => fresh(who)));
    if (by === "session") agent = ann.session();
    else if (by === "commit") ann.sh("git commit -qa --allow-empty -m Step");
    else if (by === "amend") ann.sh("git commit -qa --allow-empty --amend --no-edit");
    else if (by === "squash")
      ann.sh(
        "git commit -qa --allow-empty -m Step && git reset -q --soft HEAD~2 && git commit -q --allow-empty -m Both",
      );
    else if (by === "part") {
      const [part] = /by\(.*\)/.exec(lines[at]);
      lines[at] = lines[at].replace(part, `by("agent", ${++serial})`);
      agent.edit(path, part, `by("agent", ${serial})`);
    } else if (by === "edit") {
      change("agent");
      agent.edit(path, textOf(old), textOf(lines.slice(at, at + 1 + numbers[3])));
    } else {
      change(by === "hand" ? "hand" : "agent");
      if (by === "hand") ann.write(path, textOf(lines));
      else agent.read(path).write(path, textOf(lines));
    }
  }
  ann.sh("git commit -qa --allow-empty -m Last && runproof push");
  const { commits } = ann.json("gate --base origin/main");
  const written = (commit) => ann.sh(`git show ${commit}`).match(/^\+.*"agent"/gm)?.length ?? 0;
  expect(commits.length).toBeGreaterThan(10);
  expect(commits.map(({ added }) => added.agent)).toEqual(commits.map(({ commit }) => written(commit)));
});

thorough("after a squash, statements alone credit a brace whose neighbour a later run replaced", () => {
  const team = new Team();
  const ann = team.person("ann");
  ann.sh("runproof init && git add -A && git commit -qm Start && git push -q origin main && git switch -qc work");
  ann.session().write("a.js", ONE);
  ann.commit("One");
  ann.session().edit("a.js", "  return total * 2;", "  return total * factor;");
  ann.commit("Two");
  ann.sh("git push -q origin work");
  const bob = team.person("bob");
  bob.sh("git merge -q --squash origin/work && git commit -qm Squashed");
  expect(bob.json("log -n 1")[0].runs.map(({ added }) => added)).toEqual([3, 1]);
});

test("a commit whose file is missing from the clone is unknown in the log, and is never stated or passed", () => {
  const ann = new Team().person("ann");
  ann.sh("git commit -q --allow-empty -m Start && git push -q origin main");
  for (const [name, text] of Object.entries({ ONE, TWO, THREE })) {
    ann.session().write(`${name}.js`, text);
    ann.commit(name);
  }
  ann.sh("rm -f .git/objects/$(git rev-parse HEAD:TWO.js | sed 's,..,&/,')");
  expect(ann.json("log -n 3").map(({ classes, unreadable }) => unreadable ?? classes.agent)).toEqual([
    4,
    expect.stringContaining("unable to read"),
    4,
  ]);
  for (const command of ["push", "gate --base origin/main"])
    expect(ann.try(`runproof ${command}`)).toMatchObject({ status: 1, stderr: expect.stringContaining("cannot read") });
});

thorough("what the log remembers of a commit gives way to a log, a statement or a trust that comes later", () => {
  const team = new Team();
  const ann = team.person("ann").at(Date.now() - 10 * MINUTE);
  const session = ann.session().write("a.js", ONE);
  ann.at(Date.now() - 5 * MINUTE).commit("One");
  ann.sh(`git push -q origin main && mv ${session.log} ${team.folder}/aside`);
  const bob = team.person("bob");
  const credited = (person) => person.json("log --fetch")[0].classes.agent;
  expect([credited(ann), credited(bob)]).toEqual([0, 0]);
  ann.sh(`mv ${team.folder}/aside ${session.log} && runproof push HEAD`);
  expect([credited(ann), credited(bob)]).toEqual([4, 0]);
  bob.sh(`runproof trust add ${/ed25519:\w+/.exec(ann.sh("runproof key"))[0]}`);
  expect(credited(bob)).toBe(4);
});

test("a call is by the model that next speaks in its turn, and a deleted project beside the clone is not credited", () => {
  const ann = new Team().person("ann");
  const session = ann.session().write("a.js", ONE).ask("Now with another model");
  const input = { file_path: join(ann.clone, "b.js"), content: TWO };
  const turn = [
    { type: "tool_use", id: "t", name: "Write", input },
    { type: "text", text: "Done." },
  ];
  const records = turn.map((block, at) => ({
    ...JSON.parse(readFileSync(session.log, "utf8").split("\n")[1]),
    uuid: `u${at}`,
    message: { id: `m${at}`, role: "assistant", model: "arn:aws:bedrock:eu:123456789012:other", content: [block] },
  }));
  appendFileSync(session.log, jsonl(records));
  ann.write("b.js", TWO);
  ann.session("Other work", join(ann.clone, "../other")).write("c.js", THREE).write("d.js", ONE);
  ann.sh("mv ../other/c.js . && rm -r ../other");
  ann.commit("All");
  const models = ["a.js", "b.js", "c.js"].map((path) => ann.json(`blame ${path}`)[0].model);
  expect(models).toEqual(["claude-test", "arn:aws:bedrock:eu::other", undefined]);
});

thorough("someone who replaces the same line in another way takes nothing from a stated call", () => {
  const team = new Team();
  const ann = team.person("ann");
  ann.write("a.js", ONE);
  ann.sh("runproof init && git add -A && git commit -qm Start && git push -q origin main && git switch -qc work");
  ann.session().edit("a.js", "const total = items.length;", "const total = countOf(items);");
  ann.sh("git commit -qam Agent && git push -q origin work");
  const bob = team.person("bob");
  bob.sh("sed -i s/items.length/items.size/ a.js && git commit -qam Hand");
  expect(bob.json("log -n 1")[0].runs).toEqual([]);
});

thorough("a later command on a file does not hide the session that broke the policy with an earlier one", () => {
  const ann = new Team().person("ann");
  ann.write("a.js", ONE);
  ann.sh("runproof init && echo 'commands: {deny: [uname]}' >>.runproof/policy.yml");
  ann.sh("git add -A && git commit -qm Start && git push -q origin main && git switch -qc work");
  ann.session().bash("uname; sed -i s/2/3/ a.js");
  ann.session().bash("sed -i s/3/4/ a.js");
  ann.sh("git commit -qam Both && git push -q origin work");
  expect(ann.json("log -n 1")[0].runs.map(({ possible }) => possible)).toEqual([2, 2]);
  const { findings } = ann.json("gate --base origin/main");
  expect(findings.filter(({ outcome }) => outcome === "refused").map(({ rule }) => rule)).toEqual(["commands"]);
  ann.sh(
    "runproof statement --out ../s.sigstore.json && runproof verify ../s.sigstore.json ~/.local/share/runproof/proofs",
  );
});
