// What a trace can be found by: the ids of its session and its user, and the program's own metadata and tags.
import { type Plain, plain, type Value } from "../../lib/json/canonical.ts";
import type { OtlpSpan } from "./span.ts";

/** Each name in the metadata, with the attributes that may hold it. */
const IDS = {
  session_id: ["session.id", "gcp.vertex.agent.session_id"],
  user_id: ["user.id", "enduser.id"],
  conversation_id: ["gen_ai.conversation.id"],
};

/** What LangChain and LangGraph add for themselves, much of it anew at each step. */
const OWN_METADATA = /^(ls_|lc_|langgraph_|checkpoint_|_|LANG(SMITH|CHAIN)_|(usage_metadata|invocation_params)$)/;
const OWN_TAG = /^(seq:step|graph:step|map:key|langsmith):/;

/** The labels that one span gives. They are copies, with no tie to its batch. */
export function labelsOf(span: OtlpSpan): { metadata: Record<string, Plain>; tags: string[] } {
  const ids = Object.entries(IDS).flatMap(([name, attributes]): [string, Value][] => {
    const attribute = attributes.find((one) => span.has(one) && !span.text(one).is(""));
    return attribute ? [[name, span.value(attribute)]] : [];
  });
  const given = [...span.structure("metadata").members(), ...span.under("langsmith.metadata.")];
  const metadata = [...ids, ...given.filter(([name]) => !OWN_METADATA.test(name))];
  const listed = span.structure("tag.tags").items();
  const joined = span.text("langsmith.span.tags").string()?.split(", ") ?? [];
  const tags = [...listed.flatMap((tag) => tag.string() ?? []), ...joined].filter((tag) => tag && !OWN_TAG.test(tag));
  return { metadata: Object.fromEntries(metadata.map(([name, one]) => [name, plain(one)])), tags: [...new Set(tags)] };
}
