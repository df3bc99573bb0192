// Whose tool, whose words and whose tokens a record holds.
import { expect, test } from "vitest";
import { importedLog } from "../support/imported.js";

const timestamp = "2027-01-02T08:00:00.000Z";
const later = "2027-01-02T08:00:01.000Z";
const texts = (...all) => all.map((text) => ({ type: "text", text }));

test.each([
  { type: "item.completed", item: { id: "1", type: "mcp_tool_call", server: "db", tool: "sql", arguments: {} } },
  { type: "mcp_call", id: "1", server_label: "db", name: "sql", arguments: "{}", output: "" },
  { role: "assistant", content: [{ type: "mcp_tool_use", id: "1", server_name: "db", name: "sql", input: {} }] },
])("a server's tool is named with its server: %j", async (record) => {
  expect((await importedLog([record])).calls.map(({ tool }) => tool)).toEqual(["mcp__db__sql"]);
});

test.each(["## My request for Codex:", "## My request:"])("only what follows %j was typed", async (heading) => {
  const context = `# Context from my IDE setup:\n\n## Active selection of the file:\n${heading}\nDrop it.\n${heading}`;
  const payload = { type: "user_message", message: `${context}\nExplain.\n` };
  const { talk } = await importedLog([{ timestamp, type: "event_msg", payload }]);
  expect(talk).toEqual([`system: ${context}`, "user: Explain."]);
});

test("Gemini CLI's own request to go on is not the person's", async () => {
  const messages = ["Please continue.", "Please continue. Then stop."].map((content, id) => ({
    id: `${id}`,
    timestamp,
    type: "user",
    content,
  }));
  const { talk } = await importedLog([{ sessionId: "s", projectHash: "h", startTime: timestamp, messages }]);
  expect(talk).toEqual(["system: Please continue.", "user: Please continue. Then stop."]);
});

const reminder = "<system-reminder>\nx\n</system-reminder>";
const notification = "<system-notification>y</system-notification>";
const reminded = `${reminder}\nGo.\n${notification}`;

test.each([
  { type: "message", id: crypto.randomUUID(), message: { role: "user", content: texts(reminded) } },
  { type: "message", session_id: "s", timestamp, role: "user", text: reminded },
])("a prompt between Droid's reminders is the person's: %#", async (record) => {
  expect((await importedLog([record])).talk).toEqual([`system: ${reminder}`, "user: Go.", `system: ${notification}`]);
});

test.each([
  ["<apply_diff>\n<path>a</path>\n<diff>x</diff>\n</apply_diff>", 1],
  ["Next.\n<insert_content>\n<path>a", 1],
  ["Add this:\n<dependency>\n<version>1</version>\n</dependency>", 0],
])("a written call of an unknown tool is counted: %j", async (text, count) => {
  const { unread } = await importedLog([
    { role: "user", content: texts("<task>\ngo\n</task>", "<environment_details>\n</environment_details>") },
    { role: "assistant", content: texts(text) },
  ]);
  expect(unread).toBe(count);
});

test("a Cursor turn that leaves out its calls is counted, after one that has them", async () => {
  const said = (role, content) => ({ role, message: { content } });
  const { unread } = await importedLog([
    said("assistant", [{ type: "tool_use", name: "Read", input: { path: "a" } }]),
    said("assistant", texts("Read.")),
    said("user", texts("<user_query>publish</user_query>")),
    said("assistant", texts("Publishing.")),
    said("assistant", texts("Done.")),
  ]);
  expect(unread).toBe(1);
});

const used = { input_tokens: 10, output_tokens: 2 };

test.each(
  Object.entries({
    openclaw: (timestamp) => [
      {
        type: "message",
        id: "a",
        timestamp,
        message: { role: "assistant", usage: { input: 10, output: 2 }, __openclaw: {} },
      },
    ],
    gemini: (timestamp) => [
      { type: "init", timestamp, session_id: "s", model: "m" },
      { type: "result", timestamp, stats: { models: { m: used } } },
    ],
    cline: (ts) => [{ ts, type: "agent_event", event: { type: "usage", inputTokens: 10, outputTokens: 2 } }],
    droid: (timestamp) => [{ type: "completion", finalText: "", session_id: "s", timestamp, usage: used }],
  }),
)("%s: a replayed response's tokens count once, and a later one's are added", async (_, at) => {
  expect((await importedLog([timestamp, later, timestamp, later].flatMap(at))).tokens).toBe("20/4/0/0");
});
