// Secrets in a column that has a secret's name: in what a database or a cloud's tool prints, in CSV, and in an INSERT.
import { lineBefore, matchAt } from "./extent.ts";
import { isSecretValue, kindOfName } from "./names.ts";
import type { Rule, Secret } from "./rule.ts";
import { isCode, looksLikePassword } from "./values.ts";

const HEADING = /(?:password|secret|token|(?:api|access)[ _]?key)\b(?=["`]?(?: *[|│,)\t\r\n]| {2}))/gi;
const LINE = /([^\n]{0,1024})(?:\n|$)/y;
/** The cells of a row, for each way of parting them. */
const CELLS: readonly (readonly [RegExp, RegExp])[] = [
  [/[|│]/, /[^|│]+/g],
  [/\t/, /[^\t]+/g],
  [/\S {2}/, /\S+(?: \S+)*/g],
  [/,/, /(?:'[^']*'|[^,])+/g],
];
const HEADER = /^[\w\s|│,"`.-]+$/;
const RULER = /^[\s|│+:=─┼├┤-]*$/;
const INSERT = /insert into [\w."`]+ ?\(([\w\s,"`]{1,512})\)\s+values/gi;
const TUPLE = /[\s,]{0,32}\(((?:'[^'\n]{0,256}'|\(\)|[^'()]){1,1024})\)/y;

/** The secrets among a row's cells, or undefined if it has not the header's columns. */
function secretsInRow(row: string, at: number, cell: RegExp, header: string): Secret[] | undefined {
  const names = header.match(cell) ?? [];
  const cells = [...row.matchAll(cell)];
  if (names.length < 2 || cells.length !== names.length) return undefined;
  return cells.flatMap(({ 0: padded, index }, column) => {
    const kind = kindOfName(names[column]!);
    const value = padded.trim().replace(/^(["'`])(.*)\1$/, "$2");
    if (!kind || !looksLikePassword(value) || isCode(value) || !isSecretValue(kind, value)) return [];
    const start = at + index + padded.indexOf(value);
    return [{ start, end: start + value.length, kind }];
  });
}

function* inTables(text: string): Iterable<Secret> {
  for (let at = 0, heading = matchAt(HEADING, text, 0); heading; heading = matchAt(HEADING, text, at)) {
    const rest = matchAt(LINE, text, heading.index);
    at = heading.index + (rest?.[0].length ?? 1024);
    const header = (lineBefore(text, heading.index).split('":"').at(-1) + (rest?.[1] ?? "")).trimEnd();
    const cell = rest && HEADER.test(header) && CELLS.find(([parting]) => parting.test(header.trim()))?.[1];
    if (!cell || header.endsWith(",")) continue;
    for (let row = matchAt(LINE, text, at); row?.[0]; row = matchAt(LINE, text, at)) {
      const secrets = RULER.test(row[0]) ? [] : secretsInRow(row[1]!.trimEnd(), at, cell, header);
      if (!secrets) break;
      yield* secrets;
      at += row[0].length;
    }
  }
}

function* inInserts(text: string): Iterable<Secret> {
  for (const { 0: start, 1: header, index } of text.matchAll(INSERT)) {
    let at = index + start.length;
    for (let tuple = matchAt(TUPLE, text, at); tuple; tuple = matchAt(TUPLE, text, at)) {
      at += tuple[0].length;
      yield* secretsInRow(tuple[1]!, at - 1 - tuple[1]!.length, CELLS.at(-1)![1], header!) ?? [];
    }
  }
}

export const tableRule: Rule = {
  clues: [
    {
      keywords: ["password", "secret", "api_key", "api key", "access key"],
      // A heading has another cell after it, or is the last of several.
      confirm:
        /[a-z_]+(?: key)?`?(?: +[|\xe2]|\|| {2}|,\w|\\+t|, \w+[,)])|(?<=(?:[|,\x82]|\\t|\w {2}) *[\\"`]*[\w.-]*(?: \w*)?)[a-z_]+(?: key)?[\\"`]*\\[rn]/iy,
    },
    { keywords: ["insert into"] },
    { keywords: ["token |", "token,", "token  "], confirm: /(?<=[|,] ?\w{0,16}| {2}\w{0,16})token(?!, )/iy },
  ],
  needsWholeText: true,
  *find(text) {
    yield* inTables(text);
    yield* inInserts(text);
  },
};
