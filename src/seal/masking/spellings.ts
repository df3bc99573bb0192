// The ways in which one secret may be written.
import { isUtf8 } from "node:buffer";

/** A shorter value's Base64 occurs by chance. */
const MIN_ENCODED_LENGTH = 8;

export const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);

/** Alone, and as the part of a longer text's Base64 that depends on it alone, at each of three alignments. */
function inBase64(text: string): string[] {
  const encodings = ["", " ", "  "].map((before) => {
    const bytes = Buffer.from(before + text);
    return bytes.toString("base64").slice(Math.ceil((before.length * 4) / 3), Math.floor((bytes.length * 4) / 3));
  });
  return [Buffer.from(text).toString("base64").replace(/=+$/, ""), ...encodings];
}

function withEscapes(text: string): string[] {
  if (/^[\w.-]*$/.test(text)) return [text];
  const inUrl = encodeURIComponent(text);
  return [
    text,
    escaped(text),
    escaped(escaped(text)),
    encodeURI(text),
    inUrl,
    inUrl.replace(/[!'()*]/g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`),
    new URLSearchParams({ "": text }).toString().slice(1),
  ];
}

/** Each long line counts alone, since lines get numbered and cut. */
export function spellings(value: string): string[] {
  const lines = value.split(/\r?\n/).filter((line) => line.length >= 16 && !line.startsWith("-----"));
  const texts = [...new Set([value, ...lines])];
  return texts.flatMap((text) => [...withEscapes(text), ...(text.length < MIN_ENCODED_LENGTH ? [] : inBase64(text))]);
}

/** The text that this is the Base64 of, if it is. */
export function fromBase64(encoded: string): string | undefined {
  if (!/^[\w+/-]{4,}={0,2}$/.test(encoded)) return undefined;
  const bytes = Buffer.from(encoded, "base64");
  const text = isUtf8(bytes) ? bytes.toString().trim() : "";
  return text && !/[^\P{Cc}\t\r\n]/u.test(text) ? text : undefined;
}

/** The value without the JSON or URL escapes that it has. */
export function unescaped(value: string): string {
  try {
    return value.includes("\\") ? JSON.parse(`"${value}"`) : decodeURIComponent(value);
  } catch {
    return value;
  }
}
