// A plain `npm test` has five minutes, so it leaves out the slow variations on what another test of the file shows.
// Everything else runs them: `npm test` with RUNPROOF_TEST_ALL=1, as in `.ci/run`, and `npx vitest run FILE`.
import { test } from "vitest";
import { testNeeding } from "./needs.js";

const isQuick = process.env.RUNPROOF_TEST_QUICK;

/** In place of `test`. */
export const thorough = isQuick ? (name) => testNeeding(name, "the time for it (set RUNPROOF_TEST_ALL=1)") : test;

/** A table of cases, or in a plain `npm test` only its first few. */
export const variants = (cases, few = 1) => (isQuick ? cases.slice(0, few) : cases);

/** `.ci/run` has twenty minutes, so of the slowest tables `npm test` runs only some cases. `npx vitest run` has them all. */
export const sampled = (cases, isKept) => (process.env.RUNPROOF_TEST_SUITE ? cases.filter(isKept) : cases);
