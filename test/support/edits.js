/** The path of every value inside a JSON value. */
export const pathsIn = (value, path = []) =>
  typeof value === "object" && value !== null
    ? Object.keys(value).flatMap((name) => [[...path, name], ...pathsIn(value[name], [...path, name])])
    : [];

const set = (holder, name, value) =>
  Object.defineProperty(holder, name, { value, enumerable: true, configurable: true });

const changed = (value) => {
  if (typeof value === "string") return value.startsWith("1") ? `2${value.slice(1)}` : `1${value.slice(1)}`;
  return typeof value === "number" ? value * 2 + 1 : !value;
};

const EDITS = {
  change: (holder, name) => set(holder, name, changed(holder[name])),
  null: (holder, name) => set(holder, name, holder[name] === null ? {} : null),
  delete: (holder, name) => (Array.isArray(holder) ? holder.splice(name, 1) : delete holder[name]),
  "add a sibling": (holder) => (Array.isArray(holder) ? holder.push(0) : set(holder, "approved", true)),
  // `JSON.stringify` cannot repeat a name, so a stand-in is renamed afterwards.
  duplicate: (holder, name) =>
    Array.isArray(holder) ? holder.splice(name, 0, holder[name]) : set(holder, `<twin>${name}`, holder[name]),
};

/** The JSON text after each kind of edit at each path. */
export function* everyEdit(text) {
  for (const path of pathsIn(JSON.parse(text))) {
    for (const [kind, edit] of Object.entries(EDITS)) {
      const copy = JSON.parse(text);
      const holder = path.slice(0, -1).reduce((value, name) => value[name], copy);
      edit(holder, path.at(-1));
      yield { kind, path, what: `${kind} at ${path.join(".")}`, text: JSON.stringify(copy).replace("<twin>", "") };
    }
  }
}

/** A seeded stand-in for `Math.random`. */
export function seeded(seed) {
  let state = Math.imul(seed, 0x9e3779b1) || 1;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
}
