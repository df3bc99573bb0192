// What a program says about a password, and keeps under its name: a message, a rule, a route or a selector. Any free
// sentence may be a passphrase, so a text counts only if every one of its words is one that forms use.

const wordSet = (...lists: string[]): ReadonlySet<string> => new Set(lists.join(" ").split(" "));

/** These explain a number, which would otherwise make a password of any words. */
const MEASURES = "least most min minimum maximum length character char letter digit symbol";
/** People do not put these in a password, as they do "change", "new" and "please". */
const TELLING = `${MEASURES} must cannot required nullable confirmed invalid incorrect blank empty match too forgot reset input field label`;
const OTHERS = [
  "a an the this that it your you is are be been was do does don doesn can t not no may should will has have need",
  "and or of to at in on for with than between more less fewer only one two eight both same again also please",
  "short shorter long longer weak strong common simple wrong valid different max contain include exceed use used",
  "upper lower case uppercase lowercase capital special number numeric alphanumeric space string value",
  "enter choose provide try type repeat confirm confirmation change update set recover recovery new old current",
  "password token auth login user account api id name form error success request",
];

const [MEASURE_WORDS, TELLING_WORDS, WORDS] = [wordSet(MEASURES), wordSet(TELLING), wordSet(TELLING, ...OTHERS)];

const PLAIN = /^[\w #/|:=,.'’"()[\]{}+?-]{1,160}$/;
const WORD = /[A-Z]?[a-z]+|[A-Z]+|\d+/g;
/** As `min:8`, `8 characters` and any longer sentence are, but not `Min 99`. */
const LIMIT = /[:=]|\d [a-z]| .* /;
/** Laravel's notation, in which an application may add rules of its own. */
const RULES = /^(?:required|nullable|sometimes|bail)(?:\|[a-z_]{3,32}(?::[^|]{1,64})?){1,16}$/;

export function isFormText(value: string): boolean {
  if (RULES.test(value)) return true;
  // Only a sentence may end in a mark that passwords often end in.
  const text = value.includes(" ") ? value.replace(/!$/, "") : value;
  if (!PLAIN.test(text) || /^[A-Za-z\d]+$/.test(text)) return false;
  const all = (text.match(WORD) ?? []).map((word) => word.toLowerCase());
  const words = all.filter((word) => !/^\d{1,3}$/.test(word));
  const isIn = (set: ReadonlySet<string>) => (word: string) => set.has(word) || set.has(word.replace(/s$/, ""));
  if (words.length === 0 || !words.every(isIn(WORDS))) return false;
  if (words.length < all.length) return LIMIT.test(text) && words.some(isIn(MEASURE_WORDS));
  return /^[/#][a-z/]/.test(text) || (words.length > 1 && words.some(isIn(TELLING_WORDS)));
}
