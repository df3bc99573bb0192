import { UsageError } from "../lib/errors.ts";

export class AddressError extends UsageError {}

/** One spelling for each ledger, with no slash at the end, so that what waits for it is found again. */
export function ledgerAddress(url: string): string {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (!parsed || !/^https?:$/.test(parsed.protocol) || parsed.username || parsed.password || parsed.search) {
    // Not quoted, in case it holds a password.
    throw new AddressError("a ledger's address is an http:// or https:// URL with no user, password or query");
  }
  return parsed.origin + parsed.pathname.replace(/\/+$/, "");
}
