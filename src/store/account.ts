// Whose rights the agent has. Git and the checks get the same, since the agent controls what they run.
import { spawnSync } from "node:child_process";
import { UsageError } from "../lib/errors.ts";
import { SECRET_VARIABLES } from "./keys.ts";

/** These name the places of whoever started the recorder. */
const PERSONAL = /^(XDG_\w+_(HOME|DIR)|SUDO_\w+|SSH_AUTH_SOCK|MAIL|RUNPROOF_HOME)$/;

/** As `spawn` takes it, which drops the supplementary groups when it is given a user. */
export interface Account {
  env: NodeJS.ProcessEnv;
  uid?: number;
  gid?: number;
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
