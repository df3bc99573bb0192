// Which model made each call. Only messages name one, and a model may call tools before it says anything.
import { remember } from "../../model/calls.ts";
import type { TypedEvent } from "../../model/events.ts";
import { clip } from "../../model/text.ts";

/** An Amazon Bedrock model's name holds the number of the account. */
export const publicModelName = (model: string): string => clip(model.replace(/:\d{12}:/, "::"), 100);

/** It has no `name` while no message has shown it. */
export type ModelInTurn = { name?: string };

export class CallModels {
  /** For each agent, by the call that started it. */
  readonly #current = new Map<number | undefined, ModelInTurn>();

  /** Give it every event. The answer may get its name from a later one. */
  at(event: TypedEvent): ModelInTurn {
    const agent = event.parent?.kind === "agent" ? event.parent.seq : undefined;
    let model = this.#current.get(agent);
    const named = event.type === "message" && event.model ? publicModelName(event.model) : undefined;
    // The person may choose another model with each prompt.
    const isNew = event.type === "message" && (event.role === "user" || (named && named !== (model?.name ?? named)));
    if (!model || (isNew && model.name)) model = {};
    model.name ??= named;
    remember(this.#current, agent, model);
    return model;
  }
}
