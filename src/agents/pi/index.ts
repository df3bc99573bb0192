import { fileless, reads, replaces, runs, searches, writes } from "../action.ts";
import type { Agent } from "../agent.ts";
import { after } from "../incidental-patterns.ts";
import { hasArgument, valuesOf } from "../launcher.ts";
import { sessionFile, stream } from "./log.ts";

export const pi: Agent = {
  name: "pi",
  refusal: /^Tool execution was blocked/,
  formats: [sessionFile, stream],
  tools: {
    bash: (input) => runs(input.get("command")),
    powershell: (input) => runs(input.get("command")),
    // A script can do nothing but call tools, and its result lists them all, so none is still to come after it.
    codemode: (input) => {
      const source = input.get("code").or(input).string();
      return source === undefined ? undefined : { kind: "script", source, commands: 0, opaque: false };
    },
    write: (input) => writes(input.get("path"), input.get("content")),
    // Earlier versions take one edit, in the input itself.
    edit: (input) => {
      const edits = [...input.get("edits").unwrap().items(), ...(input.has("newText") ? [input] : [])];
      return replaces(input.get("path"), edits, "oldText", "newText");
    },
    read: (input) => reads(input.get("path")),
    ls: searches,
    find: searches,
    grep: searches,
    ...fileless("tool_search", "list_mcp_resources", "list_mcp_resource_templates"),
  },
  incidentals: [after("bash powershell", "Full output: ")],
  folders: {
    format: sessionFile,
    roots: (home, env) =>
      [`${env.PI_CODING_AGENT_DIR || "~/.pi/agent"}/sessions`, env.PI_CODING_AGENT_SESSION_DIR].flatMap((root) =>
        root ? root.replace(/^~(?=\/|$)/, () => home) : [],
      ),
    logs: /\.jsonl$/,
  },
  launcher: {
    command: "pi",
    program: /(^|\/)pi$|\/pi-coding-agent(@|\/dist\/(bundle\/)?cli\.js$|$)/,
    sessionOptions: ["--session", "--session-id"],
    oneSession: /^(-p|--print)$/,
    logOff: /^--no-session$/,
    logVariables(args, { env, roots, readJson }) {
      const settings = [".pi", `${roots[0]}/..`].map((folder) => readJson(`${folder}/settings.json`).sessionDir);
      const choices = [...valuesOf(args, ["--session-dir"]), env.PI_CODING_AGENT_SESSION_DIR, ...settings];
      return { PI_CODING_AGENT_SESSION_DIR: choices.filter((choice) => typeof choice === "string").find(Boolean) };
    },
    // The log gets the folder and the kind of name that pi would give it, so that `--continue` finds it.
    newSession(args, { roots: [usual, chosen], cwd, randomUuid }) {
      if (hasArgument(args, /^(-[cr]|--(continue|resume|session|session-id|fork|no-session))$/)) return [];
      // pi takes these for a prompt unless they come first.
      if (/^(auth|config|install|list|mcp|remove|uninstall|update)$/.test(args[0] ?? "")) return [];
      const project = cwd().replace(/[/\\:]/g, "-");
      const folder = chosen ?? `${usual}/-${project}--`;
      return ["--session", `${folder}/${new Date().toISOString().replace(/[:.]/g, "-")}_${randomUuid()}.jsonl`];
    },
  },
};
