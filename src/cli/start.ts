// Runs a program's built scripts with the code that V8 compiled for them last time. Node's own loaders would take
// longer than most commands' work, and have such a cache only from version 22.
import "./uncaught.ts";
import { createRequire } from "node:module";
import { sep } from "node:path";
import type { CodeFile } from "../store/cache/code.ts";
import { CompiledCode } from "./compiled-code.ts";
import { EXIT } from "./terminal.ts";

const folder = import.meta.dirname;
const requirePackage = createRequire(import.meta.url);

async function codeFileFor(program: string): Promise<CodeFile | undefined> {
  const command = program === "runproof" ? /^[a-z]+$/.exec(process.argv[2] ?? "")?.[0] : undefined;
  // Without a home folder even the import fails.
  return (await import("../store/cache/code.ts")).codeFileOf(command ?? program);
}

export async function start(program: string): Promise<void> {
  const code = new CompiledCode(await codeFileFor(program).catch(() => undefined));
  // After a usage error little has been compiled, and the command may not even be one.
  process.once("exit", (status) => void (status !== EXIT.usage && code.save()));

  const modules = new Map<string, { exports: object }>();
  function load(name: string): object {
    if (!name.startsWith("./")) return requirePackage(name);
    if (!modules.has(name)) {
      const [module, path] = [{ exports: {} }, folder + sep + name.slice(2)];
      modules.set(name, module);
      code.compile(path)(module.exports, load, module, path, folder);
      // The bundler exports through getters, which would slow every call. No source exports a variable that changes.
      module.exports = { ...module.exports };
    }
    return modules.get(name)!.exports;
  }
  load(`./${program}.cjs`);
}
