// A scripted agent with OpenTelemetry's own SDK and nothing of RunProof in it:
//   runproof otlp -- node examples/otlp-agent.js

import { setTimeout as sleep } from "node:timers/promises";
import { context, SpanStatusCode, trace } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";

const provider = new BasicTracerProvider({ spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())] });
const tracer = provider.getTracer("example");
const said = (role, content) => JSON.stringify([{ role, parts: [{ type: "text", content }] }]);

const agent = tracer.startSpan("invoke_agent calculator", {
  attributes: {
    "gen_ai.operation.name": "invoke_agent",
    "gen_ai.agent.name": "calculator",
    "gen_ai.input.messages": said("user", "Divide 6 by 0, then by 3."),
  },
});

async function divide(a, b) {
  const attributes = {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": "divide",
    "gen_ai.tool.call.arguments": JSON.stringify({ a, b }),
  };
  const span = tracer.startSpan("execute_tool divide", { attributes }, trace.setSpan(context.active(), agent));
  if (b === 0) span.setStatus({ code: SpanStatusCode.ERROR, message: "division by zero" });
  else span.setAttribute("gen_ai.tool.call.result", a / b);
  span.end();
  await sleep(10); // where a model would think
}

await divide(6, 0);
await divide(6, 3);
agent.setAttribute("gen_ai.output.messages", said("assistant", "Only the second works: 2.")).end();
await provider.shutdown();
