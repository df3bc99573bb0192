import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { expect, test } from "vitest";
import { describeMinio } from "../support/minio.js";
import { company } from "./support.js";

describeMinio("a bucket", (minio) => {
  test("is audited, keeps an explanation under Object Lock, and is bundled", async () => {
    const { ann, bob, eve, ledger, seal, json } = await company();
    const store = `${await minio.bucket({ locked: true })}/team`;
    const ask = (...args) => json(ann, [...args, "--ledger", ledger.url, "--in", store], minio.env);
    const [kept, lost] = [await seal(ann), await seal(bob)];
    expect(await ask("audit")).toMatchObject({ status: 3, codes: ["MISSING", "MISSING"] });

    await minio.put(`${store}/ann/${basename(kept.path)}`, readFileSync(kept.path));
    const explained = await ask("explain", lost.runId, "--reason", "It never reached the bucket");
    expect(await minio.paths(`${store}/explanation-`)).toEqual([explained[0].path]);
    expect(await ask("bundle", "--out", "march")).toMatchObject({ status: 0 });
    expect(await json(eve, ["verify", "march"])).toMatchObject({
      status: 0,
      runs: [{ proof: expect.any(String) }, { explanation: { reason: "It never reached the bucket" } }],
    });
  });
});
