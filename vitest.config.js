import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";

const inRoot = (path) => join(import.meta.dirname, path);
const files = readdirSync(inRoot("test"), { recursive: true })
  .filter((path) => path.endsWith(".test.js"))
  .map((path) => `test/${path}`);

/** What changes a process for good: a mock of a module, a framework's global hooks, and running an agent from it. */
const LEAVES_TRACES = /\bvi\.(mock|doMock|resetModules)\b|from "(@langchain|@openai|ai\b)|\brun(Agent|Checks)\(/;
const alone = files.filter((path) => LEAVES_TRACES.test(readFileSync(inRoot(path), "utf8")));

/** Vitest takes a short file for a quick one, and starts it late. These would then run on by themselves at the end. */
const SHORT_BUT_SLOW =
  /\/(package|docs|bench|frameworks|mcp-sdk|scan-ahead|cluster|agents\/(databases|trace|qwen|copilot|cline))\.test\.js$/;

class SlowFirst extends BaseSequencer {
  async sort(specifications) {
    const isSlow = ({ moduleId }) => SHORT_BUT_SLOW.test(moduleId);
    return (await super.sort(specifications)).toSorted((a, b) => isSlow(b) - isSlow(a));
  }
}

const common = (mode) => ({
  env: {
    // A run that a test records in its own process would otherwise note the job that runs the tests.
    GITHUB_ACTIONS: "",
    GITLAB_CI: "",
    // With a key, the OpenAI SDK would upload the tests' traces.
    OPENAI_API_KEY: "",
    // See test/support/thorough.js.
    RUNPROOF_TEST_QUICK: mode === "quick" && !process.env.RUNPROOF_TEST_ALL ? "1" : "",
    RUNPROOF_TEST_SUITE: mode === "quick" ? "1" : "",
  },

  setupFiles: ["test/support/setup.js"],
  // Node loads the built library itself, as it does for users, and Vite does not rewrite it.
  server: { deps: { external: [/\/dist\/[^/]+\.js$/] } },
  // These only end a test that hangs. A busy machine may take several times as long as a quiet one.
  testTimeout: 240_000,
  hookTimeout: 240_000,
  expect: { poll: { timeout: 60_000 } },
});

export default defineConfig(({ mode }) => ({
  test: {
    // A test often waits for another process, so it takes more than two workers to keep two cores busy.
    maxWorkers: 4,
    globalSetup: "test/support/global-setup.js",
    sequence: { sequencer: SlowFirst },
    // A new process for each file would load and compile the same code again, so most files take turns in one.
    projects: [
      { test: { ...common(mode), name: "alone", include: alone } },
      { test: { ...common(mode), name: "shared", include: ["test/**/*.test.js"], exclude: alone, isolate: false } },
    ],
  },
}));
