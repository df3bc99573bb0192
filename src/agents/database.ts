// How an agent's SQLite database is read. It is plain data: `src/capture/sessions` runs the queries.

/**
 * The queries present each session as a log of the agent's format, whose records never change once they are listed.
 * Nothing else in the file is read, for it may hold the user's logins too. Times are Unix milliseconds.
 */
export interface SessionQueries {
  /** The tables that the queries read. A file that lacks one is not this agent's. */
  tables: string[];
  /** The tools that start a sub-agent and wait for it. */
  spawningTools?: string[];
  /**
   * Gives each session's `id`, `parent` and `cwd`; its `size` and when it was `written`, one of which must change with
   * each new record; and the JSON of the record with which its log opens, as `opening`.
   */
  sessions: string;
  /**
   * Gives the records of `:session` in order: for each, a `key` that no other has, and the time `at` which it came to be.
   * It may leave out those that are older than `:since`.
   */
  keys: string;
  /** Gives the record of `:session` that has `:key`, as `json`, or else compressed as `zstd`. */
  record: string;
  /** Signs that a session is kept in a way that cannot be read: the table is there, and the query, if any, gives a row. */
  unread: { table: string; query?: string; problem: string }[];
}
