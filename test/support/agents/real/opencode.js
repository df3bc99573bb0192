import { turn } from "../scenarios.js";
import { API_KEY, finish } from "../spelling.js";

/** Kilo is a fork of OpenCode, which differs here only in its names. */
function openCode(bin, pinned) {
  const off = ["MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"];
  return {
    package: pinned,
    bin,
    logs: `.local/share/${bin}`,
    files: (url) => ({
      // In place of its catalogue of every provider's models, which takes long to check at each start.
      ".config/models.json": "{}",
      [`.config/${bin}/${bin}.json`]: JSON.stringify({
        model: "mock/mock-model",
        permission: "allow",
        enabled_providers: ["mock"],
        provider: {
          mock: {
            npm: "@ai-sdk/openai-compatible",
            options: { baseURL: `${url}/v1`, apiKey: API_KEY },
            models: { "mock-model": {} },
          },
        },
      }),
    }),
    env: (_, home) => ({
      ...Object.fromEntries(off.map((name) => [`${bin.toUpperCase()}_DISABLE_${name}`, "1"])),
      [`${bin.toUpperCase()}_MODELS_PATH`]: `${home}/.config/models.json`,
    }),
    args: (run) => [
      "run",
      ...(run.json ? ["--format", "json"] : []),
      ...(run.resume ? ["--continue"] : []),
      run.prompt,
    ],
    tools: (project) => ({
      read: (file) => ({ name: "read", args: { filePath: `${project}/${file}` } }),
      edit: (file, oldString, newString) => ({
        name: "edit",
        args: { filePath: `${project}/${file}`, oldString, newString },
      }),
      shell: (command) => ({ name: "bash", args: { command, description: "Runs a command" } }),
      delegate: (prompt) => [
        turn({ name: "task", args: { description: "Side job", prompt, subagent_type: "general" } }),
      ],
      finish,
    }),
  };
}

export default {
  opencode: openCode("opencode", ["opencode-ai", "1.19.5"]),
  kilo: openCode("kilo", ["@kilocode/cli", "7.7.7"]),
};
