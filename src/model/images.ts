// The images in an event. Every agent wraps them in its own way, so they are told by their content.
import { Json } from "../lib/json/json.ts";
import { END, ENTRY, QUOTE, SPAN, START } from "../lib/json/scan.ts";

/** Only raster types, which can hold no script and name no address. */
export interface Image {
  type: "png" | "jpeg" | "gif" | "webp";
  bytes: number;
  base64: string;
}

/** How each type's signature reads in base64. WebP's has the file's length in the middle. */
const SIGNATURES: Record<Image["type"], RegExp> = {
  png: /^iVBORw0KGg/,
  jpeg: /^\/9j\//,
  gif: /^R0lGOD[dl]h/,
  webp: /^UklGR.{6}[BFJNRVZdhlptx159]XRUJQ/,
};
const DATA_URL = /^data:[\w/+.-]{0,40};base64,/;
/** The first two characters of all of those in JSON, where a slash may be escaped. */
const OPENINGS = new Set(
  ["iV", "/9", "R0", "Uk", "da", "\\/"].map((pair) => (pair.charCodeAt(0) << 8) | pair.charCodeAt(1)),
);
const SHORTEST = 32;

/** The image that a string is, in base64 or as a `data:` address. */
export function imageOf(value: Json): Image | undefined {
  const base64 = value.string()?.replace(DATA_URL, "") ?? "";
  const type = (Object.keys(SIGNATURES) as Image["type"][]).find((type) => SIGNATURES[type].test(base64));
  if (!type || base64.length < SHORTEST) return undefined;
  const digits = base64.replace(/==?$/, "");
  return /[^A-Za-z\d+/]/.test(digits) ? undefined : { type, bytes: Math.floor(digits.length * 0.75), base64 };
}

/** At any depth. It runs on every event, so it decodes no string that cannot be one. */
export function imagesIn({ text, entry }: Json): Image[] {
  const { bytes, tape } = text;
  const images: Image[] = [];
  for (let at = entry; at < entry + tape[entry + SPAN]!; at += ENTRY) {
    const start = tape[at + START]!;
    if (tape[at + END]! - start < SHORTEST || bytes[start] !== QUOTE) continue;
    const image = OPENINGS.has((bytes[start + 1]! << 8) | bytes[start + 2]!) && imageOf(new Json(text, at));
    if (image) images.push(image);
  }
  return images;
}

export const describeImage = ({ type, bytes }: Image): string =>
  `${type.toUpperCase()} image, ${bytes < 1000 ? `${bytes} bytes` : `${Math.round(bytes / 1000)} kB`}`;
