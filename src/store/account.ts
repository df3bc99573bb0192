// Whose rights the agent has. Git and the checks get the same, since the agent controls what they run.
import { type SpawnOptions, spawnSync } from "node:child_process";
import { resolve } from "node:path";
import { UsageError } from "../lib/errors.ts";
import { SECRET_VARIABLES } from "./keys.ts";

/** These name the places of whoever started the recorder. */
const PERSONAL = /^(XDG_\w+_(HOME|DIR)|SUDO_\w+|SSH_AUTH_SOCK|MAIL|RUNPROOF_HOME)$/;

export interface Account {
  env: NodeJS.ProcessEnv;
  /** `spawn` drops the supplementary groups when it is given a user. */
  uid?: number;
  gid?: number;
  shield?: ShieldDoor;
}

export interface ShieldDoor {
  /** The words that start a command inside, in this folder and as the same process. They run outside. */
  enter(cwd: string): string[];
  holds(pid: number): boolean;
}

/** The arguments for `spawn`, and its kin, that start a command with this account's rights. */
export function launch<const Options extends SpawnOptions & { cwd?: string }>(
  { shield, ...account }: Account,
  command: readonly string[],
  options: Options,
): [string, string[], Options] {
  const [program = "", ...args] = [...(shield?.enter(resolve(options.cwd ?? "")) ?? []), ...command];
  return [program, args, { ...account, ...options }];
}

const environmentWithout = (unwanted?: RegExp): NodeJS.ProcessEnv =>
  Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !SECRET_VARIABLES.includes(name) && !unwanted?.test(name)),
  );

export const ownAccount = (): Account => ({ env: environmentWithout() });

/** `user` is a name or a number. */
export function accountOf(user: string): Account {
  if (process.geteuid?.() !== 0) throw new UsageError("only root can run an agent as another user");
  const [program, ...args] = process.platform === "darwin" ? ["id", "-P"] : ["getent", "passwd"];
  const fields = (spawnSync(program!, [...args, "--", user], { encoding: "utf8" }).stdout ?? "").trim().split(":");
  const [name, , uid, gid] = fields;
  if (gid === undefined) throw new UsageError(`there is no user "${user}" on this machine`);
  const env = { ...environmentWithout(PERSONAL), HOME: fields.at(-2), USER: name, LOGNAME: name };
  return { env, uid: Number(uid), gid: Number(gid) };
}

/** An account with root's id, under any name, could read the recorder's key. */
export const isIsolated = ({ uid }: Account): boolean => uid !== undefined && uid !== 0;

/** Lowers this whole process to the account's rights, and returns the way back. */
function assume({ uid, gid }: Account): () => void {
  if (uid === undefined || gid === undefined || process.geteuid!() === uid) return () => {};
  const [ownGid, ownGroups] = [process.getegid!(), process.getgroups!()];
  process.setgroups!([]);
  process.setegid!(gid);
  process.seteuid!(uid);
  return () => {
    process.seteuid!(0);
    process.setegid!(ownGid);
    process.setgroups!(ownGroups);
  };
}

/** Touches the agent's files with the agent's rights, so that no link that it plants leads beyond them. */
export function withRightsOf<T>(account: Account, work: () => T): T {
  const restore = assume(account);
  try {
    return work();
  } finally {
    restore();
  }
}

export async function withRightsOfAsync<T>(account: Account, work: () => Promise<T>): Promise<T> {
  const restore = assume(account);
  return work().finally(restore);
}
