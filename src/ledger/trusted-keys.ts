import { type NoteKey, parseNoteKey } from "../format/tlog/note.ts";
import { loadTrust } from "../store/verify.ts";
import { trustedAs } from "../verify/trust.ts";

/** The ledger keys of a trust file, by default this machine's store. */
export const trustedLedgerKeys = async (file?: string): Promise<NoteKey[]> =>
  trustedAs("ledger", await loadTrust(file)).map(({ key }) => parseNoteKey(key)!);
