// What the steps show is what happened.
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { textsOf } from "../../src/review/timeline/entry.ts";
import { choose } from "../support/browser.js";
import { run, scratch } from "../support/cli.js";
import { describePage } from "../support/page.js";
import { ownHome, proofOf } from "../support/proofs.js";
import { focused, search, seqsIn, step } from "../support/steps.js";
import { thorough } from "../support/thorough.js";
import { details, numbered, PNG, parallelAgents, THREADED } from "../support/told-run.js";

async function proof(act) {
  ownHome();
  return (await proofOf(act)).path;
}

function commands(count, fails = () => false) {
  return (run) => {
    for (let at = 1; at <= count; at++) {
      run.record({ type: "tool_called", call_id: `${at}`, tool: "Bash", input: { command: `job ${at}` } });
      run.record({ type: "tool_result", call_id: `${at}`, output: "out", exit_code: fails(at) ? 1 : 0 });
    }
  };
}

/** What would be on paper, once `isReady` holds of it. A browser lays that out straight after this event. */
async function printed(page, isReady) {
  const print = () => {
    dispatchEvent(new Event("beforeprint"));
    return document.querySelector(".printout").textContent;
  };
  await expect.poll(() => page.evaluate(print), { timeout: 60_000, interval: 300 }).toSatisfy(isReady);
  return page.locator(".printout");
}

describePage("the steps of a run", ({ open, isChromium }) => {
  async function read(path, options) {
    const page = await open(options);
    await choose(page, path);
    await page.locator(".step").first().waitFor();
    return page;
  }

  test("a long edit that adds a line shows that line alone as changed, folded or whole, at full width", async () => {
    const edit = step(await read(await proof(details)), 2);
    expect(await edit.locator(".diff > *").allTextContents()).toEqual([
      ...["… 18 unchanged lines", " line 19", " line 20", "+the new line"],
      ...[" line 21", " line 22", "… 8 unchanged lines"],
    ]);
    const widthOf = async (selector) => (await edit.locator(selector).boundingBox()).width;
    expect(await widthOf(".diff")).toBe(await widthOf(".head"));
    await edit.getByText("Show all").click();
    await edit.getByText("line 30").waitFor();
    expect(await edit.locator("ins, del").allTextContents()).toEqual(["+the new line"]);
  });

  test("every argument is shown and found, and the raw view has the events", async () => {
    ownHome();
    const { path, proof: sealed } = await proofOf(details);
    const page = await read(path);
    const given = { "replace_all: true": 2, "glob: *.tsx": 4, "dangerouslyDisableSandbox: true": 6 };
    expect(await page.locator(".arguments").allTextContents()).toEqual(Object.keys(given));
    await step(page, 4).getByText("Raw").click();
    const raw = await step(page, 4).locator(".raw").textContent();
    expect(raw.split(/\n(?=\{)/).map((text) => JSON.parse(text))).toEqual(sealed.trace.slice(3, 5));
    for (const [text, seq] of Object.entries(given)) {
      expect(await search(page, text)).toEqual([seq]);
      expect(await page.textContent("mark")).toBe(text);
    }
  });

  test("search goes by what is seen, through colour codes", async () => {
    const grep = "a \x1b[01;31m\x1b[Kred\x1b[m\x1b[K word\x1b(B\x1b[m.";
    const page = await read(
      await proof((run) => {
        details(run);
        run.tool("Bash", () => grep)({ command: "grep" });
      }),
    );
    expect(await search(page, "Tests: 1 failed")).toEqual([6]);
    expect(await page.textContent("mark")).toBe("Tests: 1 failed");
    expect(await search(page, "31m")).toEqual([]);
    expect(await search(page, "a red word.")).toEqual([12]);
  });

  thorough("search finds exactly the steps whose shown text holds what is sought", async () => {
    const letters = [...'abnitÉéσΣ世😀 "\\/:,\t', "\n", " in ", "\x1b[31m"];
    const text = fc.string({ unit: fc.constantFrom(...letters), minLength: 1, maxLength: 12 });
    const calls = fc.sample(fc.tuple(text, text, text, text), { seed: 17, numRuns: 60 });
    const inputs = [
      ([a, b]) => ["Grep", { pattern: a, path: b, glob: b + a }],
      ([a, b, c]) => ["Edit", { file_path: a, old_string: b, new_string: c }],
      ([a, b]) => ["Bash", { command: a, description: b, run_in_background: true }],
      ([a, b]) => ["shell", { command: [a, b] }],
      ([a, b]) => ["post", { [a]: [b, 1e21] }],
    ];
    const path = await proof((run) => {
      for (const [at, texts] of calls.entries()) {
        const [tool, input] = inputs[at % inputs.length](texts);
        run.tool(tool, () => (at % 3 ? texts[3] : [{ type: "text", text: texts[3] }]))(input);
      }
    });
    const { timeline } = JSON.parse(run("runproof", ["show", "--json", path]).stdout);

    const lines = timeline.flatMap(textsOf).flatMap((shown) => shown.split(/[\n\t]/).filter(Boolean));
    const part = fc
      .tuple(fc.constantFrom(...lines), fc.nat(), fc.integer({ min: 2, max: 8 }))
      .map(([line, from, length]) =>
        [...line]
          .slice(from % [...line].length)
          .slice(0, length)
          .join(""),
      );
    const page = await read(path);
    const folded = (shown) => shown.toUpperCase();
    for (const sought of new Set(["nb", "ta", ...fc.sample(part, { seed: 17, numRuns: 25 })])) {
      const expected = timeline.filter((entry) =>
        textsOf(entry).some((shown) => folded(shown).includes(folded(sought))),
      );
      expect([sought, await search(page, sought)]).toEqual([sought, expected.map(({ seq }) => seq)]);
    }
  });

  test("images are shown, and one that could hold a script stays text", async () => {
    const page = await read(await proof(details));
    await page.getByRole("button", { name: "Images 2" }).click();
    await page.getByText("2 matching steps").waitFor();
    for (const seq of [8, 10]) {
      const image = step(page, seq).getByRole("img");
      expect(await image.getAttribute("src")).toBe(`data:image/png;base64,${PNG.toString("base64")}`);
      expect(await image.evaluate((image) => image.decode().then(() => image.naturalWidth))).toBe(40);
    }
    expect(await search(page, "")).toEqual([8, 10]);
    await page.getByRole("button", { name: "All", exact: true }).click();
    expect(await step(page, 11).textContent()).toContain("data:image/svg+xml");
    expect(await step(page, 11).locator("img").count()).toBe(0);
  });

  test.each([
    ["", []],
    [", even with a starting call withheld", ["--event", "2"]],
  ])("parallel sub-agents read as threads with tracks of their own%s", async (_, withheld) => {
    let path = await proof(parallelAgents);
    if (withheld.length > 0) {
      const out = join(scratch(), "copy.json");
      expect(run("runproof", ["redact", path, ...withheld, "--out", out]).status).toBe(0);
      path = out;
    }
    const page = await read(path);
    expect(await seqsIn(page)).toEqual(THREADED);
    expect(await step(page, 2).getByText("content withheld").count()).toBe(withheld.length > 0 ? 1 : 0);
    expect(await page.locator(".step.message strong").allTextContents()).toEqual(["parent", "parent"]);
    const tracks = await page.$$eval(".track", (tracks) =>
      tracks.map((track) => [
        track.firstChild.textContent,
        [...track.querySelectorAll("a")].map(({ hash }) => Number(hash.slice(7))).sort(),
      ]),
    );
    expect(Object.fromEntries(tracks)).toEqual({ Calls: [2, 3, 4], "Sub-agent #2": [5, 8], "Sub-agent #3": [6, 7] });
  });

  test("a run prints whole: every line of a diff and of an output", async () => {
    const page = await read(await proof(details));
    const sheet = await printed(page, (text) => text.includes("ended"));
    expect(await sheet.locator("ins, del").allTextContents()).toEqual(["+the new line"]);
    const lines = [...numbered(30), ...numbered(40, "out"), ...numbered(20, "end")];
    expect(await sheet.textContent()).toMatch(new RegExp(lines.join(".*"), "s"));
    expect(await sheet.textContent()).not.toMatch(/more characters|unchanged lines|leaves out/);
    if (!isChromium) return;
    const pdf = (await page.pdf()).toString("latin1");
    expect(pdf.match(/\/Subtype \/Image\s+\/Width 40\b/)).not.toBeNull();
    await page.emulateMedia({ media: "print" });
    await printed(page, Boolean);
    expect(await page.locator(".step:visible").count()).toBe(await sheet.locator(".step").count());
    await page.emulateMedia({ media: null });
  });

  thorough("a run too long to be all on the screen still prints whole", async () => {
    const page = await read(await proof(commands(700)));
    const sheet = await printed(page, (text) => !text.includes("leaves out"));
    expect((await sheet.textContent()).match(/job \d+/g)).toEqual(numbered(700, "job"));
  });

  thorough("on 21,000 calls, the end is the real one, and a lane is as red as its calls failed", async () => {
    const page = await read(await proof(commands(21_000, (at) => at % 33 === 0)));
    const redShare = await page.$eval(".lane", (lane) => {
      const area = (selector) =>
        [...lane.querySelectorAll(selector)].reduce((sum, bar) => sum + bar.offsetWidth * bar.offsetHeight, 0);
      return area(".failed") / area("a");
    });
    expect(redShare).toBeGreaterThan(0.02);
    expect(redShare).toBeLessThan(0.06);

    await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
    await page.waitForFunction(() => {
      const { top, bottom } = document.querySelector('[data-seq="42002"]')?.getBoundingClientRect() ?? {};
      return top > 0 && bottom < innerHeight;
    });
    await page.evaluate(() => scrollTo(0, 0));
    await page.keyboard.press("End");
    await focused(page, 42_002);
    await page.keyboard.press("k");
    await focused(page, 42_000);
    expect(await step(page, 42_000).textContent()).toContain("job 21000");
    await printed(page, (text) => /leaves out the last [\d,]+ steps of 21,002/.test(text));
  });
});
