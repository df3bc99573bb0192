// Adding an agent is a folder under src/agents and a line in the list. These tests keep that true.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { runs } from "../../src/agents/action.ts";
import { FORMAT_NAMES, FORMATS } from "../../src/agents/formats.ts";
import { after } from "../../src/agents/incidental-patterns.ts";
import { AGENTS } from "../../src/agents/index.ts";
import { inspect } from "../../src/lib/json/canonical.ts";
import { fixture, root } from "../support/cli.js";

const LIST = "src/agents/index.ts";

/** For an agent's folder, who else may import it. */
const SHARED = {
  "model-apis": "src/agents/", // Agents log the model's messages as the API gave them.
  pi: "src/agents/openclaw/", // OpenClaw is built on pi.
  opencode: "src/agents/kilo/", // Kilo is a fork of it.
  mcp: "src/capture/adapters/mcp/", // The proxy reads the same messages live.
  otlp: "src/capture/adapters/otlp/", // So does the receiver.
};

const sources = ["src", "web"]
  .flatMap((top) => readdirSync(join(root, top), { recursive: true }).map((name) => join(top, name)))
  .filter((file) => /\.tsx?$/.test(file));
const imports = sources.flatMap((file) =>
  [...readFileSync(join(root, file), "utf8").matchAll(/(?:from |import |import\()"([^"]+)"/g)].map(([, path]) => ({
    file,
    imported: path.startsWith(".") ? join(dirname(file), path) : path,
  })),
);
const folderOf = (file) => /^src\/agents\/([^/]+)\//.exec(file)?.[1];

test("only the list imports an agent's folder", () => {
  const crossings = imports.filter(({ file, imported }) => folderOf(imported) && folderOf(imported) !== folderOf(file));
  const isShared = ({ file, imported }) => folderOf(imported) in SHARED && file.startsWith(SHARED[folderOf(imported)]);
  expect(crossings.length).toBeGreaterThanOrEqual(AGENTS.length);
  expect(crossings.filter((crossing) => crossing.file !== LIST && !isShared(crossing))).toEqual([]);
});

test("no agent imports Node or a package, since the page bundles them all", () => {
  const outside = imports.filter(
    ({ file, imported }) => file.startsWith("src/agents/") && !/^(src\/|#)/.test(imported),
  );
  expect(outside).toEqual([]);
});

const agentFolders = new Set(sources.map(folderOf).filter((folder) => folder && folder !== "look-alikes"));

test.each([...agentFolders])("%s exports one listed, whole agent", async (folder) => {
  const [agent, ...others] = Object.values(await import(join(root, "src/agents", folder, "index.ts")));
  expect(others).toEqual([]);
  expect(AGENTS).toContain(agent);
  if (agent.folders || agent.launcher) expect(agent.formats).toContain(agent.folders?.format);
});

test("no two formats share a name", () => expect(FORMAT_NAMES).toEqual([...new Set(FORMAT_NAMES)]));

const formatOf = (formats, record) => formats.find((format) => format.owns(inspect(record)))?.name;

test.each(readdirSync(fixture("logs")).filter((name) => name.endsWith(".jsonl")))(
  "no other format claims a record of %s",
  (name) => {
    const records = readFileSync(fixture("logs", name), "utf8").trim().split("\n").map(JSON.parse);
    const claims = new Set(records.map((record) => formatOf(FORMATS, record)).filter(Boolean));
    expect([...claims]).toEqual([name.replace(/(-code-mode)?\.jsonl$/, "")]);
  },
);

describe("a new agent", () => {
  const newcomer = {
    name: "Newcomer",
    formats: [{ name: "newcomer", owns: (record) => record.has("newcomerVersion") }],
    tools: { bash: (input) => runs(input.get("command"), { cwd: input.get("newcomerFolder") }) },
    incidentals: [after("bash", "Newcomer's job: ")],
  };

  async function loadWith(agents) {
    vi.resetModules();
    vi.doMock("../../src/agents/index.ts", () => ({ AGENTS: agents }));
    return {
      ...(await import("../../src/agents/formats.ts")),
      ...(await import("../../src/agents/actions.ts")),
      ...(await import("../../src/agents/incidental.ts")),
    };
  }

  test("at the end of the list wins its records from the agent that it imitates", async () => {
    const { FORMATS } = await loadWith([...AGENTS, newcomer]);
    expect(formatOf(FORMATS, { parentUuid: null, userType: "external", newcomerVersion: 1 })).toBe("newcomer");
    expect(formatOf(FORMATS, { parentUuid: null, userType: "external" })).toBe("claude-code");
  });

  test.each([
    ["first", [newcomer, ...AGENTS]],
    ["last", [...AGENTS, newcomer]],
  ])("listed %s, wins over plain API traffic and shares a tool's name without harm", async (_, agents) => {
    const { FORMATS, actionOf, withoutIncidentals } = await loadWith(agents);
    const message = { role: "assistant", tool_calls: [] };
    expect(formatOf(FORMATS, { ...message, newcomerVersion: 1 })).toBe("newcomer");
    expect(formatOf(FORMATS, message)).toBe("openai-chat");
    expect(actionOf("bash", inspect({ command: "ls", newcomerFolder: "a" })).cwd).toBe("a");
    expect(actionOf("bash", inspect({ command: "ls", mode: "async" })).background).toBe(true);
    expect(withoutIncidentals("bash", `"Newcomer's job: 7 Full output: /a"`)).toBe(
      `"Newcomer's job: 0 Full output: 0"`,
    );
  });
});
