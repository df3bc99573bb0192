// A service wraps its agent once, and again to label a request. That is still one proof, made with both sets of options.
import type { ProofOptions } from "./framework-run.ts";

const wrapped = new WeakMap<object, { plain: unknown; options: ProofOptions }>();

/** Gives `wrap` the framework's own object, even if `target` is what an earlier call returned. */
export function wrapOnce<Target extends object, Options extends ProofOptions>(
  target: Target,
  added: Options,
  wrap: (plain: Target, options: Options) => Target,
): Target {
  const { plain = target, options: earlier } = wrapped.get(target) ?? {};
  const options = combined(earlier, added);
  const proved = wrap(plain as Target, options);
  wrapped.set(proved, { plain, options });
  return proved;
}

/** Labels add up. Otherwise what `later` gives wins. */
export function combined<Options extends ProofOptions>(earlier: ProofOptions | undefined, later: Options): Options {
  if (!earlier) return later;
  const given = Object.fromEntries(Object.entries(later).filter(([, value]) => value !== undefined)) as Options;
  const metadata = { ...earlier.metadata, ...later.metadata };
  return { ...earlier, ...given, metadata, tags: [earlier.tags ?? [], later.tags ?? []].flat() };
}
