// https://opentelemetry.io/docs/specs/otel/configuration/sdk-environment-variables/
/** Inherited settings that would send spans elsewhere, cut their content short, or switch them off. */
const OVERRULED = [
  /^OTEL_EXPORTER_OTLP_(\w+_)?(ENDPOINT|PROTOCOL|COMPRESSION)$/,
  /^OTEL_(SPAN_)?ATTRIBUTE_(VALUE_LENGTH|COUNT)_LIMIT$/,
  /^(OTEL_SDK_DISABLED|OTEL_TRACES_SAMPLER_ARG|AUTOGEN_DISABLE_RUNTIME_TRACING)$/,
];

const including = (list: string | undefined, item: string): string => (list ? `${list},${item}` : item);

/** The environment in which a program sends all its spans, with their content, to `url`. */
export function exportingTo(url: string, inherited: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const kept = Object.entries(inherited).filter(([name]) => !OVERRULED.some((pattern) => pattern.test(name)));
  // Python's exporter would hand even a loopback request to a proxy.
  const direct = (list = ""): string => (list === "*" ? list : including(list, new URL(url).hostname));
  return {
    ...Object.fromEntries(kept),
    OTEL_EXPORTER_OTLP_ENDPOINT: url,
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${url}/v1/traces`,
    OTEL_EXPORTER_OTLP_PROTOCOL: "http/protobuf",
    OTEL_TRACES_EXPORTER: "otlp",
    OTEL_TRACES_SAMPLER: "always_on",
    // Small, frequent batches stay under the size limit, and an SDK drops spans when its queue is full.
    OTEL_BSP_SCHEDULE_DELAY: "500",
    OTEL_BSP_MAX_EXPORT_BATCH_SIZE: "32",
    OTEL_BSP_MAX_QUEUE_SIZE: "65536",
    OTEL_SEMCONV_STABILITY_OPT_IN: including(inherited.OTEL_SEMCONV_STABILITY_OPT_IN, "gen_ai_latest_experimental"),
    OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "SPAN_ONLY",
    NO_PROXY: direct(inherited.NO_PROXY ?? inherited.no_proxy),
    no_proxy: direct(inherited.no_proxy ?? inherited.NO_PROXY),
  };
}
