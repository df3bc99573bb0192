// Which parts of a server's URL and headers are secrets. A server may quote any of them, as in "bad key …".
import { isDistinctive } from "../../../seal/masking/memory.ts";
import { fromBase64, unescaped } from "../../../seal/masking/spellings.ts";
import { looksRandom } from "../../../seal/masking/values.ts";
import type { HttpHeaders } from "./http-headers.ts";

const HARMLESS_HEADER = /^(?:accept.*|content-.*|user-agent|host|origin|referer|mcp-protocol-version)$/;

export function credentialsIn(url: URL, headers: HttpHeaders): string[] {
  const values = Object.entries(headers).flatMap(([name, value]) => (HARMLESS_HEADER.test(name) ? [] : [value]));
  // After a scheme, as in `Bearer …`, or a name, as in a cookie.
  const words = values.flatMap((value) => value.split(/; */)).map((part) => part.replace(/^[\w.-]+[ =]+(?=[^=])/, ""));
  const decoded = words.flatMap((word) => fromBase64(word) ?? []);
  const [user, password] = [unescaped(url.username), unescaped(url.password)];
  const given = [
    ...words,
    ...values.filter((value) => !/\s/.test(value)),
    ...decoded.flatMap((pair) => [pair, pair.slice(pair.indexOf(":") + 1)]),
    password || user,
    password && `${user}:${password}`,
    ...url.searchParams.values(),
  ];
  // Most of a URL names the server, which the proof is meant to say.
  const inPath = url.pathname.split("/").map(unescaped);
  return [...given.filter(isDistinctive), ...[user, ...inPath].filter(looksRandom)];
}
