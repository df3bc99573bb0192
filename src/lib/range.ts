/** Events by number, written as `12`, `12-40` or `12-`. A number may have the `#` that the page shows. */
export function parseRange(text: string): [first: number, last: number] | undefined {
  const [, first, dash, last] = /^#?(\d+)(-(?:#?(\d+))?)?$/.exec(text) ?? [];
  const range: [number, number] = [Number(first), dash ? Number(last || Infinity) : Number(first)];
  return range[0] <= range[1] ? range : undefined;
}
