import { readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { openReplay } from "runproof";
import { expect, test } from "vitest";
import { refusalsOf } from "../gate/support.js";
import { choose } from "../support/browser.js";
import { describePage } from "../support/page.js";
import { thorough } from "../support/thorough.js";
import { describeTraced, project } from "./support.js";

const HOSTILE = "<img src=x onerror=alert(1)>";
const STEPS = [
  "cat *.txt",
  { logs: "npm test", result: { status: "ok", exit_code: 0 } },
  { runs: "exit 1", result: { status: "ok", exit_code: 0 } },
  { runs: "exit 4", result: { status: "ok" } },
];

function contradicted() {
  const here = project({ [`${HOSTILE}\x1b[2J.txt`]: "" });
  expect(here.run(STEPS).status).toBe(0);
  return here;
}

describeTraced("a traced run", () => {
  test("shows a failure that the log leaves out, and a file's name stays text", () => {
    const { cli, out } = contradicted();
    const { stdout } = cli("show", "--full", out);
    expect(stdout).toMatch(/kernel +the call of event \d+ ran in its shell alone \[exit 4\]/);
    expect(stdout).toContain(`read    ${HOSTILE}\\u{1b}[2J.txt`);
  });

  test("is exported with its findings", () => {
    const { cli, out } = contradicted();
    expect(cli("export", "--format", "csv", out).stdout).toMatch(/kernel_mismatch,.*never ran",.*,error,/);
    const failed = cli("export", "--format", "otlp", out)
      .stdout.split("\n")
      .filter(Boolean)
      .flatMap((line) => JSON.parse(line).resourceSpans[0].scopeSpans[0].spans)
      .filter(({ status }) => status?.code === 2);
    expect(failed.map(({ name }) => name)).toEqual(["kernel_mismatch", "kernel_mismatch"]);
  });

  test("keeps its findings, and none of its commands or paths, when all its content is withheld", async () => {
    const { cli, out, home } = contradicted();
    const copy = join(home, "copy.json");
    expect(cli("redact", "--all", "--out", copy, out).status).toBe(0);
    expect(readFileSync(copy, "utf8")).not.toMatch(/npm test|onerror|cat /);
    expect(await refusalsOf(copy, {})).toMatch(/kernel: .*never ran/);
  });

  thorough("differs from another run by its findings alone, and is replayed by its calls", async () => {
    const here = project();
    const recorded = (name, steps) => {
      rmSync(here.log, { force: true });
      here.run(steps);
      renameSync(here.out, join(here.home, name));
      return join(here.home, name);
    };
    const honest = recorded("honest.json", ["touch $$"]);
    expect(here.cli("diff", honest, recorded("again.json", ["touch $$"])).status).toBe(0);
    const forged = recorded("forged.json", [{ logs: "touch $$", result: { status: "ok", exit_code: 0 } }]);
    expect(here.cli("diff", honest, forged)).toMatchObject({ status: 1, stdout: expect.stringContaining("kernel") });

    const replay = await openReplay(honest);
    expect(await replay.answer("run_command", { command: "touch $$" })).toEqual({ status: "ok", output: "" });
    replay.end();
  });

  describePage("in the page", ({ open }) => {
    test("says that the kernel contradicts the log, and leads to each finding", async () => {
      const page = await open();
      await choose(page, contradicted().out);
      const notice = page.locator(".notice.bad", { hasText: "The kernel contradicts" });
      await notice.waitFor();
      expect(await notice.getByRole("link").allTextContents()).toEqual(
        expect.arrayContaining([
          expect.stringContaining("never ran: npm test"),
          expect.stringContaining("exited with 1, but the log says 0"),
        ]),
      );
      await notice.getByRole("link", { name: /never ran/ }).click();
      expect(await page.textContent(".step:focus")).toMatch(/never ran.*contradicts the log/s);
      expect(await page.textContent(".figures")).toContain("Programs traced");
      expect(await page.locator(".step img").count()).toBe(0);
    });
  });
});
