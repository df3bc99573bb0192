import { loadTrust } from "../home/verify.ts";
import { trustedAs } from "../proof/trust.ts";
import { type NoteKey, parseNoteKey } from "../tlog/note.ts";

/** The ledger keys of a trust file, by default this machine's store. */
export const trustedLedgerKeys = async (file?: string): Promise<NoteKey[]> =>
  trustedAs("ledger", await loadTrust(file)).map(({ key }) => parseNoteKey(key)!);
