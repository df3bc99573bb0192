// What the tests of sealing and of the index share.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { Team } from "./team.js";

/** Three lines that no other file has. */
export const lines = (name) =>
  [1, 2, 3].map((n) => `export const ${name}Value${n} = compute("${name}", ${n});\n`).join("");

export const dataOf = (person) => join(person.env.RUNPROOF_HOME);

export function proofsOf(person) {
  const folder = join(dataOf(person), "proofs");
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => !name.startsWith(".")) : [];
  return names.map((name) => join(folder, name));
}

/** Someone on a new branch, whose key the remote's main trusts. */
export function onBranch(policy = "statements: required\n") {
  const ann = new Team().person("ann");
  ann.env.RUNPROOF_HOME = join(ann.home, "runproof");
  ann.write(".runproof/policy.yml", policy);
  ann.sh(`runproof key | grep -o 'ed25519:[0-9a-f]*' > .runproof/trusted-keys; mkdir -p "$RUNPROOF_HOME/state"
    git add -A; git commit -qm Start; git push -q origin main; git checkout -qb work`);
  return ann;
}

/** The predicates on the remote, oldest first. */
export function statementsOf(person) {
  const bundles = person.sh(`cd "$(git remote get-url origin)"
    for ref in $(git for-each-ref --format='%(refname)' refs/runproof); do
      for blob in $(git ls-tree -r --format='%(objectname)' $ref); do git cat-file blob $blob; done
    done`);
  return bundles
    .split("\n")
    .map((bundle) => JSON.parse(Buffer.from(JSON.parse(bundle).dsseEnvelope.payload, "base64")).predicate)
    .sort((a, b) => a.signed_at.localeCompare(b.signed_at));
}
