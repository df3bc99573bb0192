const MOST_SLIPS = 2;

/** The word that a mistyped one was probably meant to be. */
export function nearest(typed: string, words: string[]): string | undefined {
  const slips = words.map((word) => editsBetween(typed.toLowerCase(), word));
  const fewest = Math.min(...slips);
  return fewest <= MOST_SLIPS ? words[slips.indexOf(fewest)] : undefined;
}

/** How many characters must be added, removed or replaced. */
function editsBetween(a: string, b: string): number {
  let above = Array.from({ length: b.length + 1 }, (_, at) => at);
  for (let i = 0; i < a.length; i++) {
    const row = [i + 1];
    for (let j = 0; j < b.length; j++)
      row.push(Math.min(row[j]! + 1, above[j + 1]! + 1, above[j]! + Number(a[i] !== b[j])));
    above = row;
  }
  return above.at(-1)!;
}
