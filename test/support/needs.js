import { existsSync } from "node:fs";
import { describe, test } from "vitest";

/** A suite that needs a real part. Without the part it skips with the reason; under `.ci/run` it fails. */
export function describeIf(present, missing, name, suite) {
  if (present) return describe(name, suite);
  describe(name, () => {
    test(`needs ${missing}`, ({ skip }) => {
      if (process.env.RUNPROOF_TEST_NO_SKIP) throw new Error(`missing: ${missing}`);
      skip(`missing: ${missing}`);
    });
  });
}

/** Other people's logs and vectors, which are not kept in this repository. */
export const outside = process.env.RUNPROOF_TEST_DATA;

export const describeOutside = (name, suite) =>
  describeIf(outside && existsSync(outside), "the outside logs and vectors (set RUNPROOF_TEST_DATA)", name, suite);
