// The kinds of file, other than a log that grows, in which agents keep their sessions.
import type { StoreKind } from "../../agents/agent.ts";
import { databases } from "./database.ts";
import { documents } from "./documents.ts";
import type { LocalAgent } from "./places.ts";
import type { SessionStore, StoredSession } from "./source.ts";

const STORES: Record<StoreKind, SessionStore> = { database: databases, document: documents };

/** Undefined for an agent that appends to log files. */
export const storeFor = ({ folders }: LocalAgent): SessionStore | undefined => folders.store && STORES[folders.store];

export const sessionsIn = (files: string[], agent: LocalAgent): StoredSession[] =>
  files.flatMap((file) => storeFor(agent)?.sessionsIn(file, agent) ?? []);

/** The session that a user means by a file of one of these kinds. Undefined if the file is of none. */
export const storedSession: SessionStore["named"] = (...file) =>
  Object.values(STORES).reduce<ReturnType<SessionStore["named"]>>(
    (found, store) => found ?? store.named(...file),
    undefined,
  );
