// https://opentelemetry.io/docs/specs/otel/configuration/sdk-environment-variables/
/** Inherited settings that would send spans elsewhere, cut their content short, or switch them off. */
const OVERRULED = [
  /^OTEL_EXPORTER_OTLP_(\w+_)?(ENDPOINT|PROTOCOL|COMPRESSION)$/,
  /^OTEL_(SPAN_)?ATTRIBUTE_(VALUE_LENGTH|COUNT)_LIMIT$/,
  /^(OTEL_SDK_DISABLED|OTEL_TRACES_SAMPLER_ARG|AUTOGEN_DISABLE_RUNTIME_TRACING)$/,
];

const including = (list: string | undefined, item: string): string => (list ? `${list},${item}` : item);

/** LangSmith takes the first of these names that is set, each under either prefix. */
const langSmithSetting = (env: NodeJS.ProcessEnv, ...names: string[]): string | undefined =>
  names.flatMap((name) => [env[`LANGSMITH_${name}`], env[`LANGCHAIN_${name}`]]).find((value) => value?.trim());

/** LangGraph makes spans only through LangSmith's tracer. LangSmith's service must get what it got before, and no more. */
function langSmithExport(url: string, inherited: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const mode = langSmithSetting(inherited, "TRACING_MODE");
  if (langSmithSetting(inherited, "TRACING_V2", "TRACING") === "true") {
    const hasSpans = ["OTEL_ENABLED", "OTEL_ONLY"].some((name) =>
      /^(true|1)$/i.test(langSmithSetting(inherited, name) ?? ""),
    );
    if (mode ? mode.toLowerCase() !== "langsmith" : hasSpans) return {};
    // Python's SDK takes "1", and then sends both ways. JavaScript's takes only "true", and would stop sending to LangSmith.
    return { LANGSMITH_OTEL_ENABLED: "1", ...NO_MODE };
  }
  // The SDK refuses an endpoint beside the guard below, and tracing is not turned on without that guard.
  if (langSmithSetting(inherited, "ENDPOINT")) return {};
  return {
    LANGSMITH_TRACING_V2: "true",
    LANGSMITH_OTEL_ENABLED: "true",
    LANGSMITH_OTEL_ONLY: "true",
    // Where OpenTelemetry is not installed, the SDK falls back on sending runs to its service. They come here instead.
    LANGSMITH_RUNS_ENDPOINTS: JSON.stringify({ [`${url}/langsmith`]: "none" }),
    ...NO_MODE,
  };
}

/** A mode would overrule the other settings. */
const NO_MODE = { LANGSMITH_TRACING_MODE: undefined, LANGCHAIN_TRACING_MODE: undefined };

/** The environment in which a program sends all its spans, with their content, to `url`. */
export function exportingTo(url: string, inherited: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const kept = Object.entries(inherited).filter(([name]) => !OVERRULED.some((pattern) => pattern.test(name)));
  // Python's exporter would hand even a loopback request to a proxy.
  const direct = (list = ""): string => (list === "*" ? list : including(list, new URL(url).hostname));
  return {
    // Microsoft Agent Framework's switch for content. A user who has turned it off keeps that from their other exporters.
    ENABLE_SENSITIVE_DATA: "true",
    ...Object.fromEntries(kept),
    ...langSmithExport(url, inherited),
    OTEL_EXPORTER_OTLP_ENDPOINT: url,
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${url}/v1/traces`,
    OTEL_EXPORTER_OTLP_PROTOCOL: "http/protobuf",
    OTEL_TRACES_EXPORTER: "otlp",
    OTEL_TRACES_SAMPLER: "always_on",
    // Small, frequent batches stay under the size limit, and an SDK drops spans when its queue is full.
    OTEL_BSP_SCHEDULE_DELAY: "500",
    OTEL_BSP_MAX_EXPORT_BATCH_SIZE: "32",
    OTEL_BSP_MAX_QUEUE_SIZE: "65536",
    // OpenInference takes several attributes for each message, and the default is 128.
    OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT: "65536",
    OTEL_SEMCONV_STABILITY_OPT_IN: including(inherited.OTEL_SEMCONV_STABILITY_OPT_IN, "gen_ai_latest_experimental"),
    OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "SPAN_ONLY",
    NO_PROXY: direct(inherited.NO_PROXY ?? inherited.no_proxy),
    no_proxy: direct(inherited.no_proxy ?? inherited.NO_PROXY),
  };
}
