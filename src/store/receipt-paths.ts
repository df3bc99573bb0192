import { dirname, join } from "node:path";

export const RECEIPTS_FILE = "receipts.jsonl";

export const closePathFor = (receipts: string): string => join(dirname(receipts), "receipts.close");
