/** Rows of cells as an aligned Markdown table. The first row is the header; the first column is text. */
export function table(rows) {
  const widths = rows[0].map((_, column) => Math.max(3, ...rows.map((row) => String(row[column]).length)));
  const pad = (cell, column) => String(cell)[column ? "padStart" : "padEnd"](widths[column]);
  const rule = widths.map((width, column) => (column ? ":" : "").padStart(width, "-"));
  return [rows[0], rule, ...rows.slice(1)].map((row) => `| ${row.map(pad).join(" | ")} |`).join("\n");
}
