// The paths that code names, in one string or in parts.
import { readingsOf, STRING, textOfString } from "./code-strings.ts";

/** A string that is one word counts as a path if it looks like one, or if a function for files is given it. */
export const pathsQuotedIn = (code: string): string[] => [
  ...[...code.matchAll(/(?<=['"])[^\s'"]+(?=['"])/g)].map(([text]) => text).filter((text) => /[./]/.test(text)),
  ...[...code.matchAll(OPENED)].map(([, name]) => name!),
];

const OPENED =
  /(?:open|path|file|dirs?|rmtree|\brm|unlink|rename|os\.remove|File\.\w{1,20}|_contents)(?:Sync)?\(\s?['"]([\w-]+)['"]/gi;

const JOINER = "(?:join|joinpath|resolve|Path|catfile|catdir)";
const JOINS_PATHS = new RegExp(`${JOINER}\\($`);
const TOKEN = new RegExp(`(?:\\b[rfb]{1,2})?(?:${STRING.source})|[\\w$.]+\\(?|\\S`, "gs");
const LONGEST_BUILT = 1000;

/** The text that an expression has come to so far. */
interface Expression {
  text?: string;
  /** It was put together as a path is. */
  isPath?: boolean;
  /** What comes before the next operand, if an operator waits for one. */
  glue?: "" | "/";
  variable?: string;
}

/** The paths that code puts together, as with `join(top, "a", name)`, `Path("a") / "b"` or `f"{folder}/b"`. */
export const pathsBuiltIn = (code: string): string[] => [...new Set(readingsOf(code).flatMap(builtIn))];

function builtIn(code: string): string[] {
  const paths = new Set<string>();
  const variables = new Map(["os.sep", "os.path.sep", "path.sep"].map((name) => [name, "/"]));
  const open: { outer: Expression; joins: boolean; isGroup: boolean }[] = [];
  let now: Expression = {};
  let previous = "";

  function end(): void {
    const { text, isPath, variable } = now;
    if (isPath && text && !/\s/.test(text)) paths.add(text);
    if (variable && text) variables.set(variable, text);
    else if (variable) variables.delete(variable);
    now = {};
  }

  /** An operand that is not known is taken for the current folder at the start, and for a plain name after that. */
  function add(text: string | undefined, isPath = false): void {
    const { glue, variable } = now;
    const isJoined = glue !== undefined && (text ?? now.text) !== undefined;
    now = {
      text: isJoined ? `${now.text ?? "./"}${glue}${text ?? "_"}`.slice(-LONGEST_BUILT) : text,
      isPath: isPath || now.isPath || (isJoined && `${glue}${text}`.includes("/")),
      variable,
    };
  }

  for (const found of code.matchAll(TOKEN)) {
    const [token] = found;
    // An operand with no operator before it starts a new expression, as on a new line.
    if (/^[\w$"'`]/.test(token) && now.glue === undefined && "text" in now) end();
    if (found.some((group, at) => at > 0 && group !== undefined)) {
      const written = textOfString(found).slice(-LONGEST_BUILT);
      const text = written.replace(/[$#]?\{([\w.]+)\}/g, (all, name) => variables.get(name) ?? all);
      add(text.slice(-LONGEST_BUILT), text !== written && text.includes("/"));
    } else if (/[([{]$/.test(token)) {
      // This method goes on from the path that it is called on.
      if (token.endsWith(".joinpath(")) {
        if (!token.startsWith(".")) add(variables.get(token.slice(0, token.lastIndexOf("."))));
        now.glue = "/";
      }
      if (token === "(" && now.glue === undefined && "text" in now) end();
      open.push({ outer: now, joins: JOINS_PATHS.test(token), isGroup: token === "(" });
      now = {};
    } else if (/^[)\]}]$/.test(token)) {
      const { outer = {}, joins = false, isGroup = false } = open.pop() ?? {};
      const { text, isPath } = now;
      const isPassedOn = text !== undefined && (joins || isGroup);
      if (!isPassedOn) end();
      now = outer;
      // Any other method, and an index, leave the path before them as it is.
      if (now.glue !== undefined || !("text" in now))
        add(isPassedOn ? text : undefined, isPassedOn && (joins || isPath));
      else if (isPassedOn && joins) paths.add(text);
    } else if (token === "/" || (token === "," && open.at(-1)?.joins)) now.glue = "/";
    else if (token === "+") now.glue = "";
    else if (/^[\w$]/.test(token)) add(variables.get(token));
    else if (token === "=" && /^[\w$]+$/.test(previous)) now = { variable: previous };
    else if (!token.startsWith(".")) end();
    previous = token;
  }
  for (const { outer } of [...open, { outer: now }]) {
    now = outer;
    end();
  }
  return [...paths];
}

const PLAIN_PATH = `(?:["'][\\w./@-]+["']|[\\w.]{0,20}${JOINER}\\([\\w\\s,./@"'-]{1,300}\\))`;
const READS = new RegExp(
  [
    `(?:(?<![\\w.])require|\\b(?:read(?:File|dir)(?:Sync)?|existsSync|File\\.read|file_get_contents|os\\.(?:listdir|path\\.exists)))\\(${PLAIN_PATH}(?=[,)])`,
    `\\bPath\\(${PLAIN_PATH}\\)(?=\\.(?:read_text|read_bytes|exists)\\()`,
  ].join("|"),
  "g",
);
/** Only the language's own `open`, since `shelve.open` and its like write with no mode. */
const OPENS_TO_READ = new RegExp(
  `(?<![\\w.:>])open\\(${PLAIN_PATH}(?=(?:, ?(?:(?:mode=)?["']r[bt]?["']|encoding=["'][\\w-]+["'])){0,2}\\))`,
  "g",
);

/** The code without the paths that go straight to a function that only reads. An open file can tell its `name`. */
export function withoutReads(code: string): string {
  const rest = code.replace(READS, (found) => (found.startsWith("Path(") ? "_" : "_(_"));
  return /\.(name|path)\b(?!\.)/.test(code) ? rest : rest.replace(OPENS_TO_READ, "_(_");
}
