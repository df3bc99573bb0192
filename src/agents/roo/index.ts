// Roo Code, and the Kilo Code extension that forked it, keep Cline's older history with tools of their own.
import type { Agent } from "../agent.ts";
import { textOf } from "../fields.ts";

export const roo: Agent = {
  name: "Roo Code or Kilo Code",
  unread: (record) =>
    record.get("role").is("user") && textOf(record.get("content")).includes("\n# Current Mode\n<slug>"),
};
