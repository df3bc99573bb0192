// A push as the hook or a person asks for it. It is plain data, and is all that a recorder takes from inside its shield.
import { isAbsolute } from "node:path";
import { ifThere } from "../capture/process/processes.ts";
import { UsageError } from "../lib/errors.ts";
import { isObjectId } from "../review/gate/code.ts";
import type { PushedBranch, Pushing } from "./hook/pushing.ts";
import type { PushTarget } from "./remote.ts";

export interface PushOrder {
  /** Where git finds the clone. */
  folder: string;
  to: PushTarget;
  /** Their names are only printed. */
  branches: PushedBranch[];
  tagged: string[];
  /** The ids of the commits to state, in place of those that the default branch lacks. */
  commits?: string[];
  dryRun: boolean;
  json: boolean;
  hook?: Pick<Pushing, "pid" | "movesStatements" | "sweepsStatements">;
  /** When its command began, in Unix milliseconds, and how long that may take. Set where no one can be asked anything. */
  limit?: { startedAt: number; seconds: number };
}

type Test = (value: unknown) => boolean;

const isFlag: Test = (value) => typeof value === "boolean";
const isPositive: Test = (value) => Number.isFinite(value) && (value as number) > 0;
const isText: Test = (value) => typeof value === "string" && /^[^\0\n]{1,4096}$/.test(value);
const isId: Test = (value) => typeof value === "string" && isObjectId(value);

const optional =
  (test: Test): Test =>
  (value) =>
    value === undefined || test(value);

const listOf =
  (test: Test): Test =>
  (value) =>
    Array.isArray(value) && value.every(test);

const exactly =
  (members: Record<string, Test>): Test =>
  (value) =>
    typeof value === "object" &&
    value !== null &&
    Object.keys(value).every((name) => Object.hasOwn(members, name)) &&
    Object.entries(members).every(([name, test]) => test((value as Record<string, unknown>)[name]));

const isOrder = exactly({
  folder: (value) => isText(value) && isAbsolute(value as string),
  to: exactly({ name: isText, address: isText }),
  branches: listOf(exactly({ name: isText, tip: isId })),
  tagged: listOf(isId),
  commits: optional(listOf(isId)),
  dryRun: isFlag,
  json: isFlag,
  hook: optional(exactly({ pid: optional(Number.isSafeInteger), movesStatements: isFlag, sweepsStatements: isFlag })),
  limit: exactly({ startedAt: isPositive, seconds: isPositive }),
});

export function parseOrder(text: string): PushOrder {
  const order = ifThere(() => JSON.parse(text));
  if (!isOrder(order)) throw new UsageError("the recorder takes only a clone, a remote and the ids of commits");
  return order;
}
