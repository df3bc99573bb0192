import { join } from "node:path";
import Database from "libsql";
import { expect, test } from "vitest";
import { archiveSession } from "../../src/capture/archive/archive.ts";
import { scratch } from "../support/cli.js";
import { ownHome } from "../support/proofs.js";
import { stepsOf, stretchesIn } from "../support/sessions.js";

/** A session that is rows of a table. Its cursor is a row's id, which nothing else knows. */
function tableSource(database) {
  const lastRow = () => database.prepare("select max(id) as id from records").get().id;
  return {
    name: "the table",
    key: "the table",
    stat: () => ({ size: lastRow(), writtenAt: Date.now() }),
    lastChange: () => ({ stamp: `${lastRow()}`, at: Date.now() }),
    hasNews: (cursor) => cursor?.row !== lastRow(),
    reaches: (cursor, other) => cursor?.row >= other.row,
    open(events, { cursor = { row: 0 } }) {
      const main = events.open();
      let { row } = cursor;
      return {
        main,
        async read() {
          const rows = database.prepare("select id, json from records where id > ? order by id").all(row);
          for (const { json } of rows) main.reader.push(Buffer.from(`${json}\n`));
          row = rows.at(-1)?.id ?? row;
          return rows.length > 0;
        },
        end() {
          const source = main.reader.end();
          return { source, sources: [source], cursor: { row } };
        },
      };
    },
  };
}

test("a session in a database is archived in stretches, by a cursor of its own", async () => {
  const { RUNPROOF_HOME } = ownHome();
  const database = new Database(join(scratch(), "agent.db"));
  database.exec("create table records (id integer primary key, json text)");
  const addCall = (call_id) => {
    for (const type of ["tool_called", "tool_result"]) {
      database.prepare("insert into records (json) values (?)").run(JSON.stringify({ type, call_id, tool: "t" }));
    }
  };
  const source = tableSource(database);

  addCall("a");
  const first = await archiveSession(source, {});
  expect(await archiveSession(source, {})).toBeUndefined();
  addCall("b");
  const second = await archiveSession(source, {});

  expect(second.document.context.continues).toBe(first.proofHash);
  expect((await stretchesIn(join(RUNPROOF_HOME, "proofs"))).map(stepsOf)).toEqual([
    ["a", "a ok"],
    ["b", "b ok"],
  ]);
});
