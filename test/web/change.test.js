import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { afterAll, expect, test } from "vitest";
import { BatchRecorder } from "../../src/seal/batch-recorder.ts";
import { add, choose, verdictOf } from "../support/browser.js";
import { scratch } from "../support/cli.js";
import { describePage } from "../support/page.js";
import { ownHome } from "../support/proofs.js";
import { pullRequest, reportBy } from "../support/pull-request.js";
import { Team } from "../support/team.js";
import { thorough } from "../support/thorough.js";

const PROOF = /(?<=data-part="proof">)[\w+/=]+/g;
const unpacked = (block) => gunzipSync(Buffer.from(block, "base64")).toString();

const folder = mkdtempSync(join(tmpdir(), "runproof-test-"));
afterAll(() => rmSync(folder, { recursive: true }));

let made;
/** Ann's report has her proofs. Bob's is made from her statements alone. */
function reports() {
  if (made) return made;
  const { team, ann, key } = pullRequest(folder);
  const bob = team.person("bob");
  const [whole, stated] = [reportBy(ann, "main..auth"), reportBy(bob, "origin/main..origin/auth")];
  const bobsKey = /ed25519:\w+/.exec(bob.sh("runproof key"))[0];
  const save = (name, text) => {
    writeFileSync(join(ann.home, name), text);
    return join(ann.home, name);
  };
  const proofs = readFileSync(whole, "utf8").match(PROOF).map(unpacked);
  made = {
    ann,
    key,
    bobsKey,
    whole,
    stated,
    save,
    proof: proofs.find((text) => text.includes("Now use the new rate")),
  };
  return made;
}

const lineWith = (page, text) => page.locator(".line", { hasText: text });
const marksOf = (page, path) =>
  page
    .locator(`[data-path="${path}"] .line[data-mark]`)
    .evaluateAll((lines) => lines.map((line) => `${line.querySelector("code").textContent[0]}${line.dataset.mark}`));
const says = (locator, text) => expect.poll(() => locator.textContent()).toMatch(text);

describePage("the report of a change", ({ open }) => {
  test("marks each line, and leads from one to its prompt, its step and its run, and back", async () => {
    const { whole, key } = reports();
    const page = await open({ path: whole });
    expect(await verdictOf(page)).toBe("unproven warn");
    await says(page.locator(".change .heading"), "As this unproven file tells it");
    await page.locator(".signer textarea").fill(key);
    await expect.poll(() => verdictOf(page)).toBe("verified good");
    expect(await page.locator("[data-overall]").getAttribute("data-overall")).toBe("verified");

    expect(await marksOf(page, "src/auth.js")).toEqual(["+agent", "+agent", "+agent", "+agent", "+unrecorded"]);
    expect(await marksOf(page, "src/limits.js")).toEqual(["-possible", "+possible"]);
    const numbers = await page
      .locator('[data-path="src/tax.js"] .line')
      .evaluateAll((lines) => lines.map((line) => [...line.querySelectorAll(".number")].map((n) => n.dataset.number)));
    expect(numbers.map((pair) => pair.join(":"))).toEqual(["1:1", "2:", ":2", "3:3", "4:4"]);
    expect(await page.locator(".change .figures dd").allTextContents()).toEqual(["+5 −1", "+1 −1", "+1 −0"]);

    await lineWith(page, "by hand").click();
    await says(page.locator(".origin"), /No recorded run accounts.*Add a line by hand/);
    expect(await page.locator(".change img").count()).toBe(0);
    await lineWith(page, "by hand").click();

    await page.locator('[data-path="src/limits.js"] button.mark').press("Enter");
    await says(page.locator(".origin"), /may have made it.*Raise the limit.*sed -i s\/10\/20\/.*undecided: commands/);
    await page.getByRole("button", { name: "Agent 2" }).click();
    expect(await page.locator(".changed-file").count()).toBe(2);

    await lineWith(page, "since January").click();
    await says(page.locator(".origin"), /What was asked.*Now use the new rate.*The step.*Edit.*src\/tax.js.*0\.21/);
    expect(await page.locator(".origin").textContent()).not.toContain("Add the token check");
    await page.getByRole("link", { name: "Open in its run" }).last().click();
    await says(page.locator(".conversation .step[aria-current=true]"), "since January");
    expect(await page.locator(".change").isVisible()).toBe(false);
    await page.evaluate(() => history.back());
    await page.locator(".origin").waitFor();
    expect(await page.locator(".conversation").count()).toBe(0);
  });

  test("with statements alone it has the marks and the runs' facts, and only the very proof adds the steps", async () => {
    const { stated, save, proof } = reports();
    const page = await open({ path: stated });
    await verdictOf(page);
    expect(await marksOf(page, "src/tax.js")).toEqual(["-agent", "+agent"]);
    await lineWith(page, "since January").click();
    await says(page.locator(".origin"), /whose proof is not here.*claude-code claude-test.*2 calls.*Use the new rate/);

    // Another proof that claims the run's id.
    ownHome();
    const claim = { runId: JSON.parse(proof).header.run_id, context: { capture: "logged" } };
    const recorder = await BatchRecorder.start({ out: join(scratch(), "claimed.json") }, claim);
    recorder.record({ type: "run_started" });
    await add(page, (await recorder.seal({ status: "completed", outputs: null })).path);
    await verdictOf(page);
    await lineWith(page, "since January").click();
    await says(page.locator(".origin"), "whose proof is not here");

    await add(page, save("own.json", proof));
    await verdictOf(page);
    await lineWith(page, "since January").click();
    await says(page.locator(".origin"), /Now use the new rate.*The step.*0\.21/);
  });

  test("a changed proof in it fails the whole, as on the command line, and lends no step to a line", async () => {
    const { ann, key, whole, save, proof } = reports();
    const edited = gzipSync(proof.replace("Now use the new rate", "Now use the old rate")).toString("base64");
    const html = readFileSync(whole, "utf8").replace(PROOF, (block) => (unpacked(block) === proof ? edited : block));
    const path = save("edited.html", html);
    expect(ann.json(`verify --signer ${key} ${path}`).verdict).toBe("failed");

    const page = await open();
    await choose(page, path);
    expect(await verdictOf(page)).toBe("failed bad");
    expect(await page.locator(".change").isVisible()).toBe(false);
    await page.getByRole("button", { name: "Back to the change" }).click();
    expect(await page.locator("[data-overall]").getAttribute("data-overall")).toBe("failed");
    await lineWith(page, "since January").click();
    await says(page.locator(".origin"), "is not here, or has failed");
    expect(await page.locator("main").textContent()).not.toContain("old rate");
  });

  test("the verdict above a change is that of the whole, and names the file that is worse than the diff", async () => {
    const { ann, key, stated, save, bobsKey } = reports();
    const page = await open({ path: stated });
    await verdictOf(page);
    for (const [name, lines, verdict, reason] of [
      ["bob", `${bobsKey} bob\n`, "unproven warn", "The signer is not checked"],
      ["revoked", `${bobsKey} bob\nrevoked ${key}\n`, "failed bad", "revoked"],
    ]) {
      const trust = save(name, lines);
      await add(page, trust);
      await expect.poll(() => verdictOf(page)).toBe(verdict);
      expect(ann.json(`verify --trust ${trust} ${stated}`).verdict).toBe(verdict.split(" ")[0]);
      await says(page.locator(".banner"), new RegExp(`worst of its files.*statement-\\w+.sigstore.json: .*${reason}`));
      expect(await page.locator(".change").isVisible()).toBe(true);
    }
    await says(page.locator(".forest"), /Verified *diff-\w+.sigstore.json *by bob/);
    await page.locator(".banner button").first().click();
    await says(page.locator(".banner"), "Do not rely on this file");
  });

  thorough("a report that is cut short or has lost a file passes neither here nor on the command line", async () => {
    const { ann, key, whole, save } = reports();
    const html = readFileSync(whole, "utf8");
    const lastFile = html.lastIndexOf("<script", html.lastIndexOf('data-part="name"'));
    for (const [name, text] of Object.entries({
      "inside.html": html.slice(0, html.lastIndexOf('data-part="proof"') + 100),
      "between.html": html.slice(0, lastFile),
      "lost.html": html.replace(/<script[^<>]*data-part="statement">[\w+/=]+<\/script>/, ""),
    })) {
      const path = save(name, text);
      expect(ann.try(`runproof verify --signer ${key} ${path}`)).toMatchObject({
        status: 1,
        stdout: expect.stringContaining("is cut short, or has lost a file"),
      });
      const page = await open({ path });
      await says(page.locator(".refused"), "is cut short, or has lost a file");
      await add(page, path);
      await says(page.locator("main"), new RegExp(`${name}: The report is cut short`));
      expect(await page.locator(".change").count()).toBe(0);
    }
  });

  test("a file that becomes a link counts once, and a minified line is folded but not lost", async () => {
    const ann = new Team().person("ann");
    ann.write("current", "a file\n");
    ann.commit("Start");
    const line = `${"a=1;".repeat(2000)}theEnd();`;
    ann.write("min.js", `${line}\n`);
    ann.sh("ln -sf min.js current");
    ann.commit("Link it");
    const path = reportBy(ann, "HEAD^..");
    expect(ann.sh(`runproof verify ${path}`)).toContain("1 commit, 2 files");
    const page = await open({ path });
    await verdictOf(page);
    await says(page.locator(".change .about"), "2 files");
    const code = page.locator('[data-path="min.js"] .line code');
    await says(code, /;a=1 Show 7,010 more characters$/);
    await code.locator("button").click();
    await expect.poll(() => code.textContent()).toBe(`+${line}`);
    expect(await page.locator(".origin").count()).toBe(0);
  });

  thorough("a large file starts folded, says how much is left, and prints whole", async () => {
    const ann = new Team().person("ann");
    ann.sh("git commit -q --allow-empty -m Start");
    ann.write("large.txt", Array.from({ length: 2500 }, (_, at) => `line ${at + 1}\r\n`).join(""));
    ann.write("logo.png", "\0");
    ann.commit("Add a large file");
    const page = await open({ path: reportBy(ann, "HEAD^..") });
    await verdictOf(page);
    await says(page.locator('[data-path="logo.png"]'), /binary.*apart from its lines: +Unrecorded/);
    expect(await page.locator(".line").count()).toBe(0);
    await page.getByRole("button", { name: "large.txt" }).click();
    await says(page.locator(".change .more"), "500 more lines");
    await page.evaluate(() => dispatchEvent(new Event("beforeprint")));
    expect(await page.locator(".line code").last().textContent()).toBe("+line 2500");
  });
});
