export type FindingCode =
  | "NOT_A_RECEIPT"
  | "BAD_CLOSE"
  | "WRONG_FILE"
  | "WRONG_KEY"
  | "CLOSE_OF_ANOTHER_RUN"
  | "ANOTHER_RUN"
  | "MISSING"
  | "OUT_OF_ORDER"
  | "CHAIN_BROKEN"
  | "NO_PREV_SIG"
  | "TAIL_CUT"
  | "APPENDED"
  | "EMPTY"
  | "NOT_CLOSED"
  | "RUN_ID_DIFFERS"
  | "LOG_DIFFERS"
  | "NOT_LIVE";

/** `tampered` is proof of a change; `failed` is a fault that an accident could also explain. */
export type Severity = "tampered" | "failed" | "warning";

export interface Finding {
  severity: Severity;
  code: FindingCode;
  /** The line of the receipts file, where the finding has one. */
  line?: number;
  message: string;
}

/** The verdict is then `TAMPERED`, since a forger's key looks the same. A person is told the likelier cause. */
export const isWrongKey = (errors: Finding[]): boolean => errors.some(({ code }) => code === "WRONG_KEY");

export const WRONG_KEY_WORDS = {
  title: "The key does not match",
  advice:
    "Nothing here is signed with this key, so it is probably mistyped. Try again. If you are sure of the key, do not rely on these receipts.",
};

const KEPT_OF_EACH_CODE = 10;

/** Keeps the first few findings of each kind, so that memory stays flat whatever a file holds. */
export class Findings {
  /** How many faults were found but not kept. */
  omitted = 0;
  readonly #byCode = new Map<FindingCode, Finding[]>();

  add(severity: Severity, code: FindingCode, message: string, line?: number): void {
    const kept = this.#byCode.get(code) ?? [];
    this.#byCode.set(code, kept);
    if (kept.length < KEPT_OF_EACH_CODE) kept.push({ severity, code, line, message });
    else if (severity !== "warning") this.omitted++;
  }

  /** Drops the symptoms so far, before their one cause is added. */
  clear(): void {
    this.#byCode.clear();
    this.omitted = 0;
  }

  /** Those of a severity, in the order of the file. */
  of(severity: Severity): Finding[] {
    const place = ({ line }: Finding): number => line ?? Number.MAX_SAFE_INTEGER;
    const all = [...this.#byCode.values()].flat();
    return all.filter((finding) => finding.severity === severity).sort((a, b) => place(a) - place(b));
  }
}
