// Random damage to JSON or JSON lines. It works on the text, one character for each byte, so that all around an edit
// stays as it was written and the verifiers' fast paths are tried too.

export const TOKEN = /"(?:[^"\\]|\\.)*"|[\w.+-]+|[{}[\]:]/g;

const NAMES = ["approved", "__proto__", "sig", "seq", "content", "anchors", "trace", "profile", "masked", ""];
const VALUES = [
  ...'null true false 0 -0 1 -1 0.5 1e400 1e-400 9007199254740993 "" "\\ud800" "\\u0000" [] {} [null]'.split(" "),
  '[{"kind":"ledger"}]',
  '[{"kind":"notary"}]',
  "[".repeat(300) + "]".repeat(300),
];
const PIECES = [...'{}[]",:\\ \t\r\n\0-.e019<', "\xef\xbb\xbf", "\xff", "\xc0\xaf", "\xed\xa0\x80", "\xe2\x80\xa8"];

const splice = (text, start, end, put = "") => text.slice(0, start) + put + text.slice(end);

/** Every member and item: where it starts (`from`), where its value does, where it ends, and its siblings. */
function placesIn(text) {
  const places = [];
  const open = [{ children: [] }];
  let from;
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    const end = index + token.length;
    if (token === ":") continue;
    if (token === "}" || token === "]") open.pop().end = end;
    else if (text[end] === ":") from = index;
    else {
      const siblings = open.at(-1).children;
      const place = { from: from ?? index, start: index, end, siblings, comma: open.length > 1 ? "," : "\n" };
      places.push(place);
      siblings.push(place);
      if (token === "{" || token === "[") open.push(Object.assign(place, { children: [] }));
      from = undefined;
    }
  }
  return places;
}

export function mutator(random) {
  const below = (limit) => Math.floor(random() * limit);
  const pick = (list) => list[below(list.length)];
  const known = new Map();

  const ofBytes = {
    "flip a bit": (text, at) => splice(text, at, at + 1, String.fromCharCode(text.charCodeAt(at) ^ (1 << below(8)))),
    "replace a byte": (text, at) => splice(text, at, at + 1, pick(PIECES)),
    "insert a byte": (text, at) => splice(text, at, at, pick(PIECES)),
    "drop bytes": (text, at) => splice(text, at, at + 1 + below(pick([1, 8, 600]))),
    "repeat bytes": (text, at) => splice(text, at, at, text.slice(at, at + 1 + below(pick([1, 8, 600])))),
    cut: (text, at) => text.slice(0, at),
    append: (text, at) => text + pick([pick(PIECES), text.slice(at)]),
  };

  const escapeOne = (token) => {
    const { 0: letter, index } = pick([...token.matchAll(/\\u....|\\.|\w/g)]) ?? {};
    if (letter?.length !== 1) return token;
    return splice(token, index, index + 1, `\\u00${letter.charCodeAt(0).toString(16)}`);
  };
  const ofStructure = {
    "replace a value": (text, { start, end }) => splice(text, start, end, pick(VALUES)),
    "borrow a value": (text, { start, end }, other) => splice(text, start, end, text.slice(other.start, other.end)),
    wrap: (text, { start, end }) => splice(text, start, end, `[${text.slice(start, end)}]`),
    add: (text, { from, start, comma }) =>
      splice(text, from, from, `${from < start ? `"${pick(NAMES)}":` : ""}${pick(VALUES)}${comma}`),
    shadow: (text, { from, start, comma }) =>
      splice(text, from, from, escapeOne(text.slice(from, start)) + pick(VALUES) + comma),
    duplicate: (text, { from, end, comma }) => splice(text, from, from, text.slice(from, end) + comma),
    delete(text, place) {
      const [before, after] = [-1, 1].map((step) => place.siblings[place.siblings.indexOf(place) + step]);
      return after ? splice(text, place.from, after.from) : splice(text, before?.end ?? place.from, place.end);
    },
    swap(text, place) {
      const [a, b] = [place, pick(place.siblings)].sort((one, other) => one.from - other.from);
      return splice(splice(text, b.from, b.end, text.slice(a.from, a.end)), a.from, a.end, text.slice(b.from, b.end));
    },
    respell(text, { start, end }) {
      const token = text.slice(start, end);
      if (token[0] === '"') return splice(text, start, end, escapeOne(token));
      return splice(text, end, end, /^\d/.test(token) ? pick([".0", "e0", "0e-1", `.${"0".repeat(20)}1`]) : " \t");
    },
  };

  const damage = (text, kinds) => {
    kinds.push(pick(Object.keys(ofBytes)));
    return ofBytes[kinds.at(-1)](text, below(text.length));
  };
  const restructure = (text, kinds) => {
    if (!known.has(text)) known.set(text, placesIn(text));
    const places = known.get(text);
    kinds.push(pick(Object.keys(ofStructure)));
    return ofStructure[kinds.at(-1)](text, pick(places), pick(places));
  };

  /** Bytes that differ from the original's by one edit or a few, and the edits' kinds. */
  function mutate(original) {
    const text = original.toString("latin1");
    const kinds = [];
    let changed = pick([damage, restructure])(text, kinds);
    while (random() < 0.15) changed = damage(changed, kinds);
    return changed === text ? mutate(original) : { bytes: Buffer.from(changed, "latin1"), kinds };
  }
  return { mutate, pick, below };
}
