// A service's traces, made with OpenTelemetry's own SDK, and what the proof of each must hold.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT_CONTEXT, SpanStatusCode, trace } from "@opentelemetry/api";
import { BasicTracerProvider } from "@opentelemetry/sdk-trace-base";

const OUTPUT = "The order has three items, and left the warehouse on Monday. ".repeat(30);
const said = (role, content) => JSON.stringify([{ role, parts: [{ type: "text", content }] }]);

/** One request to an agent, of 1 to 8 calls. Its spans are in the order in which they end, so the root is last. */
export function requestTrace(number, { service = "support", parent } = {}) {
  const spans = [];
  const processor = { onStart() {}, onEnd: (span) => spans.push(span) };
  const resource = { attributes: { "service.name": service } };
  const tracer = new BasicTracerProvider({ resource, spanProcessors: [processor] }).getTracer("requests");
  let time = Date.now() - 1000;
  function span(context, name, attributes, inside) {
    const made = tracer.startSpan(name, { attributes, startTime: new Date(time++) }, context);
    inside?.(trace.setSpan(ROOT_CONTEXT, made), made);
    made.end(new Date(time++));
  }
  const calls = Array.from({ length: 1 + (number % 8) }, (_, at) => ({
    input: { order: `${number}-${at}` },
    status: (number + at) % 7 === 0 ? "error" : "ok",
  }));
  const agent = {
    "gen_ai.operation.name": "invoke_agent",
    "gen_ai.agent.name": "helper",
    "gen_ai.input.messages": said("user", `Where is order ${number}?`),
    "gen_ai.output.messages": said("assistant", `Order ${number} is on its way.`),
    "user.id": `customer-${number}`,
  };
  const outside = parent ? trace.setSpanContext(ROOT_CONTEXT, { ...parent, isRemote: true }) : ROOT_CONTEXT;
  span(outside, "POST /ask", {}, (request) =>
    span(request, "invoke_agent helper", agent, (context) => {
      for (const { input, status } of calls) {
        const tool = { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "look_up" };
        span(context, "execute_tool", { ...tool, "gen_ai.tool.call.arguments": JSON.stringify(input) }, (_, made) =>
          status === "ok"
            ? made.setAttribute("gen_ai.tool.call.result", OUTPUT)
            : made.setStatus({ code: SpanStatusCode.ERROR, message: "no such order" }),
        );
      }
    }),
  );
  return { id: spans[0].spanContext().traceId, spans, calls, reply: `Order ${number} is on its way.` };
}

/** Batches of these traces' spans, with a span of each trace in turn. */
export function interleaved(traces, size) {
  const longest = Math.max(...traces.map(({ spans }) => spans.length));
  const spans = Array.from({ length: longest }, (_, at) => traces.flatMap((one) => one.spans[at] ?? [])).flat();
  return Array.from({ length: Math.ceil(spans.length / size) }, (_, at) => spans.slice(at * size, (at + 1) * size));
}

/** What each proof in the folder says, in the terms of `requestTrace`. */
export const proofsIn = (folder) =>
  readdirSync(folder)
    .filter((name) => name.endsWith(".runproof.json"))
    .map((name) => {
      const path = join(folder, name);
      const { trace: events, header, context, outputs, commitments } = JSON.parse(readFileSync(path, "utf8"));
      const statusOf = ({ seq }) => events.find(({ call_seq }) => call_seq === seq)?.status;
      return {
        path,
        id: events[0].content.metadata.trace_id,
        status: header.status,
        calls: events
          .filter(({ type }) => type === "tool_called")
          .map((call) => ({ input: call.content.input, status: statusOf(call) })),
        reply: outputs?.summary,
        gaps: events.filter(({ type }) => type === "unreadable").map(({ content }) => content.text),
        hash: commitments.proof_hash,
        continues: context.continues,
      };
    });
