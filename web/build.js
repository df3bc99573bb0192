// Builds dist/verifier.html: one file, whose policy lets it run its own script and style and reach nothing.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "rolldown";

const path = (...parts) => join(import.meta.dirname, ...parts);
const read = (...parts) => readFileSync(path(...parts), "utf8");
const hashOf = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

/** In order: a later sheet overrides an earlier one. */
const SHEETS = "base frame welcome verdict run chart steps change share first-screen phone print contrast".split(" ");

const modules = [];

/** The page asks an agent only what its tools mean. Without the other members, its log readers are left out too. */
const withoutLogReaders = {
  name: "without-log-readers",
  transform(code, id) {
    if (!/src[/\\]agents[/\\][^/\\]+[/\\]index\.ts$/.test(id)) return undefined;
    const members = this.parse(code, { lang: "ts" })
      .body.flatMap((statement) => statement.declaration?.declarations ?? [])
      .flatMap(({ init }) => init.properties ?? []);
    const unused = members.filter(({ key }) =>
      ["formats", "unread", "incidentals", "folders", "launcher"].includes(key?.name),
    );
    return unused.reduceRight((text, { start, end }) => `${text.slice(0, start)}...{}${text.slice(end)}`, code);
  },
};

async function bundle(entry, constants = {}) {
  const define = Object.fromEntries(Object.entries(constants).map(([name, text]) => [name, JSON.stringify(text)]));
  const { output } = await build({
    input: path(entry),
    platform: "browser",
    tsconfig: path("tsconfig.json"),
    transform: { define },
    plugins: [withoutLogReaders],
    // No module is imported for its effects, so one whose exports are unused can go, with the tables that it builds.
    treeshake: { moduleSideEffects: false },
    output: { minify: true, comments: false, codeSplitting: false },
    write: false,
  });
  modules.push(...output[0].moduleIds);
  return output[0].code;
}

/** The licences of the packages that these modules are part of. */
export function licencesOf(moduleIds) {
  const folders = moduleIds.flatMap((id) => /.*node_modules[/\\](@[^/\\]+[/\\])?[^/\\]+/.exec(id)?.[0] ?? []);
  return [...new Set(folders)].sort().map(licenceOf).join("\n");
}

function licenceOf(folder) {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  const { name, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  if (!file) return `${name}\n\nLicence: ${license}\n`;
  return `${name}\n\n${readFileSync(join(folder, file), "utf8").replaceAll("--", "-")}`;
}

export async function buildPage() {
  // A page opened from disk may start only a classic worker, in which `await` needs a function around it.
  const WORKER = `"use strict";(async()=>{${await bundle("worker/main.ts")}\n})()`;
  const constants = { WORKER, SAMPLE: read("sample/sample.runproof.json"), SAMPLE_KEY: read("sample/key.txt").trim() };
  const script = (await bundle("main.tsx", constants)).replace(/<(?=\/?script|!--)/gi, "\\x3c");
  const style = SHEETS.map((name) =>
    read("style", `${name}.css`)
      .replace(/([{};])\n\s*/g, "$1")
      .replace(/\n\s*/g, " "),
  ).join("");
  const policy = [
    "default-src 'none'",
    `script-src ${hashOf(script)} 'wasm-unsafe-eval'`,
    `style-src ${hashOf(style)}`,
    "worker-src blob:",
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
  ].join("; ");
  const licences = licencesOf(modules);
  const parts = {
    policy: `<meta http-equiv="Content-Security-Policy" content="${policy}">`,
    style: `<style>${style}</style>`,
    script: `<script type="module">${script}</script>`,
    licences: `<!-- This page includes:\n\n${licences}-->`,
  };
  writeFileSync(
    path("../dist/verifier.html"),
    read("page.html").replace(/<!-- (\w+) -->/g, (_, name) => parts[name]),
  );
}
