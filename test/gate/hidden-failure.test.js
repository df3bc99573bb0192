import { spawnSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { hiddenFailure } from "../../src/model/shell/hidden-failure.ts";

const lines = (text) => text.trim().split(/\n\s*/);

test.each(
  lines(`
    T || { echo FAILED; }
    T || (echo FAILED)
    T || cat sum.js
    T || echo FAILED | tee x
    T || exit 0
    T || exit 256
    T || { echo FAILED; exit; }
    T || { exit 0; exit 1; }
    T || true; echo done
    T && echo ok || echo failed
    T | grep -v x || echo no
    test -f out || echo missing
    if T; then echo ok; else echo FAILED; fi
    if ! T; then echo FAILED; fi
    until T; do sleep 1; done
    ! T
    ! grep -r TODO src; T
    find . -exec node {} \\;
    env A=1 find . -exec node {} ';'
    trap 'exit 0' EXIT; T
    builtin trap 'exit 0' EXIT; T
    exit 0; T
    exec true; T
    eval 'T || true'
    f() { T; true; }; f && true
    echo "$(T)"
    export A=$(T)
    cat <(T)
    echo T | sh
    A="T; true"; sh -c "$A"
    ssh host 'T; true'
    docker run -d image T
    docker run image sh -c 'T | tail'
    mise exec -- bash -c 'T; true'`),
)("%s hides a failure", (text) =>
  expect(hiddenFailure(text, true)).toEqual({ reason: expect.any(String), remedy: expect.any(String) }),
);

test.each(
  lines(`
    true
    A=1 T 2>&1 | tee log; echo done
    cd web || exit; T || exit $?
    T || { echo FAILED; cat log | tail; exit 1; }
    make && T || (echo FAILED; false)
    test -d deps || make deps; T
    if [ -f a ]; then T; else U; fi
    if T; then echo ok; else echo FAILED; exit 1; fi
    if ! T; then exit 2; fi; echo ok
    if grep -r TODO src; then exit 1; fi
    T && ! grep -r TODO src
    for f in $(git ls-files '*.js'); do node "$f"; done
    ls | while read -r f; do node "$f" || exit 1; done
    find . -name '*.js' -print0 | xargs -0 -n1 node
    ls | xargs -I{} sh -c 'node {}'
    make -j$(nproc) && go test $(go list ./...)
    out=$(gofmt -l .) && test -z "$out"
    . .venv/bin/activate && exec timeout 60 pytest
    docker compose run --rm app sh -ec 'make; T'`),
)("%s shows every failure", (text) => expect(hiddenFailure(text, true)).toBeUndefined());

const FORMS = lines(`
  ( @ )
  { @; }
  for i in 1 2; do @; done
  case a in a) @;; esac
  if true; then @; fi
  if @; then true; fi
  if @; then true; else exit 1; fi
  if ! { @; }; then false; fi
  if test -z a; then true; else @; fi
  { @ || exit 1; }
  { @ || exit; }
  { @ || { echo; false; }; }
  { test -z a || @; }
  { ! { @; }; }
  a=$( @ )
  echo $( @ )`);
const SIMPLE = "fail,fail,fail,fail,true,true,echo,exit 0,exit 1,set +e,set -e,set +o pipefail,trap 'exit 0' EXIT";

const { text } = fc.letrec((tie) => ({
  part: fc.oneof(
    { maxDepth: 2 },
    fc.constantFrom(...SIMPLE.split(",")),
    fc.tuple(fc.constantFrom(...FORMS), tie("text")).map(([around, inner]) => around.replace("@", () => inner)),
  ),
  text: fc
    .array(fc.tuple(fc.constantFrom(" && ", " || ", "; ", " | ", "\n"), tie("part")), { minLength: 1, maxLength: 3 })
    .map((pairs) => pairs.flat().slice(1).join("")),
}));

test.each([
  ["bash --posix", "set -eo pipefail;"],
  ["bash --posix", ""],
  ["sh", "set -e;"],
  ["sh", ""],
])("%s %s agrees: where no failure is said to be hidden, one that happens is the exit status", (shell, options) => {
  const texts = fc
    .sample(text, { seed: 1, numRuns: 3000 })
    // The recorder gives a pipe to a shell that has pipefail.
    .filter((one) => !hiddenFailure(one, options !== "") && (shell !== "sh" || !/ \| /.test(one)));
  const script = `fail() { printf failed >&2; return 1; }
    for text; do (${options} eval "$text"); echo " $?" >&2; done`;
  const [program, ...args] = shell.split(" ");
  const { stderr } = spawnSync(program, [...args, "-c", script, "sh", ...texts], { encoding: "utf8" });
  const results = stderr.trimEnd().split("\n");
  expect(results).toHaveLength(texts.length);
  expect(texts.filter((_, at) => /failed 0$/.test(results[at]))).toEqual([]);
  expect(results.filter((line) => line.startsWith("failed")).length).toBeGreaterThan(100);
});
