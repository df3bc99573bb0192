import { reads, replaces, runs, searches, writes } from "../action.ts";
import type { Agent } from "../agent.ts";
import { after } from "../incidental-patterns.ts";
import { hasArgument, valuesOf } from "../launcher.ts";
import { sessionFile, stream } from "./log.ts";

export const pi: Agent = {
  name: "pi",
  formats: [sessionFile, stream],
  tools: {
    bash: (input) => runs(input.get("command")),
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
  },
  incidentals: [after("bash", "Full output: ")],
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
    program: /(^|\/)pi$|\/pi-coding-agent(@|\/dist\/cli\.js$|$)/,
    sessionOptions: ["--session"],
    logVariables(args, { env, roots, readJson }) {
      const settings = [".pi", `${roots[0]}/..`].map((folder) => readJson(`${folder}/settings.json`).sessionDir);
      const choices = [...valuesOf(args, ["--session-dir"]), env.PI_CODING_AGENT_SESSION_DIR, ...settings];
      return { PI_CODING_AGENT_SESSION_DIR: choices.filter((choice) => typeof choice === "string").find(Boolean) };
    },
    // The log gets the folder and the kind of name that pi would give it, so that `--continue` finds it.
    newSession(args, { roots: [usual, chosen], cwd, randomUuid }) {
      if (hasArgument(args, /^(-[cr]|--(continue|resume|session|fork|no-session))$/)) return [];
      const project = cwd().replace(/[/\\:]/g, "-");
      const folder = chosen ?? `${usual}/-${project}--`;
      return ["--session", `${folder}/${new Date().toISOString().replace(/[:.]/g, "-")}_${randomUuid()}.jsonl`];
    },
  },
};
