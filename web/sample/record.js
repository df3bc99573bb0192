// Records the page's sample again, under a key that is then thrown away: `node web/sample/record.js`.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const FILES = {
  ".gitignore": ".env\n",
  ".env": "CURRENCY=EUR\nPAYMENTS_API_KEY=k3Vq8ZtR1mXw5LpB7nYd2HsF\n",
  "package.json": '{ "type": "module" }\n',
  "cart.js": `const sum = (items) => items.reduce((all, item) => all + item.price, 0);

export function total(items, { shipping, coupon }) {
  const goods = sum(items);
  return (goods + shipping) * (1 - coupon / 100);
}
`,
  "checkout.js": `import { total } from "./cart.js";

export const charge = (order) => total(order.items, order);
`,
  "cart.test.js": `import { total } from "./cart.js";

const got = total([{ price: 40 }], { shipping: 10, coupon: 50 });
console.log(got === 30 ? "ok: a coupon leaves the shipping alone" : \`FAIL: expected 30, got \${got}\`);
process.exitCode = got === 30 ? 0 : 1;
`,
};

const here = (name) => join(import.meta.dirname, name);
const folder = mkdtempSync(join(tmpdir(), "sample-"));
const [cwd, log, out] = ["shop", "session.jsonl", "proof.json"].map((name) => join(folder, name));
const run = (program, ...args) => execFileSync(program, args, { cwd, env: { PATH: process.env.PATH, HOME: folder } });
const runproof = (...args) => run(process.execPath, here("../../dist/runproof.js"), ...args);

mkdirSync(cwd);
for (const [name, text] of Object.entries(FILES)) writeFileSync(join(cwd, name), text);
copyFileSync(here("agent.js"), join(folder, "agent.mjs"));
run("git", "init", "-q");
run("git", "add", ".");
run("git", "-c", "user.name=sample", "-c", "user.email=sample@example.com", "commit", "-qm", "Start");
const options = ["--out", out, "--session", log, "--agent-id", "sample-agent", "--check", "node cart.test.js"];
runproof("run", ...options, "--", "node", "../agent.mjs", log);
copyFileSync(out, here("sample.runproof.json"));
writeFileSync(here("key.txt"), runproof("key"));
rmSync(folder, { recursive: true });
