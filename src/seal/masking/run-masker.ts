// The masker of one run. It also masks the names and ids that stay in the clear, and shares what it has learnt.
import { sha256 } from "#platform";
import { parseStrictly } from "../../lib/json/json.ts";
import { Masker } from "./masker.ts";

/** The clear members that a model or a program chooses freely. A garbled call can have its arguments in its name. */
const NAMES = ["agent_id", "model", "node", "op", "tool"];
const IDS = ["call_id", "parent_call_id", "step"];
export const FREE_MEMBERS = [...NAMES, ...IDS];

/** All that another thread needs to mask as this one does. */
export interface MaskSettings {
  /** Those that the recorder holds itself, besides its environment's. */
  secrets: string[];
  /** Tells masked ids apart. It is random and is never written, so they give nothing away. */
  idKey: string;
}

export class RunMasker extends Masker {
  readonly settings: MaskSettings;
  /** How many of the remembered values the other thread knows. */
  #shared = 0;

  constructor(settings: MaskSettings) {
    super(process.env, settings.secrets);
    this.settings = settings;
  }

  /** Those of an event's clear members that hold a secret, masked. */
  maskNames(payload: Uint8Array): { members: Record<string, string>; count: number } | undefined {
    if (!this.hasClue(payload)) return undefined;
    const clear = parseStrictly(payload);
    const masked = { members: {} as Record<string, string>, count: 0 };
    for (const member of FREE_MEMBERS) {
      const original = clear.get(member).string() ?? "";
      const { text, count } = this.maskTextAndLearn(original);
      if (count === 0) continue;
      const tag = IDS.includes(member) ? `#${sha256(this.settings.idKey + original).slice(0, 12)}` : "";
      masked.members[member] = text + tag;
      masked.count += count;
    }
    return masked;
  }

  /** What it has learnt since it last told the other thread. */
  news(): string[] {
    const news = this.memory.values.slice(this.#shared);
    this.#shared += news.length;
    return news;
  }

  /** Takes the other thread's `news`. */
  hear(news: readonly string[] = []): void {
    const hasToldAll = this.#shared === this.memory.values.length;
    this.memory.adopt(news);
    if (hasToldAll) this.#shared = this.memory.values.length;
  }
}
