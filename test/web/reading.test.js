import { execFileSync } from "node:child_process";
import { copyFileSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import axe from "axe-core";
import { importLog } from "runproof";
import { expect, test } from "vitest";
import { writeWorkload } from "../../bench/workload.js";
import { choose, PAGE, verdictOf } from "../support/browser.js";
import { cleanEnv, fixture, root, run, scratch } from "../support/cli.js";
import { describePage } from "../support/page.js";
import { ownHome, proofOf, VECTOR_SIGNER } from "../support/proofs.js";
import { focused, step } from "../support/steps.js";
import { thorough } from "../support/thorough.js";

const SAMPLE = join(root, "web/sample/sample.runproof.json");
const HOSTILE = `</script><img src=x onerror=alert(1)><a href="javascript:1">\u202e\x1b[2J\0\u2066\r`;
const SPELT = `</script><img src=x onerror=alert(1)><a href="javascript:1">\\u{202e}\\u{1b}[2J\\u{0}\\u{2066}\\r`;

function reportOf(proof, env) {
  const path = join(scratch(), "report.html");
  run("runproof", ["report", "--out", path, proof], { env });
  return path;
}

test("the page is at most 400 kB", () => expect(statSync(PAGE).size).toBeLessThanOrEqual(400_000));

describePage("reading a run", ({ open }) => {
  async function read(...files) {
    const page = await open();
    await choose(page, ...files);
    await page.locator(".step").first().waitFor();
    return page;
  }

  test("an unfinished call does not get the result of a later call with its id", async () => {
    ownHome();
    const out = join(scratch(), "a.runproof.json");
    await importLog(fixture("codex-exec-reused-item-id.jsonl"), { out });
    const steps = (await read(out)).locator(".step");
    expect(await steps.filter({ hasText: "npm test" }).textContent()).toContain("no result");
    expect(await steps.filter({ hasText: "git status" }).textContent()).toMatch(/exit 0.*On branch main/);
  });

  test("the summary, the chart, and each call with its result", async () => {
    const page = await read(SAMPLE);
    expect(await page.textContent(".figures")).toMatch(
      /Calls8Commands3Files changed1Sub-agents1Failures1Checks passed1 of 1/,
    );
    expect(await page.getByRole("figure").getAttribute("aria-label")).toContain(
      "Calls, some in parallel; Sub-agent #9",
    );
    expect(await step(page, 3).textContent()).toMatch(/\$ node cart.test.js.*exit 1.*FAIL: expected 30/);
    expect(await page.locator(".diff del, .diff ins").allTextContents()).toEqual([
      "-  return (goods + shipping) * (1 - coupon / 100);",
      "+  return goods * (1 - coupon / 100) + shipping;",
    ]);
    expect(await step(page, 6).textContent()).toMatch(/1 masked.*masked: secret/s);
  });

  test("search, filters, the keyboard and links", async () => {
    const page = await read(SAMPLE);
    for (const [key, seq] of [
      ["j", 1],
      ["j", 2],
      ["ArrowDown", 3],
      ["k", 2],
    ]) {
      await page.keyboard.press(key);
      await focused(page, seq);
    }
    expect(page.url()).toMatch(/#event-2$/);
    await page.keyboard.press("/");
    await page.keyboard.type("OK: a coupon");
    await page.getByText("2 matching steps").waitFor();
    await page.locator("mark").first().waitFor();
    await page.getByRole("searchbox").fill("payload_hash");
    await page.getByText("0 matching steps").waitFor();
    await page.getByRole("searchbox").fill("");
    await page.getByRole("button", { name: "Edits" }).click();
    await page.getByText("1 matching step").waitFor();
    expect(await page.textContent(".print-only")).toBe("Not the whole run. Narrowed to: Edits");
    await page.locator(".lane .failed").click();
    await focused(page, 3);
  });

  test.each([
    [{ summary: 'One "line".\nAnother.' }, 'One "line".\nAnother.'],
    [{ summary: "Done.", failed: 1 }, expect.stringContaining('"failed": 1')],
  ])("the outputs %j are shown whole", async (outputs, shown) => {
    ownHome();
    const { path } = await proofOf(() => outputs);
    expect(await (await read(path)).textContent(".outputs pre")).toEqual(shown);
  });

  test("withheld content is marked", async () => {
    const page = await read(fixture("proofs/withheld.json"));
    expect(await page.getByText("content withheld").count()).toBeGreaterThan(0);
    const [, note] = /^Withheld +(.+)/m.exec(run("runproof", ["verify", fixture("proofs/withheld.json")]).stdout);
    expect(await page.textContent(".facts")).toContain(`Withheld${note}`);
    expect(await page.textContent(".run")).toContain("commands and changed files may be missing");
  });

  test("hostile strings stay text, in a proof and in a report", async () => {
    const env = ownHome();
    const act = (run) => {
      for (const type of [
        "tool_called",
        "tool_result",
        "node_started",
        "node_ended",
        "decision",
        "memory_op",
        "message",
        "check",
        "delegation",
        "unreadable",
        "other",
      ]) {
        const names =
          "tool call_id input output node choice reason op key value role text model command agent_id child_run_id child_proof_hash";
        run.record({
          ...Object.fromEntries(names.split(" ").map((name) => [name, HOSTILE])),
          type,
          status: "error",
          exit_code: 1,
        });
      }
      run.tool("Edit", () => HOSTILE)({ file_path: HOSTILE, old_string: HOSTILE, new_string: `${HOSTILE}!` });
      run.tool("Bash", () => HOSTILE)({ command: HOSTILE });
      return { [HOSTILE]: HOSTILE };
    };
    const { path, text } = await proofOf(act, { agentId: HOSTILE, project: HOSTILE, runtime: HOSTILE, input: HOSTILE });
    const named = (content) => ({ name: HOSTILE, mimeType: "application/json", buffer: Buffer.from(content) });
    const failing = await open();
    await choose(failing, named(text.replace("{", `{${JSON.stringify(HOSTILE)}:1,`)));
    expect(await verdictOf(failing)).toBe("failed bad");
    const report = await open({ path: reportOf(path, env) });
    await report.locator(".diff").waitFor();

    for (const page of [await read(named(text)), report, failing]) {
      expect(await page.textContent("#page")).toContain(SPELT);
      expect(await page.innerHTML("#page")).not.toMatch(/[^\P{Cc}\n\t]|\p{Bidi_Control}/u);
      expect(await page.locator("#page :is(img, script, [onerror], [href^=javascript])").count()).toBe(0);
    }
  });

  test("the policy stops a script that is not the page's own", async () => {
    const path = join(scratch(), "added.html");
    writeFileSync(path, `${readFileSync(PAGE)}<script>document.title = "ran"</script>`);
    const page = await open({ path });
    expect(await page.title()).toBe("RunProof verifier");
    expect(page.trouble.splice(0)).toEqual([expect.stringContaining("script-src")]);
  });

  thorough("a report verifies itself, follows a link, and saves the original", async () => {
    const path = reportOf(SAMPLE);
    const page = await open({ path, hash: "#event-17" });
    expect(await verdictOf(page)).toBe("unproven warn");
    await focused(page, 16);
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Save the proof").click()]);
    expect(readFileSync(await download.path())).toEqual(readFileSync(SAMPLE));
    expect(await step(await read(path), 3).textContent()).toContain("FAIL: expected 30");
  });

  test("view applies the reader's trust and options, which do not travel with the page", async () => {
    const env = cleanEnv({ RUNPROOF_HOME: join(scratch(), "100% é #1") });
    const flags = ["--no-open", "--allow-withheld", "--signer", VECTOR_SIGNER];
    const path = run("runproof", ["view", ...flags, fixture("proofs/withheld.json")], { env }).stdout.trim();
    expect(await verdictOf(await open({ path }))).toBe("verified warn");
    const sent = join(scratch(), "sent.html");
    copyFileSync(path, sent);
    expect(await (await open({ path: sent })).locator(".banner.warn").textContent()).toMatch(/not checked.*Withheld/);
  });

  test("search finds all that is shown, however the file spells it", async () => {
    ownHome();
    const { text } = await proofOf((run) => {
      run.record({ type: "message", role: "assistant", text: 'say\t"héllo" \\ 世界\u0001 twice' });
      run.tool("Grep", () => "needle in hay")({ pattern: "stack", path: "barn" });
    });
    const buffer = Buffer.from(text.replace("needle", "n\\u0065edle").replace("é", "\\u00e9"));
    const page = await read({ name: "spelt.json", mimeType: "application/json", buffer });
    const sought = { agent: 2, 'Y\t"HÉllo" \\ 世': 2, 世界: 2, "needle in": 3, "stack in barn": 3, ended: 5 };
    for (const [words, seq] of Object.entries(sought)) {
      await page.getByRole("searchbox").fill(words);
      await page.keyboard.press("Enter");
      await focused(page, seq);
    }
  });

  test("delegations form a tree, which is no better than its worst proof", async () => {
    const cwd = scratch();
    const env = cleanEnv({ RUNPROOF_HOME: scratch() });
    execFileSync(process.execPath, [join(root, "examples/delegation.js")], { cwd, env });
    const files = readdirSync(join(cwd, "proofs")).map((name) => join(cwd, "proofs", name));
    const page = await read(...files);
    await page.fill("#key", run("runproof", ["key"], { env }).stdout.trim());
    expect(await verdictOf(page)).toBe("verified good");
    expect(await page.textContent(".forest li li li")).toContain("researcher");

    const child = files.find((file) => file.includes("researcher"));
    writeFileSync(child, readFileSync(child, "utf8").replace("beats", "loses"));
    await choose(page, ...files);
    expect(await verdictOf(page)).toBe("failed bad");
    expect(await page.textContent(".break")).toContain("The first bad event is number 2.");
    await page.getByRole("button", { name: /Failed.*editor.runproof.json/ }).click();
    expect(await page.locator(".banner li").allTextContents()).toEqual(["Event 2: the delegation to writer fails."]);
  });

  test("a graph shows its path", async () => {
    ownHome();
    const { path } = await proofOf(async (run) => {
      const node = (name) => run.node(name, async () => name)();
      await node("plan");
      await Promise.all([node("left"), node("right")]);
      await node("join");
    });
    expect(await (await read(path)).locator(".path li").allTextContents()).toEqual([" plan", " left right", " join"]);
  });

  thorough("a long run is read from the file as it is needed, and never once the file has changed", async () => {
    ownHome();
    const { path } = await importLog(writeWorkload(join(scratch(), "log.jsonl"), 4000), {
      out: join(scratch(), "long.json"),
    });
    const text = readFileSync(path, "utf8");
    const { trace } = JSON.parse(text);
    const page = await read(path);
    await page.evaluate((seq) => location.assign(`#event-${seq}`), trace.length);
    await focused(page, trace.length);
    expect(await page.locator(".step").count()).toBeLessThan(200);

    // A step that has the focus stays, however far the window moves.
    await page.evaluate(() => scrollTo(0, 0));
    await step(page, 1).getByRole("link").focus();
    await page.evaluate(() => scrollTo(0, 50_000));
    await step(page, 2).locator("xpath=../following-sibling::*[1]/*[@class='unread']").waitFor();
    expect(await step(page, 1).locator(":focus").count()).toBe(1);

    // Only a search of every event finds them all, so this also shows that each one's place is right.
    const expected = trace.filter(
      ({ type, tool, content }) => type === "tool_called" && /grep/i.test(tool + content.input.command),
    ).length;
    await page.getByRole("searchbox").fill("Grep");
    await page.getByText(`${expected.toLocaleString("en")} matching steps`).waitFor();

    writeFileSync(path, text.replaceAll("order", "ORDER"));
    await page.getByRole("searchbox").fill("order");
    await page.getByRole("alert").getByText("Open it again").first().waitFor();
  });

  test.each([
    ["light", 1200],
    ["dark", 360],
  ])("axe finds nothing serious in the %s theme, and nothing overflows %i pixels", async (colorScheme, width) => {
    const page = await open({ colorScheme, viewport: { width, height: 800 } });
    await page.evaluate(axe.source);
    async function check() {
      const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      expect(serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))).toEqual([]);
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(width);
    }
    await check();
    for (const files of [
      [SAMPLE],
      [fixture("proofs/tool-changed.json"), SAMPLE],
      [fixture("receipts/closed/receipts.jsonl")],
      [fixture("proofs/completed.json")],
    ]) {
      await choose(page, ...files);
      await page.locator(".step, .break, #secret").first().waitFor();
      await check();
    }
    await page.fill("#key", VECTOR_SIGNER);
    expect(await verdictOf(page)).toBe("verified good");
    await check();
  });
});
