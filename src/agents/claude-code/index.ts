import type { Meaning } from "../action.ts";
import { changes, delegates, fileless, polls, reads, replaces, runs, searches, writes } from "../action.ts";
import type { Agent } from "../agent.ts";
import { after, INPUT, member, within } from "../incidental-patterns.ts";
import { hasArgument } from "../launcher.ts";
import { stream, transcript } from "./log.ts";

const shell: Meaning = (input) =>
  runs(input.get("command"), { background: input.get("run_in_background").is(true), keepsFolder: true });
const subAgent: Meaning = (input) => delegates(input.get("prompt").or(input.get("description")));
const SESSION_ABOVE = /^(.*)\/subagents\/(workflows\/[^/]+\/)?agent-[^/]+$/;
const CHOOSES_SESSION = /^(-[a-z]*[cr][a-z]*$|--(continue|resume|session-id|from-pr|teleport|cloud|bg|background)\b)/;
const REFUSALS = [
  "The user doesn't want to (proceed with this tool use|take this action)",
  "Permission (to use|for this) .*?(has been|was) denied",
  "Claude requested permissions to ",
  "This (Bash )?command (contains multiple operations\\. The following parts? )?requires? approval",
  "PreToolUse:\\S+ hook error: ",
  "<tool_use_error>(Blocked: |Sibling tool call errored|Cancelled: parallel tool call )",
  "(<tool_use_error>)?File is in a directory that is denied by your permission settings",
];

export const claudeCode: Agent = {
  name: "Claude Code",
  refusal: new RegExp(`^(${REFUSALS.join("|")})`, "s"),
  cutOff: /^\[Tool call interrupted: .*outcome is unknown/,
  formats: [stream, transcript],
  // What `--output-format json` prints without `--verbose` has none of the calls.
  unread: (record) => record.get("type").is("result") && record.has("modelUsage") && record.has("total_cost_usd"),
  tools: {
    Bash: shell,
    PowerShell: shell,
    Monitor: (input) =>
      runs(input.get("command"), { background: true }) ?? (input.has("ws") ? { kind: "fileless" } : undefined),
    BashOutput: (input) => polls(input.get("bash_id")),
    TaskOutput: (input) => polls(input.get("task_id")),
    Write: (input) => writes(input.get("file_path"), input.get("content")),
    Edit: (input) => replaces(input.get("file_path"), [input], "old_string", "new_string"),
    MultiEdit: (input) => replaces(input.get("file_path"), input.get("edits").items(), "old_string", "new_string"),
    NotebookEdit: (input) => changes(input.get("notebook_path"), { change: "edit", content: input.get("new_source") }),
    Read: (input) => reads(input.get("file_path")),
    NotebookRead: (input) => reads(input.get("notebook_path")),
    LS: searches,
    Glob: searches,
    Grep: searches,
    Task: subAgent,
    Agent: subAgent,
    // Its script can do nothing but start sub-agents.
    Workflow: (input) => delegates(input.get("script").or(input.get("scriptPath")).or(input.get("name"))),
    LSP: (input) => searches(input, input.get("filePath")),
    // Reading an artifact may save it as a file.
    Artifact: (input) => (input.get("action").startsWith("read") ? undefined : { kind: "fileless" }),
    // These have no meaning, since what they run or write is not in their input: Skill and SlashCommand (a skill's text
    // can run commands), REPL, EnterWorktree, ExitWorktree, Projects and DesignSync.
    ...fileless("TodoWrite", "TodoRead", "TaskCreate", "TaskGet", "TaskUpdate", "TaskList"),
    ...fileless("EnterPlanMode", "ExitPlanMode", "AskUserQuestion", "SendMessage", "KillShell", "TaskStop"),
    ...fileless("WebFetch", "WebSearch", "ToolSearch", "StructuredOutput", "KillBash", "exit_plan_mode", "advisor"),
    ...fileless("TeamCreate", "TeamDelete", "ListAgents", "SendUserMessage", "SendUserFile", "SubagentHandback"),
    ...fileless("CronCreate", "CronDelete", "CronList", "ScheduleWakeup", "Sleep", "PushNotification"),
    ...fileless("ListMcpResourcesTool", "ReadMcpResourceTool", "ReadMcpResourceDirTool", "RefreshMcpTools"),
    ...fileless("ReadNotifications", "ReportFindings", "ProposeSkills", "ProposeGoal", "MCPSearch"),
    ...fileless("ShowOnboardingRolePicker", "OfferChromeSetup", "RemoteTrigger"),
  },
  incidentals: [
    after("Agent Task", "agentId: ", "SendMessage with to: '", "output_file: "),
    within(/<usage>[^<]*/, "Agent Task", "duration_ms: ", "_tokens: "),
    after(
      "Bash PowerShell Monitor",
      "in background with ID: ",
      "Output is being written to: ",
      "Full output saved to: ",
    ),
    within(INPUT, "BashOutput TaskOutput", member("bash_id|task_id")),
    after("TaskStop", member("bash_id|task_id")),
    after("BashOutput TaskOutput TaskStop", "<task_id>", "<timestamp>"),
  ],
  folders: {
    format: transcript,
    roots: (home, env) => [`${env.CLAUDE_CONFIG_DIR || `${home}/.claude`}/projects`],
    logs: /\/projects\/[^/]+\/[^/]+\.jsonl$|\/agent-[^/]+\.jsonl$/,
    // A sub-agent uses its parent's folder.
    sideFiles: ({ folder, stem }) => [
      `${SESSION_ABOVE.exec(`${folder}/${stem}`)?.[1] ?? `${folder}/${stem}`}/tool-results`,
    ],
    subAgents: {
      logs: /\/agent-[^/]+\.jsonl$/,
      tools: ["Agent", "Task"],
      own: ({ folder, stem }) => [`${folder}/${stem}/subagents`],
      shared: ({ folder }) => [folder],
      link: { suffix: ".meta.json", member: "toolUseId" },
    },
  },
  launcher: {
    command: "claude",
    program: /(^|\/)claude(\.exe)?$|@anthropic-ai\/claude-code(@|\/cli\.js$|$)/,
    sessionOptions: ["--session-id"],
    logOff: /^--no-session-persistence$/,
    newSession: (args, system) => (hasArgument(args, CHOOSES_SESSION) ? [] : ["--session-id", system.randomUuid()]),
    // Each process notes its session in a file. A note from before the run was left by a killed process with this pid.
    writtenBy({ pid }, system, since) {
      const { sessionId, startedAt } = system.readJson(`${system.roots[0]}/../sessions/${pid}.json`);
      return typeof sessionId === "string" && Number(startedAt) >= since ? [sessionId] : [];
    },
  },
};
