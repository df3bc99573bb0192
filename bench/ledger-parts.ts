// What the ledger's benchmark takes from the source, which the package does not export.
export { PrivateKey } from "../src/home/keys.ts";
export { openDatabase } from "../src/ledger/server/database.ts";
export { Log } from "../src/ledger/server/log.ts";
export { signReport } from "../src/proof/ledger-entry.ts";
export { inclusionRanges, verifyInclusion } from "../src/tlog/merkle.ts";
export { parseCheckpoint } from "../src/tlog/note.ts";
export { decodeTile, rootOfRange, tilePath } from "../src/tlog/tiles.ts";
