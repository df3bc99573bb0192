import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { run, scratch } from "../support/cli.js";
import { append, claude, intactProof } from "../support/sessions.js";

const WHOLE = "probe steady\n".repeat(5000);
const excerpt = (path) =>
  `<persisted-output>\nOutput too large (63KB). Full output saved to: ${path}\n\nPreview (first 2KB):\nprobe\n...\n</persisted-output>`;

function session() {
  const home = scratch();
  const log = claude.log(home);
  const folder = join(dirname(log), "s1/tool-results");
  fs.mkdirSync(folder, { recursive: true });
  const other = join(home, "b1.txt");
  fs.writeFileSync(other, "private words");
  return { home, log, folder, file: join(folder, "b1.txt"), other };
}

async function imported({ home, log }, named, options) {
  append(log, claude.call("c1"), claude.result("c1", {}, excerpt(named)));
  const out = join(home, "proof.json");
  const input = options?.piped ? fs.readFileSync(log) : undefined;
  run("runproof", ["import", "--out", out, input ? "-" : log], { input });
  const { trace } = await intactProof(out);
  const outputs = trace.filter(({ type }) => type === "tool_result").map(({ content }) => content.output);
  return { outputs, lacking: trace.filter(({ cause }) => cause === "side_file").map(({ content }) => content.text) };
}

describe("an output in a side file", () => {
  test.each(["/home/dev/.claude/projects/p/s1/tool-results/b1.txt", "C:\\Users\\dev\\tool-results\\b1.txt"])(
    "is whole, though the session has moved from %s",
    async (named) => {
      const place = session();
      fs.writeFileSync(place.file, WHOLE);
      expect(await imported(place, named)).toEqual({ outputs: [WHOLE], lacking: [] });
    },
  );

  test("is whole in a sub-agent", async () => {
    const place = session();
    fs.writeFileSync(place.file, WHOLE);
    const own = { isSidechain: true, agentId: "a1" };
    const records = [claude.call("c2", own), claude.result("c2", own, excerpt(place.file))];
    append(join(place.folder, "../subagents/agent-a1.jsonl"), ...records);
    expect((await imported(place, place.file)).outputs).toEqual([WHOLE, WHOLE]);
  });

  const written = (change) => (place) => {
    fs.writeFileSync(place.file, "private words");
    change(place.file);
  };
  const linkedFolder = (up) => (place) => {
    fs.mkdirSync(join(place.home, "tool-results"));
    fs.copyFileSync(place.other, join(place.home, "tool-results/b1.txt"));
    fs.rmSync(join(place.folder, up), { recursive: true });
    fs.symlinkSync(join(place.home, "tool-results", up), join(place.folder, up));
  };
  const refusals = [
    ["elsewhere", () => {}, "not in the session's own folder"],
    ["a symbolic link", ({ other, file }) => fs.symlinkSync(other, file), "symbolic link"],
    ["in a linked folder", linkedFolder("."), "symbolic link"],
    ["under a linked folder", linkedFolder(".."), "symbolic link"],
    ["a hard link", ({ other, file }) => fs.linkSync(other, file), "hard link"],
    ["a pipe", ({ file }) => execFileSync("mkfifo", [file]), "not a regular file"],
    ["a folder", ({ file }) => fs.mkdirSync(file), "not a regular file"],
    ["too large", written((file) => fs.truncateSync(file, 65 * 2 ** 20)), "larger than 64 MiB"],
    ["too long as JSON", written((file) => fs.truncateSync(file, 17 * 2 ** 20)), "too long"],
    ["closed to its owner", written((file) => fs.chmodSync(file, 0)), /may not read|permission/i],
  ];
  if (process.getuid() === 0) refusals.push(["another user's", written((file) => fs.chownSync(file, 1, 1)), "belong"]);

  test.each(refusals)("is said to be lacking if it is %s", async (_, arrange, reason) => {
    const place = session();
    arrange(place);
    const { outputs, lacking } = await imported(place, place.other);
    expect(outputs).toEqual([excerpt(place.other)]);
    expect(lacking).toEqual([expect.stringMatching(reason)]);
  });

  test("is said to be lacking if the log came through a pipe", async () => {
    const place = session();
    fs.writeFileSync(place.file, WHOLE);
    expect((await imported(place, place.file, { piped: true })).lacking).toEqual([expect.stringMatching("pipe")]);
  });
});
