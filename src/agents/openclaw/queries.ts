// OpenClaw keeps each record of a session in a row, compressed if it is long.
import type { SessionQueries } from "../database.ts";
import { OPENING } from "./log.ts";

const ROW = "FROM transcript_events WHERE session_id = :session AND seq = CAST(:key AS INTEGER)";

export const queries: SessionQueries = {
  tables: ["session_windows", "transcript_events"],

  // A conversation keeps its key when it is reset, and gets a new session. A sub-agent names its parent by the key.
  sessions: `
    SELECT session_id AS id, NULL AS cwd,
      iif(spawned_by IS NULL, NULL, (
        SELECT session_id FROM session_windows AS other
        WHERE other.session_key = own.spawned_by AND other.created_at <= own.created_at
        ORDER BY other.created_at DESC LIMIT 1
      )) AS parent,
      (SELECT count(*) FROM transcript_events WHERE session_id = own.session_id) AS size,
      coalesce((
        SELECT created_at FROM transcript_events WHERE session_id = own.session_id ORDER BY seq DESC LIMIT 1
      ), created_at) AS written,
      json_object('type', '${OPENING}', 'key', session_key, 'spawnedBy', spawned_by) AS opening
    FROM session_windows AS own`,

  // When OpenClaw replaces the end of a session, it uses the same numbers again.
  keys: `
    SELECT seq || ' ' || created_at AS key, created_at AS at FROM transcript_events
    WHERE session_id = :session AND created_at >= :since ORDER BY seq`,

  // Versions that compress nothing lack the column `event_zstd`, and the outer query's null then stands in for it.
  record: `
    SELECT
      (SELECT event_json ${ROW}) AS json,
      (SELECT event_zstd ${ROW}) AS zstd
    FROM (SELECT NULL AS event_zstd) WHERE EXISTS (SELECT 1 ${ROW})`,

  unread: [
    {
      table: "session_transcript_cold_archives",
      query: "SELECT 1 FROM session_transcript_cold_archives WHERE session_id = :session",
      problem: "is a session that OpenClaw has moved to cold storage, which RunProof cannot read",
    },
  ],
};
