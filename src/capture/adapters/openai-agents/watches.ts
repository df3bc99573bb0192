// No hook shows a model's response or an MCP server's `isError`, so a run watches the very objects that it was given.
// No class is touched, and each object is as it was once its last recorded run has ended.

type Method = (...args: never[]) => unknown;

interface Watch {
  runs: Set<Watches>;
  undo(): void;
}

const watched = new WeakMap<object, Map<PropertyKey, Watch>>();

/** What one run watches. Concurrent runs share a watch, so `wrap` must find its run by the async context. */
export class Watches {
  readonly #held = new Set<Watch>();
  #released = false;

  add<Owner extends object, Name extends keyof Owner>(
    owner: Owner,
    name: Name,
    wrap: (real: NonNullable<Owner[Name]>) => Owner[Name],
  ): void {
    if (this.#released || typeof owner[name] !== "function") return;
    const watch =
      watched.get(owner)?.get(name) ?? begin(owner, name, wrap((owner[name] as Method).bind(owner) as never));
    watch.runs.add(this);
    this.#held.add(watch);
  }

  release(): void {
    this.#released = true;
    for (const watch of this.#held) if (watch.runs.delete(this) && watch.runs.size === 0) watch.undo();
  }
}

function begin(owner: object, name: PropertyKey, value: unknown): Watch {
  const own = Object.getOwnPropertyDescriptor(owner, name);
  Object.defineProperty(owner, name, { value, writable: true, configurable: true });
  const members = watched.get(owner) ?? new Map<PropertyKey, Watch>();
  const watch: Watch = {
    runs: new Set(),
    undo() {
      // Someone else has wrapped it since, and still calls ours.
      if (Reflect.get(owner, name) !== value) return;
      members.delete(name);
      if (own) Object.defineProperty(owner, name, own);
      else Reflect.deleteProperty(owner, name);
    },
  };
  watched.set(owner, members.set(name, watch));
  return watch;
}

let restoreLast = (): void => {};

/** Replaces a tool's member for this tick only, since the SDK finds a tool's validation by its real `invoke`. */
export function standIn<Owner extends object, Name extends keyof Owner>(
  owner: Owner,
  name: Name,
  wrap: (real: Owner[Name], restore: () => void) => Owner[Name],
): void {
  // A call that a guardrail rejects leaves its stand-in unused.
  restoreLast();
  const real = owner[name];
  const restore = (): void => void (owner[name] === value && Reflect.set(owner, name, real));
  const value = wrap(real, restore);
  if (!Reflect.set(owner, name, value)) throw new TypeError("a tool is frozen, so its outcome cannot be watched");
  restoreLast = restore;
  queueMicrotask(restore);
}
