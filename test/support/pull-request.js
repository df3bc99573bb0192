// A branch of three commits by two sessions and a person, pushed with its statements.
import { join } from "node:path";
import { Team } from "./team.js";

const MINUTE = 60_000;
const TAX = "export function tax(total) {\n  const rate = 0.19;\n  return Math.round(total * rate);\n}\n";
const AUTH = "export function check(user) {\n  if (!user.token) throw new Error('no token');\n  return user.name;\n}\n";

export function pullRequest(folder) {
  const team = new Team(folder);
  let time = Date.now() - 60 * MINUTE;
  const ann = team.person("ann").at(time);
  const later = () => {
    time += MINUTE;
    return ann.at(time);
  };
  const key = /ed25519:\w+/.exec(ann.sh("runproof key"))[0];
  ann.write(".runproof/trusted-keys", `${key} ann\n`);
  ann.write(".runproof/policy.yml", "commands:\n  deny: [sed]\n");
  ann.write("src/tax.js", TAX);
  ann.write("src/limits.js", "export const most = 10;\nexport const least = 1;\n");
  ann.commit("Start");
  ann.sh("git push -q origin main && git checkout -qb auth");

  const session = later().session("Add the token check").write("src/auth.js", AUTH);
  later().commit("Check tokens");
  later();
  session
    .ask("Now use the new rate")
    .edit("src/tax.js", "  const rate = 0.19;", "  const rate = 0.21; // since January");
  later().session("Raise the limit").bash("sed -i s/10/20/ src/limits.js");
  later().commit("Use the new rate");
  later().write("src/auth.js", `${AUTH}export const typed = "<img src=x> by hand";\n`);
  later().commit("Add a line by hand");
  ann.sh("git push -q origin auth && runproof push");
  return { team, ann, key };
}

/** Writes a person's report of a range, and gives its path. */
export function reportBy(person, words, name = "report.html") {
  const path = join(person.home, name);
  person.sh(`runproof report ${words} --out ${path}`);
  return path;
}
