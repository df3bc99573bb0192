// What every Node driver shares: JSONL in and out, call pairing, and the command line.
import { closeSync, openSync, readSync, writeFileSync } from "node:fs";

/** Yields each line of a JSONL file, parsed, reading 1 MiB at a time. */
export function* readJsonl(path) {
  const fd = openSync(path, "r");
  const chunk = Buffer.allocUnsafe(1 << 20);
  let rest = Buffer.alloc(0);
  for (let read = readSync(fd, chunk); read > 0; read = readSync(fd, chunk)) {
    const data = Buffer.concat([rest, chunk.subarray(0, read)]);
    let start = 0;
    for (let end = data.indexOf(10); end >= 0; start = end + 1, end = data.indexOf(10, start)) {
      if (end > start) yield JSON.parse(data.toString("utf8", start, end));
    }
    rest = data.subarray(start);
  }
  closeSync(fd);
  if (rest.length) yield JSON.parse(rest.toString());
}

/** Writes toRecord(item) for each item as JSONL, in batches. */
export function writeJsonl(path, items, toRecord = (item) => item) {
  const fd = openSync(path, "w");
  let batch = "";
  for (const item of items) {
    batch += `${JSON.stringify(toRecord(item))}\n`;
    if (batch.length < 1 << 15) continue;
    writeFileSync(fd, batch);
    batch = "";
  }
  writeFileSync(fd, batch);
  closeSync(fd);
}

/** Yields each tool call of a Claude Code transcript once its result has arrived. */
export function* readCalls(path) {
  const open = new Map();
  for (const { message, sessionId, timestamp } of readJsonl(path)) {
    if (!Array.isArray(message?.content)) continue;
    for (const block of message.content) {
      if (block.type === "tool_use") {
        open.set(block.id, { id: block.id, sessionId, timestamp, tool: block.name, input: block.input });
      } else if (block.type === "tool_result" && open.has(block.tool_use_id)) {
        const call = open.get(block.tool_use_id);
        open.delete(call.id);
        call.output = block.content;
        yield call;
      }
    }
  }
}

export function main({ write, verify }) {
  const [verb, ...paths] = process.argv.slice(2);
  if (verb === "write" && paths.length === 2) write(...paths);
  else if (verb === "verify" && paths.length === 1) process.exitCode = verify(paths[0]) ? 0 : 1;
  else {
    console.error("usage: DRIVER write SESSION OUT | DRIVER verify OUT");
    process.exitCode = 2;
  }
}
