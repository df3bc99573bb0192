// The fault suites are quick by default and long under `npm run faults`, which sets RUNPROOF_FAULTS=long.

/** Picks between the quick form's value and the long form's. */
export const scale = (quick, long) => (process.env.RUNPROOF_FAULTS === "long" ? long : quick);

/** Decides every random choice. A failure prints it; set RUNPROOF_SEED to repeat that run. */
export const seed = Number(process.env.RUNPROOF_SEED ?? 1);
