// Tells a secret from the other things that stand where one could.

const REFERENCE =
  /^(?:\$[A-Za-z_]\w*|%\w+%|(?:%\(?\w*\)?[sv]:?){1,4}|\{[\w.]*\}|<.{0,256}>|\[.{0,256}\]|__\w+__)$|\$[{(]|\{\{|#\{|^\$env:/;
const FILLER =
  /^(.)\1{0,256}$|x{4}|\*{3}|\.{3}|…|•|\[masked:|^(?:your|insert|replace)[\W_]|[_-]here$|redacted|placeholder/i;
const LOCATION = /^(?:[~.]{0,2}(?:\/[a-z.][\w.-]*){2,32}$|[~.]{1,2}\/|[A-Z]:\\|[a-z]+:\/\/)/;

/** A variable, a template, a path or a blank to fill in. */
export const standsForSecret = (value: string): boolean =>
  REFERENCE.test(value) || FILLER.test(value) || LOCATION.test(value);

/** Made by a generator: names in code have few changes between letters and digits, or between cases. */
export function looksRandom(value: string): boolean {
  if (value.length < 12 || /\s/.test(value)) return false;
  const sample = value.slice(0, 128);
  const changes = sample.match(/[A-Za-z](?=\d)|\d(?=[A-Za-z])/g)?.length ?? 0;
  const humps = sample.match(/[a-z][A-Z]/g)?.length ?? 0;
  return changes >= 3 || (sample.length >= 16 && (humps + changes) * 5 >= sample.length) || /\d{6}/.test(sample);
}
