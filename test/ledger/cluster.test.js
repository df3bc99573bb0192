import { setTimeout } from "node:timers/promises";
import canonicalize from "canonicalize";
import { expect, onTestFinished } from "vitest";
import { describeIf } from "../support/needs.js";
import { hasPostgres, sql, startPostgres } from "../support/postgres.js";
import { checkpointOf, covers, entriesOf, sizeOf, team } from "../support/reports.js";
import { thorough } from "../support/thorough.js";

describeIf(hasPostgres, "Debian's postgresql", "three servers on one PostgreSQL", () => {
  thorough("keep every acknowledged entry, once and in one history, through kills and a database crash", async () => {
    const postgres = await startPostgres();
    onTestFinished(postgres.remove);
    const db = await postgres.create();
    // The ledger must be durable even where the database's default is not.
    await sql(db, "ALTER DATABASE ledger0 SET synchronous_commit = off");
    const { serve, report } = team(db);
    const servers = await Promise.all([serve(), serve(), serve()]);
    const [acknowledged, checkpoints, statuses] = [[], new Set(), new Set()];
    let [turn, going, ended] = [0, true, false];
    onTestFinished(() => {
      ended = true;
    });

    async function client(_, name) {
      for (let event_count = 1; going && !ended; event_count++) {
        const head = report("head", `run${name}`, { event_count });
        while (!ended) {
          const server = servers[turn++ % 3];
          const answer = await server.add(head).catch(() => ({ status: "no answer" }));
          statuses.add(answer.status);
          if (answer.status === 200) {
            acknowledged.push(answer);
            if (event_count % 5 === 0) checkpoints.add(await checkpointOf(server).catch(() => ""));
            break;
          }
          await setTimeout(20);
        }
      }
    }
    const eventually = (read) => expect.poll(read, { timeout: 60_000, interval: 10 });
    const progress = () => eventually(() => acknowledged.length).toBeGreaterThan(acknowledged.length + 60);

    const clients = Array.from({ length: 12 }, client);
    for (const victim of servers.keys()) {
      await progress();
      await servers[victim].stop("SIGKILL");
      servers[victim] = await serve();
    }
    await progress();
    await postgres.crash();
    await eventually(async () => (await fetch(`${servers[0].url}/health`)).status).toBe(503);
    await postgres.start();
    await progress();
    going = false;
    await Promise.all(clients);

    expect(statuses).toEqual(new Set([200, 503, "no answer"]));
    const entries = await entriesOf(servers[0]);
    const inOrder = acknowledged.toSorted((a, b) => a.index - b.index);
    expect(inOrder.map(({ index }) => index)).toEqual([...entries.keys()]);
    expect(inOrder.map(({ entry }) => canonicalize(entry))).toEqual(entries);
    const times = inOrder.map(({ entry }) => entry.received_at);
    expect(times).toEqual(times.toSorted());

    const last = await Promise.all(servers.map(checkpointOf));
    expect(last.map(sizeOf)).toEqual(servers.map(() => entries.length));
    const signed = [...checkpoints, ...last].filter((text) => text.includes("\n\n— "));
    expect(signed.length).toBeGreaterThan(10);
    expect(signed.filter((checkpoint) => !covers(checkpoint, entries))).toEqual([]);
  });
});
