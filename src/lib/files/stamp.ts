import type { Stats } from "node:fs";

/** File systems keep coarse times, some in whole seconds. A time shows every change only once it is older than that. */
const isSettled = ({ ctimeMs }: Stats): boolean => Date.now() - ctimeMs > (ctimeMs % 10 === 0 ? 2000 : 20);

/** Differs once the file has changed. A stamp that is too fresh to promise that is NaN, which equals none. */
export const stampOf = (stats: Stats): number => (isSettled(stats) ? stats.size + stats.ctimeMs : Number.NaN);
