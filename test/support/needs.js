import { existsSync } from "node:fs";
import { describe, test } from "vitest";

/** Stands for a test that cannot run. It skips with the reason; under `.ci/run` it fails. */
export const testNeeding = (name, missing) =>
  test(name, ({ skip }) => {
    if (process.env.RUNPROOF_TEST_NO_SKIP) throw new Error(`missing: ${missing}`);
    skip(`missing: ${missing}`);
  });

/** A suite that needs a real part. */
export const describeIf = (present, missing, name, suite) =>
  describe(name, present ? suite : () => void testNeeding(`needs ${missing}`, missing));

/** Other people's logs and vectors, which are not kept in this repository. */
export const outside = process.env.RUNPROOF_TEST_DATA;

export const describeOutside = (name, suite) =>
  describeIf(outside && existsSync(outside), "the outside logs and vectors (set RUNPROOF_TEST_DATA)", name, suite);
