import { AGENTS } from "./index.ts";

const INCIDENTALS = AGENTS.flatMap(({ incidentals = [] }) => incidentals);

/** A tool's input or output, as canonical JSON, without the ids and times that any agent writes into it. */
export const withoutIncidentals = (tool: string, json: string): string =>
  INCIDENTALS.reduce((text, remove) => remove(tool, text), json);
