// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the shell's
import { execFileSync } from "node:child_process";
import { mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readShell } from "../../src/model/shell/read.ts";
import { pathsGiven } from "../../src/review/gate/given-paths.ts";
import { scratch } from "../support/cli.js";
import { thorough } from "../support/thorough.js";

/** Each program that does its own work, with `?` after a word that is known only at run time. */
function listed(text, options) {
  const { programs, problem } = readShell(text, options);
  expect(problem).toBeUndefined();
  const shown = (word) => word.text + (word.knownFrom ? "?" : "");
  const line = ({ name = "?", args, folder }) =>
    [...(folder.text === "." ? [] : [`[${shown(folder)}]`]), name, ...args.map(shown)].join(" ");
  return programs.filter(({ starts, name }) => !starts && name !== "" && name !== "cd").map(line);
}

test.each([
  ["a | b && (c; d) || { e & }", "a", "b", "c", "d", "e"],
  ["X=1 /usr/bin/env -u Y Z=2 timeout -s KILL 5 sudo -u root nice -n 3 /bin/rm 'a b'", "rm a b"],
  ["echo $(a `b`) <(c) $((1 + $(d)))", "b", "a `b`?", "c", "d", "echo $(a `b`)? <(c)? $((1 + $(d)))?"],
  ["[[ -n $(a) ]]; case $(b) in x) c;; esac; until d; do e; done", "a", "b", "c", "d", "e"],
  [
    "bash -eo pipefail -c 'a \"$1\"' _ one; eval b two; sh <<E\nc\nE\necho d | sh",
    "a one",
    "b two",
    "c",
    "echo d",
    "d",
  ],
  ['f() { "$@"; }; f a b; g() { c; g; }', "a b", "c", "g"],
  ['A="x y"; B=($A z); a $A "$A" "${B[@]}"; read A; b $A', "a x y x y x y z", "read A", "b $A?"],
  ["A=1; if a; then A=2; fi; b $A", "a", "b 2", "b 1"],
  ["A=1 a; b $A; for f in x y{1,2}; do c $f.bak; done", "a", "b $A?", "c x.bak", "c y1.bak", "c y2.bak"],
  ["(cd a && b); c; cd d || exit; e; cd $X; f", "[a] b", "c", "[d] exit", "exit", "[d] e", "[$X?] f"],
  ["find src -name '*.js' -exec rm {} + | xargs -n 1 a", "rm src/*.js?", "a $(its input)?"],
  ["echo x y | xargs -I% a %; npx -y tool@2 b; command -v sudo", "echo x y", "a x y", "tool b", "command -v sudo"],
  ['$CMD x; eval "$X"; $VENV/bin/python; a | sh', "? x", "?", "python", "a", "its input", "?"],
  ["pwsh -Command 'Get-Content a\\b; & $x'", "get-content a/b", "?"],
])("%j runs what it lists", (text, ...programs) => expect(listed(text)).toEqual(programs));

test("gives redirections, and the text on a program's input", () => {
  const text = "N=x; cat >a 2>&1 <<'E'\n$N\nE\nsudo tee b >>c <<-E\n\t$N \\$\n\tE\ncat <<<$Y | wc; wc <d";
  const found = readShell(text).programs.filter(({ name, starts }) => name && !starts);
  expect(
    found.map(({ input, redirections }) => [input?.text, ...redirections.map(({ kind, path }) => kind + path.text)]),
  ).toEqual([["$N\n", "overwritea"], ["x $\n", "appendc"], ["$Y\n"], ["$Y\n"], [undefined, "inputd"]]);
});

test.each([
  ["a syntax error", "echo 'a"],
  ["one inside a substitution", "echo $(if)"],
  ["one inside another shell", "sh -c 'if a'"],
  ["deep substitutions", `${"$(".repeat(50_000)}a${")".repeat(50_000)}`],
  ["substitutions by the thousand, even as text", `a '${"$(".repeat(20_000)}'`],
  ["deep subshells", `${"( ".repeat(50_000)}a${" )".repeat(50_000)}`],
  ["deep starters", `${"env ".repeat(50_000)}a`],
  ["megabytes", "a;".repeat(3_000_000)],
  ["braces that multiply", `a ${"{b,c}".repeat(60)}`],
  ["a variable that doubles", `A=aa;${"A=$A$A;".repeat(60)}`],
  ["loops that multiply", `${"for a in 1 2 3 4; do ".repeat(20)}b${"; done".repeat(20)}`],
  ["a text that runs itself", "A='eval $A'; eval $A"],
])("%s is a problem", (_, text) => expect(readShell(text).problem).toMatch(/syntax error|too long/));

const reads = (text) => readShell(text).programs.every((program) => pathsGiven(program, "changes").length === 0);

test("knows which programs only read the files that they are given", () => {
  const readers = ["git --no-pager diff a.js | head b.js", "sed -n '1,20p' a.js", "sh -c 'find . | sort a.js'"];
  const others = [
    ...["echo x >a", "ls &>b", "sed -i s/a/b/ x", "sed -n 'w x' y", "find . -delete", "find . -exec rm {} +"],
    ...["git checkout .", "git -c core.pager=x log a.js", "git diff --output=x.js", "echo `rm x`", "sort -o x.js y"],
    ...["uniq x.js y.js", "cat <<E\n$(rm x)\nE", "{ ls; } >a"],
  ];
  expect([...readers, ...others].filter(reads)).toEqual(readers);
});

thorough("lists every program that a real bash runs, with its arguments and its folder", () => {
  const root = realpathSync(scratch());
  mkdirSync(join(root, "d/d/d/d/d/d/d/d"), { recursive: true });
  writeFileSync(join(root, "p"), `#!/bin/sh\nIFS='|'; echo "$PWD|$*" >>${root}/ran`, { mode: 0o755 });
  const word = fc.constantFrom("a", "'b c'", "$V", '"$V"', "x$V", "{1,2}y", '"${V:-z}"', "\\$V", "$'q'", '""');
  const quote = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const { command } = fc.letrec((tie) => ({
    command: fc.oneof(
      { maxDepth: 3, depthSize: "large" },
      fc.array(word, { maxLength: 3 }).map((words) => `p ${words.join(" ")}`),
      fc.constantFrom("V=1", "V='m n'", "V=", "V+=k", "cd d", "false", "env W=1 timeout 9 p $V"),
      fc.tuple(tie("command"), fc.constantFrom("; ", " && ", " || ", " | "), tie("command")).map((all) => all.join("")),
      fc
        .tuple(tie("command"), fc.nat(5))
        .map(
          ([inner, at]) =>
            [
              `( ${inner} )`,
              `eval ${quote(inner)}`,
              `bash -c ${quote(inner)}`,
              `for V in r s; do ${inner}; done`,
              `if false; then V=t; else ${inner}; fi`,
              `: "$( ${inner} )"`,
            ][at],
        ),
    ),
  }));
  const texts = fc.sample(fc.array(command, { minLength: 2, maxLength: 3 }), { seed: 1, numRuns: 120 });
  let compared = 0;
  for (const text of texts.map((commands) => `export V=0; ${commands.join("; ")}`)) {
    const script = `: >ran; (${text}) </dev/null >/dev/null 2>&1; cat ran`;
    const env = { PATH: `${root}:${process.env.PATH}` };
    const ran = execFileSync("bash", ["--norc", "-c", script], { cwd: root, env, encoding: "utf8" })
      .split("\n")
      .slice(0, -1);
    const found = readShell(text).programs.filter(({ name }) => name === "p");
    if (found.some(({ args, folder }) => [folder, ...args].some(({ knownFrom }) => knownFrom))) continue;
    const lines = found.map(({ folder, args }) => `${resolve(root, folder.text)}|${args.map((a) => a.text).join("|")}`);
    for (const line of ran) expect(lines, text).toContain(line);
    compared += ran.length;
  }
  expect(compared).toBeGreaterThan(100);
});
