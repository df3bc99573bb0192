import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage } from "@langchain/core/messages";

/** Makes these calls, each `[name, args]`, and then says "Done.". */
export class Scripted extends BaseChatModel {
  constructor(calls) {
    super({});
    this.calls = calls;
  }
  _llmType() {
    return "scripted";
  }
  bindTools = () => this;
  async _generate(messages) {
    const first = messages.length === 1;
    const message = new AIMessage({
      content: first ? "" : "Done.",
      tool_calls: first ? this.calls.map(([name, args], index) => ({ id: `c${index}`, name, args })) : [],
      response_metadata: { model_name: "scripted-1" },
      usage_metadata: { input_tokens: 10, output_tokens: 2, total_tokens: 12, input_token_details: { cache_read: 4 } },
    });
    return { generations: [{ text: message.content, message }] };
  }
}

export const drain = async (stream) => {
  for await (const _ of await stream);
};
