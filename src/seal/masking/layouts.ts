// Finds the values in a text that comes from a place kept for secrets, as agents' tools print it.
import { kindOfName } from "./names.ts";
import type { Rule, Secret } from "./rule.ts";
import { type Layout, layoutsOfFile } from "./secret-files.ts";
import { secretsInValue } from "./settings.ts";
import { escaped, unescaped } from "./spellings.ts";
import { looksRandom } from "./values.ts";

/** What a tool puts before a file's line: a label, a line number, a diff's sign. A comment may hold an old secret. */
const MARGIN = /^(?:<\w+>|(?:Output|Stdout): ?)?(?:[ \t]*(?:L|Line )?\d{1,7}(?: ?[|│→] ?|\t|: ?|-(?=\D)))?[-+<>]?/;
/** As `grep` names the file of each line. */
const FILE_MARGIN = /^([^\s:=]{0,256}?[./][^\s:=]{1,64}?)(?::\d+:|-\d+-|:(?![ /]))/;
const HEADING = /^(?:==> (.+) <==|\+\+\+ (\S+).*|\*\*\* \w+ File: (.+)|File: (\S+))$/;
/** A search tool's heading, which holds for the numbered lines below it. */
const LONE_PATH = /^(\S{0,256}\.[\w.-]{1,64}):?$/;
/** What an agent says around a command's output. */
const FRAME = /^(?:[A-Z][\w ]{0,32}:(?: .*)?|Process exited .*|<\/?\w+>|<\w+>.*<\/\w+>|[<([][^ ]* .*[>)\]]|```\w*|)$/;

const ASSIGNMENT =
  /^(?:\s*#[ a-z]{1,32}: |[\s#]*)(?:export |set |declare -x )?([\w@/][\w.@/:-]{0,256})([ \t]*=[ \t]*)(?==*[^\s=])/;
const FIELD = /^[\s#]*(?:- )?([\w.@/-]{1,128})(:[ \t]+|[ \t]{2,}(?=\S+$))(?=\S)/;
const QUOTED = /"([^"\\]*(?:\\.[^"\\]*)*)"(?=[,;]?\s*?(?:#|$))|'([^']*)'(?=[,;]?\s*?(?:#|$))/my;
const CODE = /[,;{([]$|^[\w.]+\(.*\)$|^[[{|>]/;
const MEMBER = /"([^"\\\n]{1,128})": ?"([^"\\\n]*(?:\\.[^"\\\n]*)*)"/g;
const NETRC = /\b(?:password|account)[ \t]+(?:"([^"]+)"|(\S+))/dg;
const PGPASS = /[\w.*/-]:(?:\d{2,5}|\*):[^\s:]{1,64}:[^\s:]{1,64}:(.+)$/dg;
/** The members of a result, or of a call, that hold a text rather than a fact about it. */
const TEXT_NAME = /^$|(?:output|stdout|text|content|result|value|str|string)$/i;
const MAX_NESTING = 3;

function* shifted(secrets: Iterable<Secret>, by: number): Iterable<Secret> {
  for (const { start, end, kind } of secrets) yield { start: start + by, end: end + by, kind };
}

/** `name` is that of the member whose value the text is. */
export function* secretsLaidOut(text: string, layouts: readonly Layout[], name = "", depth = 0): Iterable<Secret> {
  const isJson = /^\s*(?:\[\s*)?\{\s*"/.test(text) && /[}\]]\s*$/.test(text);
  if (depth < MAX_NESTING && (isJson || layouts.includes("fields"))) yield* secretsInMembers(text, layouts, depth);
  if (isJson) return;

  const lines = [...linesOf(text, layouts)];
  const isAnswer = lines.filter(({ body }) => !FRAME.test(body)).length === 1;
  for (const line of lines) {
    const has = (layout: Layout): boolean => line.layouts.includes(layout);
    const { body, at } = line;
    if (has("netrc")) yield* shifted(passwordsIn(body, NETRC), at);
    if (has("pgpass")) yield* shifted(passwordsIn(line.whole, PGPASS), line.wholeAt);

    const setting = (has("assignments") && ASSIGNMENT.exec(body)) || (has("fields") && FIELD.exec(body)) || undefined;
    const isWord = !/\s/.test(body) && !FRAME.test(body) && !(setting && isSettingName(setting[1]!));
    const isAskedFor = isAnswer && has("lines") && TEXT_NAME.test(name);
    if (
      isWord ? has("lines") || (isAnswer && has("answer")) : isAskedFor && has("verbatim") && !/: |^[<([]/.test(body)
    ) {
      yield* shifted(secretsInValue(name, body, isAskedFor), at);
    } else if (setting) {
      yield* secretsInSetting(text, line, setting);
    } else if (has("words")) {
      for (const { 0: word, index } of body.matchAll(/[^\s"']+/g))
        if (looksRandom(word)) yield* shifted(secretsInValue(name, word), at + index);
    }
  }
}

/** Not the start of a password that has an `=` in it. */
const isSettingName = (name: string): boolean =>
  /^(?:[A-Z][A-Z\d_]*|[a-z/@_][a-z./@:_-]+)$/.test(name) || kindOfName(name) !== undefined;

interface Line {
  whole: string;
  wholeAt: number;
  /** Without its margin. */
  body: string;
  at: number;
  layouts: readonly Layout[];
}

/** Where the text says which file a line is from, that outranks what the call said. */
function* linesOf(text: string, layouts: readonly Layout[]): Iterable<Line> {
  let section = layouts;
  let listed: readonly Layout[] | undefined;
  for (const { 0: whole, index: wholeAt } of text.matchAll(/[^\r\n]+/g)) {
    const heading = HEADING.exec(whole)?.slice(1).join("");
    if (heading) section = settingsOfFile(heading);
    const [named = "", file = ""] = (!section.includes("pgpass") && FILE_MARGIN.exec(whole)) || [];
    const ofFile = settingsOfFile(file);
    const isNamed = ofFile.length > 0 || /\d[:-]$/.test(named);
    const margin = isNamed ? named : MARGIN.exec(whole)![0];
    if (!/\d/.test(margin)) listed = settingsOfFile(LONE_PATH.exec(whole)?.[1] ?? "");
    const rest = whole.slice(margin.length);
    // A sign is a margin only before a name: a password may start with one.
    const sign = /^[-+<>]$/.test(margin) && !/[=:\s]/.test(rest) ? margin : "";
    const body = (sign + rest).trim();
    const at = wholeAt + margin.length - sign.length + (sign + rest).indexOf(body);
    const own = isNamed ? ofFile : listed?.length && /\d/.test(margin) ? listed : section;
    if (!heading) yield { whole, wholeAt, body, at, layouts: own };
  }
}

const settingsOfFile = (path: string): readonly Layout[] =>
  path ? layoutsOfFile(path).filter((layout) => layout !== "answer") : [];

function* secretsInSetting(text: string, { body, at }: Line, [head, name, joint]: RegExpExecArray): Iterable<Secret> {
  const start = at + head.length;
  QUOTED.lastIndex = start;
  const quoted = QUOTED.exec(text);
  if (quoted) return yield* shifted(secretsInValue(name!, quoted[1] ?? quoted[2]!), start + 1);
  const value = body.slice(head.length).split(/\s#/, 1)[0]!.trimEnd();
  // The same command may have printed a program too.
  if (joint === "=" || !CODE.test(value)) yield* shifted(secretsInValue(name!, value), start);
}

function* secretsInMembers(text: string, layouts: readonly Layout[], depth: number): Iterable<Secret> {
  for (const { 0: member, 1: name = "", 2: written = "", index } of text.matchAll(MEMBER)) {
    const value = written.includes("\\") ? unescaped(written) : written;
    const isText = /^\{"|\n/.test(value) || TEXT_NAME.test(name) || !layouts.includes("fields");
    const inner = isText ? secretsLaidOut(value, layouts, name, depth + 1) : secretsInValue(name, value);
    const at = index + member.length - 1 - written.length;
    let from = 0;
    for (const { start, end, kind } of [...inner].sort((a, b) => a.start - b.start)) {
      const secret = escaped(value.slice(start, end));
      const found = written.indexOf(secret, Math.max(from, start));
      // If its escapes are not the usual ones, the whole value goes.
      if (found < 0) return yield { start: at, end: at + written.length, kind };
      yield { start: at + found, end: at + found + secret.length, kind };
      from = found;
    }
  }
}

function* passwordsIn(line: string, pattern: RegExp): Iterable<Secret> {
  for (const { indices } of line.matchAll(pattern)) {
    const [start, end] = indices![1] ?? indices![2]!;
    yield* shifted(secretsInValue("password", line.slice(start, end)), start);
  }
}

/** For a text that itself names the file of its lines, as the output of `grep -r` or `git diff` does. */
export const namedFileRule: Rule = {
  clues: [
    { keywords: [".env"], confirm: /(?<!process|meta)\.env[\w.-]*(?::|-\d|\\[nt]| <==)/y },
    {
      keywords: ["netrc", "pgpass", "npmrc", "pypirc", "tfvars", "credentials", "secrets"],
      confirm:
        /(?<=[./_-]|\\n|")\w+(?:(?:\.\w+)?(?::\d|-\d+-| <==)|\.(?:json|ya?ml|toml|ini)(?::|\\n))|(?<=\.)\w+(?:rc|pass)(?::|\\n)/y,
    },
  ],
  needsWholeText: true,
  find: (text) => secretsLaidOut(text, []),
};

/** A Kubernetes secret says what it is, whichever file or command it comes from. */
export const manifestRule: Rule = {
  clues: [{ keywords: ["kind: Secret", 'kind\\": \\"Secret', 'kind\\":\\"Secret'], confirm: /kind\W+Secret\b/y }],
  needsWholeText: true,
  *find(text) {
    let start = 0;
    for (const manifest of text.split(/(?<=---\r?\n)/)) {
      const isSecret = /\bkind"?: ?"?Secret\b/.test(manifest) && /\b(?:data|stringData)"?:/.test(manifest);
      if (isSecret) yield* shifted(secretsLaidOut(manifest, ["fields"]), start);
      start += manifest.length;
    }
  },
};
