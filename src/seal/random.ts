import { randomBytes } from "node:crypto";

export const newId = (prefix: string): string => `${prefix}_${randomBytes(12).toString("hex")}`;

let pool = "";
let used = 0;

/** 16 unpredictable bytes in hex. They are drawn in bulk, since every event needs some. */
export function newSalt(): string {
  if (used === pool.length) {
    pool = randomBytes(4096).toString("hex");
    used = 0;
  }
  used += 32;
  return pool.slice(used - 32, used);
}
