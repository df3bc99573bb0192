// Lines of CSV (RFC 4180) whose cells stay text in a spreadsheet.
import { counted } from "./counted.ts";
import { printableLines } from "./printable.ts";

/** Excel holds 32,767 characters in a cell. This leaves room for the mark. */
const CELL_LENGTH = 32_700;
/** A spreadsheet may trim a cell first, and in some languages reads the full-width signs too. */
const FORMULA = String.raw`(?:[^\S\n]|")*[=+\-@＝＋－＠]`;
const STARTS_FORMULA = new RegExp(String.raw`^(?:\t|${FORMULA})`);
/** Excel, when it expects semicolons, does not see our quotes, and starts a cell at each semicolon and line. */
const BEFORE_FORMULA = new RegExp(String.raw`[;\n](?=${FORMULA})`, "g");
const PLAIN = /^\w[\w ./:-]*$/;
/** Without it, Excel reads the file in a legacy encoding. */
export const BYTE_ORDER_MARK = "\ufeff";

function cellOf(value: string | number | undefined): string {
  if (typeof value !== "string") return value === undefined ? "" : String(value);
  if (value === "" || (value.length < 100 && PLAIN.test(value))) return value;
  let text = printableLines(value.slice(0, CELL_LENGTH + 1));
  if (text.length > CELL_LENGTH || value.length > CELL_LENGTH) {
    text = `${text.slice(0, CELL_LENGTH).toWellFormed()}… [cut: ${counted(value.length, "character")} in all]`;
  }
  return `"${STARTS_FORMULA.test(text) ? "'" : ""}${text.replace(BEFORE_FORMULA, "$&'").replaceAll('"', '""')}"`;
}

export const csvLine = (cells: (string | number | undefined)[]): string => `${cells.map(cellOf).join(",")}\r\n`;
