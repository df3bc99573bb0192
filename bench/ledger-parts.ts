// What the ledger's benchmark takes from the source, which the package does not export.

export { signReport } from "../src/format/ledger-entry.ts";
export { signText } from "../src/format/signer.ts";
export { inclusionRanges, verifyInclusion } from "../src/format/tlog/merkle.ts";
export { parseCheckpoint } from "../src/format/tlog/note.ts";
export { decodeTile, rootOfRange, tilePath } from "../src/format/tlog/tiles.ts";
export { TileLog } from "../src/ledger/server/log.ts";
export { openDatabase } from "../src/ledger/server/serve.ts";
export { PrivateKey } from "../src/store/keys.ts";
