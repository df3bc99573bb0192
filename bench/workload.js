// A synthetic Claude Code transcript: Bash, Read, Edit and Grep calls of about 2 kB each, some failed, some parallel.
import { closeSync, openSync, writeFileSync } from "node:fs";

let state;

/** xorshift32, in (0, 1). */
function random() {
  state ^= state << 13;
  state ^= state >>> 17;
  state ^= state << 5;
  return (state >>> 0) / 2 ** 32;
}
const int = (n) => Math.floor(random() * n);
const pick = (list) => list[int(list.length)];
const chars = (n, from) => Array.from({ length: n }, () => pick(from)).join("");
const hex = (n) => chars(n, "0123456789abcdef");
const id = (prefix) => `${prefix}_01${chars(22, "ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz123456789")}`;
const uuid = () => `${hex(8)}-${hex(4)}-4${hex(3)}-${pick("89ab")}${hex(3)}-${hex(12)}`;

// Log-normal sizes: most calls are small, a few are tens of kilobytes.
function size(median) {
  const normal = Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
  return Math.min(60_000, median * Math.exp(1.2 * normal));
}

export const CWD = "/home/dev/shop";
const NOUNS = "order cart user price invoice stock route cache queue report coupon address".split(" ");
const VERBS = "load save parse render check merge build find update format".split(" ");
const WIDE = ["café crème", "Größe ändern", "注文を確認", "заказ готов", "total → 12 €", "shipped 🚚"];
const noun = () => pick(NOUNS);
const name = () => pick(VERBS) + noun().replace(/^./, (c) => c.toUpperCase());
const file = () => `src/${noun()}/${name()}.ts`;
const phrase = () => (random() < 0.05 ? pick(WIDE) : `cannot ${pick(VERBS)} the ${noun()}`);

const CODE = [
  () => `import { ${name()} } from "../${noun()}/${name()}.js";`,
  () => `export async function ${name()}(${noun()}: string, limit = ${int(500)}) {`,
  () => `  const ${noun()} = await ${name()}({ id: ${int(99999)}, kind: '${noun()}' });`,
  () => `  if (!${noun()}?.items.length) throw new Error("${phrase()}");`,
  () => `\treturn ${noun()}.split(/\\s+/).map((part) => \`\${part}\\n\`);`,
  () => `  // ${phrase()}, see ${name()}()`,
  () => "}",
  () => "",
];
const LOG = [
  () => `PASS ${file()} (${int(900)} ms)`,
  () => `${file()}(${int(400)},${int(80)}): error TS2339: Property '${noun()}' does not exist.`,
  () => `{"level":"info","msg":"${phrase()}","ms":${int(300)}}`,
  () => `${hex(7)} ${phrase()}`,
  () => `    at ${name()} (${CWD}/${file()}:${int(400)}:${int(80)})`,
];
const code = () => pick(CODE)();
const numbered = (n) => `${String(n).padStart(6)}\t${code()}`;

function text(median, line) {
  const lines = [];
  for (let left = size(median); left > 0; left -= lines.at(-1).length + 1) lines.push(line(lines.length + 1));
  return lines.join("\n");
}

function toolCall() {
  const roll = random();
  const path = `${CWD}/${file()}`;
  if (roll < 0.35) {
    const command = pick([`npm test -- ${file()}`, "npx tsc --noEmit 2>&1 | tail -n 80", `git log --grep="${noun()}"`]);
    const input = { command, description: `Check the ${noun()} code` };
    return { tool: "Bash", input, output: text(560, () => pick(LOG)()), failed: random() < 0.1 };
  }
  if (roll < 0.65) return { tool: "Read", input: { file_path: path }, output: text(1750, numbered) };
  if (roll < 0.85) {
    const input = { file_path: path, old_string: text(150, code), new_string: text(250, code) };
    return { tool: "Edit", input, output: `Updated ${path}:\n${text(300, numbered)}` };
  }
  const input = { pattern: `${name()}\\(`, path: CWD, output_mode: "content", "-n": true };
  return { tool: "Grep", input, output: text(450, () => `${file()}:${int(400)}:${code()}`) };
}

/** Other kinds of run, each as a change to the ordinary call. */
const SHAPES = {
  ordinary: (call) => call,
  "non-ASCII": (call) => ({
    ...call,
    output: text(500, () => `${pick(WIDE.slice(2, 4))}、${pick(WIDE)}。${pick(WIDE.slice(2, 4))}`),
  }),
  tiny: ({ tool }) => ({ tool, input: { n: int(1000) }, output: "ok" }),
  "50 MB": (call) => {
    const block = Array.from({ length: 2000 }, (_, n) => numbered(n)).join("\n");
    return { ...call, output: block.repeat(Math.ceil(50e6 / block.length)) };
  },
};

/** Writes a transcript of `count` tool calls to `path`. The same count, seed and shape give the same bytes. */
export function writeWorkload(path, count, seed = 1, shape = "ordinary") {
  state = Math.imul(seed, 0x9e3779b1) ^ 0x5bd1e995 || 1;
  const fd = openSync(path, "w");
  const sessionId = uuid();
  let parentUuid = null;
  let clock = Date.UTC(2026, 0, 5, 9);

  function emit(role, message, extra) {
    clock += 20 + int(4000);
    const entry = {
      parentUuid,
      isSidechain: false,
      userType: "external",
      cwd: CWD,
      sessionId,
      version: "2.1.0",
      gitBranch: "main",
      type: role,
      message: { role, ...message },
      ...extra,
      uuid: uuid(),
      timestamp: new Date(clock).toISOString(),
    };
    parentUuid = entry.uuid;
    writeFileSync(fd, `${JSON.stringify(entry)}\n`);
  }

  for (let done = 0; done < count; ) {
    if (done === 0 || random() < 0.03) emit("user", { content: `Fix ${name()}: it says "${phrase()}".` });
    const reply = {
      id: id("msg"),
      type: "message",
      model: "claude-sonnet-4-5",
      usage: { input_tokens: int(9000), output_tokens: int(900) },
    };
    const request = { requestId: id("req") };
    if (random() < 0.1) emit("assistant", { ...reply, content: [{ type: "text", text: `Next, ${file()}.` }] }, request);

    // One turn in ten makes three calls at once, and their results come back in reverse order.
    const width = Math.min(random() < 0.1 ? 3 : 1, count - done);
    const calls = Array.from({ length: width }, () => ({ id: id("toolu"), ...SHAPES[shape](toolCall()) }));
    for (const call of calls) {
      const block = { type: "tool_use", id: call.id, name: call.tool, input: call.input };
      emit("assistant", { ...reply, content: [block] }, request);
    }
    for (const call of calls.reverse()) {
      emit("user", {
        content: [{ tool_use_id: call.id, type: "tool_result", content: call.output, is_error: call.failed }],
      });
    }
    done += width;
  }
  closeSync(fd);
  return path;
}
