// Which secrets a shell command prints or writes. It is read loosely, as words, so that a command inside `ssh`,
// `docker exec` or a script counts too: a wrong guess masks a random word, and decides nothing else.

import { secretsLaidOut } from "./layouts.ts";
import { kindOfName, NAME_STEM } from "./names.ts";
import { ANY_SETTINGS, FILE_KEYWORD, type Layout, layoutsOfFile } from "./secret-files.ts";
import { surelySecret } from "./settings.ts";

/** With the keywords of files, these are in every command that prints a secret. */
export const COMMAND_KEYWORDS = [
  ...["echo", "print", "$env:", "vault", "op read", "op item", "pass ", "decrypt", "sops"],
  ...["openssl rand", "randomBytes", "pwgen", "genkey", "genpsk"],
];

/** Without its here-documents. A pattern could run out of stack on more. */
const MAX_COMMAND_LENGTH = 256 * 1024;
const HEREDOC = /<<-? ?(["']?)(\w+)\1([^\n]{0,1024})\n([\s\S]*?)(?:\n\t*\2(?=\n|$)|$)/g;
/** A pipeline, in which quotes protect what would end it. */
const PIPELINE = /(?:"[^"]*"|'[^']*'|[^;&\n|]|\|(?!\|)|(?<=>)&)+/g;
const TARGET = /(?:>>?|\b(?:tee(?: -a)?|Set-Content|Add-Content|Out-File) ) ?["']?([^\s"'|;&<>]+)/g;
const WORD = /[^\s"'`<>=(),|{}]+/g;
const ARGUMENT = /"([^"]*)"|'([^']*)'|([^\s"'|<>]+)/g;

/** These print names and facts, never what a file holds. */
const QUIET =
  /^\W*(?:sudo )?(?:ls|ll|find(?!.* -exec)|stat|test|cd|rm|cp|mv|ln|chmod|chown|mkdir|touch|which|wc|file|du|\w+sum|git(?!.* (?:show|diff|grep|cat-file|credential|config)\b))(?: |$)/;
/** These print the id of a container, and the names of secrets. */
const PRINTS_NAMES =
  /^\s*(?:docker|podman) run(?: -\w+)* (?:-d|--detach) |^\s*kubectl (?!.*(?: -o|--output|--template)).*\bget secrets?\b/;
/** A secret that is handed to a program, in a header or a variable, is not one that it is asked for. */
const HANDED_OVER = / (?:-H|--header) (?:"[^"]*"|'[^']*')|\b[A-Z_]+="?\$\{?\w+/g;
const PRINTS_FILE = /(?:^|[\s"'(])(?:cat|head|tail|less|more|bat|type|Get-Content|base64|xxd|tr)\s|</;
const PRINTS_VARIABLE = /(?:^|[\s"'(])(?:echo|printf|printenv|Write-Output|Write-Host)\s([^|>]{0,1024})$|^(\$env:\w+)$/;
const VARIABLE = /(?:\$\{?(?:env:)?|%)(\w+)/g;
const PRINTS_ONLY_THAT = /^\s*(?:printenv \w+|echo "?\$\{?\w+\}?"?)\s*$/;
/** A store of secrets is asked for one: by its own name, or by a verb beside the word "secret". */
const STORE =
  /\b(?:vault (?:kv get|read)|op (?:read|item get)|(?:go)?pass show|sops (?:-d|decrypt)|keyring get|account keys (?:list|renew)|secret-tool lookup|(?:get|read|show|view|access)[ -]secrets?|secrets?(?: versions)? (?:get|read|show|view|access|download|reveal))\b|--(?:with-)?decrypt/;

/** A new secret is made and printed. Fewer random bytes make a name, and what `$(…)` or `>` takes is not printed. */
const GENERATES =
  /^(?!.*(?:\$\(|`| >)).*?\b(?:(?:openssl rand -\w+ |randomBytes\(|secrets\.token_\w+\()(?:1[2-9]|[2-9]\d|\d{3})\b|pwgen\b|wg gen(?:key|psk)|key:generate)/;

/** Whether a word names a secret, as `API_KEY`, `print-access-token` and `getPassword` do. */
export const isAskFor = (word: string): boolean =>
  !/\.\w{1,4}$/.test(word) &&
  (kindOfName(word) !== undefined || /(?:^|[\W_])(?:secrets?|password|credentials?)(?:$|[\W_])/i.test(word));

/** Most pipelines do not, and need no closer reading. */
const mayConcernSecret = (pipeline: string): boolean =>
  NAME_STEM.test(pipeline) || FILE_KEYWORD.test(pipeline) || /vault|op (?:read|item)|sops|decrypt|rand/.test(pipeline);

export function readCommand(command: string): { layouts: Layout[]; written: string[] } {
  const bodies: string[] = [];
  const lines = command.replace(HEREDOC, (_, _quote, _mark, rest, body) => `<<${bodies.push(body) - 1}${rest}`);
  const layouts = new Set<Layout>();
  const written: string[] = [];
  for (const [pipeline] of lines.slice(0, MAX_COMMAND_LENGTH).matchAll(PIPELINE)) {
    if (!mayConcernSecret(pipeline) || QUIET.test(pipeline)) continue;
    for (const layout of printedBy(pipeline.trim())) layouts.add(layout);
    for (const secret of writtenBy(pipeline, bodies)) written.push(secret);
  }
  if (layouts.has("lines") && PRINTS_ONLY_THAT.test(command)) layouts.add("verbatim");
  return { layouts: [...layouts], written };
}

function printedBy(pipeline: string): readonly Layout[] {
  if (PRINTS_NAMES.test(pipeline)) return [];
  const printed = PRINTS_VARIABLE.exec(pipeline)?.slice(1).join("");
  const variables = /\bprintenv /.test(pipeline)
    ? printed?.split(/\W+/)
    : [...(printed ?? "").matchAll(VARIABLE)].map(([, name]) => name!);
  if (STORE.test(pipeline) || variables?.some(surelySecret)) return [...ANY_SETTINGS, "lines", "words"];

  if (GENERATES.test(pipeline)) return ["lines"];

  const read = pipeline.replace(TARGET, " ");
  const words = read.match(WORD) ?? [];
  // `token` is a file's name only to a program that prints files.
  const files = PRINTS_FILE.test(pipeline) ? words : words.filter((word) => /[./]/.test(word));
  // An `echo` of a heading prints no file.
  if (/^echo [^|`(]*$/.test(pipeline)) return [];
  const asks = read.replace(HANDED_OVER, " ").match(WORD)?.some(isAskFor);
  return [...files.flatMap(layoutsOfFile), ...(asks ? ["answer" as const] : [])];
}

function* writtenBy(pipeline: string, bodies: string[]): Iterable<string> {
  const edits = /\bsed\b.{0,256} -i/.test(pipeline);
  const files = [...pipeline.matchAll(edits ? /([^\s"']+)/g : TARGET)].map(([, path]) => path!);
  const literals = /\bsecret\b.{0,256}--from-literal/.test(pipeline);
  const layouts = literals ? (["assignments"] as const) : files.flatMap(layoutsOfFile);
  if (layouts.length === 0) return;

  const body = bodies[Number(/<<(\d+)/.exec(pipeline)?.[1])];
  const source = pipeline
    .replace(TARGET, (target, path) => (layoutsOfFile(path).length > 0 ? " " : target))
    .replaceAll("--from-literal=", " ");
  const given = [...source.matchAll(ARGUMENT)].slice(1).map((argument) => argument.slice(1).join(""));
  const isText = literals || /^\s*(?:echo|printf)\b/.test(pipeline);
  const texts = edits
    ? given.flatMap((script) => (/^s\W/.test(script) ? script.split(script[1]!).slice(2, -1).join(script[1]) : []))
    : given.filter((text) => isText && !/^-\w$|^%s|^\$\w+$/.test(text));
  for (const text of [...texts, body ?? ""].map((text) => text.replaceAll("\\n", "\n").replaceAll('\\"', '"'))) {
    for (const { start, end } of secretsLaidOut(text, layouts)) yield text.slice(start, end);
  }
}
