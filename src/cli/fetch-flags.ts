import { type Command, Option } from "commander";

export const addFetchFlags = (command: Command): Command =>
  command
    .option("--fetch", "fetch the remotes' statements now, asking for a password if need be")
    .addOption(new Option("--offline", "fetch no statements").conflicts("fetch"));
