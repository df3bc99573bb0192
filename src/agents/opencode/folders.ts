import type { LogFolders } from "../agent.ts";
import type { LogFormat } from "../format.ts";
import { queries } from "./queries.ts";

/** Kilo has the same, under its own name. A build of another channel puts the channel in its database's name. */
export function foldersOf(format: LogFormat): LogFolders {
  const name = format.runtime;
  return {
    format,
    roots(home, env) {
      const chosen = /^(\/.*)\/[^/]+$/.exec(env[`${name.toUpperCase()}_DB`] ?? "")?.[1];
      return [`${env.XDG_DATA_HOME || `${home}/.local/share`}/${name}`, ...(chosen ? [chosen] : [])];
    },
    depth: 0,
    logs: new RegExp(`/${name}[^/]*\\.db$`),
    store: "database",
    queries,
    sideFiles: ({ folder }) => [`${folder}/tool-output`],
  };
}
