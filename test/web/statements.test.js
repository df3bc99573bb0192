import { readdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { choose, verdictOf } from "../support/browser.js";
import { run } from "../support/cli.js";
import { describePage } from "../support/page.js";
import { edited, teamOfAnn } from "../support/statements.js";

/** Each is signed again with Ann's own key. */
const CLAIMS = {
  honest: () => {},
  counts: ({ sessions }) => sessions[0].runs[0].counts.commands++,
  checks: ({ sessions }) =>
    sessions[0].runs[0].checks.push({
      event: 2,
      command: `sha256:${"0".repeat(64)}`,
      exit_code: 0,
      at_top: true,
      strict: true,
    }),
  date: (statement) => Object.assign(statement, { signed_at: "2020-01-01T00:00:00.000Z" }),
};

describePage("a statement beside its proofs", ({ open }) => {
  test("has the verdict that the command line gives outside a clone", { timeout: 60_000 }, async () => {
    const { team, ann, key, privateKey, proofs } = teamOfAnn("statements: required\n");
    ann.session().write("a.js", "export const a = 1;\n");
    ann.at(ann.time + 60_000).commit("Add");
    const honest = ann.sh("runproof push >&2; runproof statement");
    const files = Object.entries(CLAIMS).map(([name, claim]) => {
      const file = join(team.folder, `${name}.json`);
      writeFileSync(file, edited(honest, claim, privateKey));
      return file;
    });
    files.push(...readdirSync(proofs).flatMap((name) => (name.endsWith(".runproof.json") ? join(proofs, name) : [])));
    const results = JSON.parse(
      run("runproof", ["verify", "--json", "--signer", key, ...files], { cwd: team.folder }).stdout,
    );
    expect(results.map(({ verdict }) => verdict)).toEqual(["unproven", "failed", "failed", "failed", "verified"]);

    const page = await open();
    await choose(page, ...files);
    await page.fill("#key", key);
    for (const { file, verdict, errors } of results.slice(0, -1)) {
      await page.click(`.forest .row:has-text("${basename(file)}")`);
      await expect.poll(() => page.textContent(".banner .name")).toBe(basename(file));
      expect((await verdictOf(page)).split(" ")[0], file).toBe(verdict);
      const reason = errors.find((error) => error.verdict === verdict).message;
      expect((await page.textContent(".banner")).toLowerCase()).toContain(reason.toLowerCase().replaceAll("`", ""));
    }

    // The proof is green, so the overall verdict must say why it is not.
    const pair = await open();
    await choose(pair, files.at(-1), files[0]);
    await pair.fill("#key", key);
    await expect.poll(() => pair.textContent(".banner h1")).toBe("Verified");
    expect(await pair.innerText(".forest")).toMatch(/Overall: Unproven.*honest\.json: Its findings are unchecked/s);
  });
});
