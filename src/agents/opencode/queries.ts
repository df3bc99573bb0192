// OpenCode updates its rows in place, so these queries list a call's part when it starts and again when it has ended,
// and a message once it is complete. Each record is a message with one part or none, as `opencode export` shapes it.
import type { SessionQueries } from "../database.ts";

const member = (row: string, path: string): string =>
  `iif(json_valid(${row}.data), json_extract(${row}.data, '$.${path}'), NULL)`;

const STATUS = member("part", "state.status");
/** Kilo shows a spinner as a text while a snapshot is slow, and then deletes it. That is no cut in the log. */
const IS_SPINNER = `(${member("part", "type")} IS 'text' AND ${member("part", 'metadata."kilocode.lifecycle"')} IS 'transient')`;

/** A user's message also holds whole files, before and after the turn. */
const INFO = `json_set(json_remove(message.data, '$.summary.diffs', '$.system'), '$.id', message.id, '$.sessionID', :session)`;
const PART = `json_set(part.data, '$.id', part.id)`;
const STARTED = `json_set(json_remove(${PART}, '$.state.output'), '$.state.status', 'running')`;

/** Damaged JSON is passed on as it is, and so is kept as unreadable. */
const record = (info: string, parts: string): string => `'{"info":' || ${info} || ',"parts":[' || ${parts} || ']}'`;
const INFO_OR_DAMAGE = `iif(json_valid(message.data), ${INFO}, coalesce(message.data, 'null'))`;

export const queries: SessionQueries = {
  tables: ["session", "message", "part"],
  spawningTools: ["task"],

  // Only the latest parts change, and to look at all of them would mean reading the whole file.
  sessions: `
    SELECT id, parent_id AS parent, directory AS cwd,
      (SELECT count(*) FROM part WHERE session_id = session.id) AS size,
      max(time_updated, coalesce((SELECT max(time_updated) FROM (
        SELECT time_updated FROM part WHERE session_id = session.id ORDER BY rowid DESC LIMIT 16
      )), 0)) AS written,
      json_object('info', json_object(
        'id', id, 'parentID', parent_id, 'directory', directory, 'projectID', project_id,
        'time', json_object('created', time_created)
      ), 'messages', json_array()) AS opening
    FROM session`,

  // A key's letter stands for a part, the child session that a task has got, the end of a call, or a message.
  // A call that is pending has not been made yet, and a text is empty until it is whole.
  keys: `
    WITH parts AS MATERIALIZED (
      SELECT id, time_created, ${STATUS} AS status, ${member("part", "state.time.end")} AS ended,
        iif(${member("part", "tool")} = 'task', coalesce(${member("part", "state.metadata.sessionId")}, ''), NULL) AS child
      FROM part WHERE session_id = :session AND time_updated >= :since AND ${member("part", "text")} IS NOT ''
        AND NOT ${IS_SPINNER}
    )
    SELECT key, at FROM (
      SELECT 'p' || id AS key, time_created AS at, 0 AS stage, id FROM parts WHERE status IS NOT 'pending'
      UNION ALL
      SELECT 'c' || id, time_created, 1, id FROM parts
      WHERE child <> '' OR (child = '' AND status NOT IN ('pending', 'running'))
      UNION ALL
      SELECT 'e' || id, max(time_created, coalesce(ended + 0, 0)), 2, id FROM parts
      WHERE status NOT IN ('pending', 'running')
      UNION ALL
      SELECT 'm' || id, max(time_created, ${member("message", "time.completed")} + 0, coalesce((
        SELECT max(time_created) FROM part WHERE message_id = message.id
      ), 0)), 3, id FROM message
      WHERE session_id = :session AND time_updated >= :since AND ${member("message", "time.completed")} IS NOT NULL
    ) ORDER BY at, stage = 3, id, stage`,

  record: `
    SELECT NULL AS zstd, ${record(
      INFO_OR_DAMAGE,
      `CASE WHEN NOT json_valid(part.data) THEN part.data
        WHEN :key NOT GLOB 'e*' AND ${STATUS} IS NOT NULL THEN ${STARTED} ELSE ${PART} END`,
    )} AS json
    FROM part LEFT JOIN message ON message.id = part.message_id WHERE :key NOT GLOB 'm*' AND part.id = substr(:key, 2)
    UNION ALL
    SELECT NULL, ${record(INFO, "''")} FROM message WHERE :key GLOB 'm*' AND id = substr(:key, 2)`,

  unread: [
    {
      table: "session_v2",
      problem: "is a database of OpenCode 2 (it has the table session_v2), which RunProof cannot read",
    },
    {
      table: "session_message",
      // Some versions write each turn to both tables, within moments.
      query: `
        SELECT 1 FROM session_message WHERE session_id = :session AND type IN ('user', 'assistant', 'shell')
          AND time_created > 60000 + (SELECT coalesce(max(time_updated), 0) FROM message WHERE session_id = :session)
        LIMIT 1`,
      problem: "is a session of OpenCode 2 (it is in the table session_message), which RunProof cannot read",
    },
  ],
};
