// Runs that the terminal and the page must tell in the same way.
import { crc32, deflateSync } from "node:zlib";

function chunk(type, data) {
  const body = Buffer.concat([Buffer.from(type), data]);
  const whole = Buffer.concat([Buffer.alloc(4), body, Buffer.alloc(4)]);
  whole.writeUInt32BE(data.length);
  whole.writeUInt32BE(crc32(body), whole.length - 4);
  return whole;
}

/** A grey square, 40 pixels wide. */
export const PNG = Buffer.concat([
  Buffer.from("89504e470d0a1a0a", "hex"),
  chunk("IHDR", Buffer.from([0, 0, 0, 40, 0, 0, 0, 40, 8, 0, 0, 0, 0])),
  chunk("IDAT", deflateSync(Buffer.from(Array.from({ length: 41 * 40 }, (_, at) => (at % 41 ? 128 : 0))))),
  chunk("IEND", Buffer.alloc(0)),
]);

export const numbered = (count, word = "line") => Array.from({ length: count }, (_, at) => `${word} ${at + 1}`);

/** Events 2 and 3 are an edit, 4 a search, 6 a command, 8 a read of an image, 10 and 11 messages with an image and an SVG. */
export function details(run) {
  const old_string = numbered(30).join("\n");
  const new_string = old_string.replace("line 20\n", "line 20\nthe new line\n");
  run.tool("Edit", () => "done")({ file_path: "a.js", old_string, new_string, replace_all: true });
  run.tool("Grep", () => "none")({ pattern: "TODO", glob: "*.tsx" });
  const output = [...numbered(40, "out"), "Tests: \x1b[31m1 failed\x1b[0m", ...numbered(20, "end")].join("\n");
  run.tool("Bash", () => output)({ command: "npm test", dangerouslyDisableSandbox: true });
  const data = PNG.toString("base64");
  const source = { type: "base64", media_type: "image/png", data };
  run.tool("Read", () => [{ type: "image", source }])({ file_path: "shot.png" });
  const svg = btoa('<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>');
  for (const image_url of [`data:image/png;base64,${data}`, `data:image/svg+xml;base64,${svg}`])
    run.record({ type: "message", role: "user", text: [{ type: "input_image", image_url }] });
}

/** Events 2 and 3 start sub-agents that work in turns, and 4 is the main agent's own call. */
export function parallelAgents(run) {
  const call = (call_id, tool, input, parent_call_id) =>
    run.record({ type: "tool_called", call_id, tool, input, parent_call_id });
  const answer = (call_id) => run.record({ type: "tool_result", call_id, output: "ok", status: "ok" });
  for (const id of "ab") call(id, "Task", { prompt: `task ${id}` });
  call("own", "Bash", { command: "ls" });
  for (const id of "ab") run.record({ type: "message", role: "user", text: `do ${id}`, parent_call_id: id });
  for (const id of "ba") call(`${id}1`, "Bash", { command: `echo ${id}` }, id);
  for (const id of ["a1", "b1", "own", "a", "b"]) answer(id);
}
export const THREADED = [1, 2, 5, 8, 3, 6, 7, 4, 14];
