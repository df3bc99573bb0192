import type { Command } from "commander";
import { define as defineAudit } from "./ledger-audit.ts";
import { define as defineServe } from "./ledger-serve.ts";

export function define(command: Command): void {
  command.description("serve or audit a ledger, which a run's own signer cannot rewrite");
  defineServe(command.command("serve"));
  defineAudit(command.command("audit"));
}
