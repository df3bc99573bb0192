// Incidentals are the ids and times that an agent writes into inputs and outputs, and that differ from run to run.

/** Gives the same canonical JSON without them. */
export type Incidental = (tool: string, json: string) => string;

/** A lead for the value of these members. A quote is escaped once for each string of JSON around it. */
export const member = (names: string): string => String.raw`"(?:${names})\\{0,7}": ?\\{0,7}"?`;

/** For those tools, the word or path after any of those leads becomes `0`, which is valid JSON wherever it is. */
export function after(tools: string, ...leads: string[]): Incidental {
  const names = tools.split(" ");
  const pattern = new RegExp(String.raw`(${leads.join("|")})[\w./-]+`, "g");
  return (tool, json) => (names.includes(tool) ? json.replace(pattern, (_, lead: string) => `${lead}0`) : json);
}

/** The same, but only within the agent's own wrapping, where a command's output could have the same words. */
export function within(wrapping: RegExp, tools: string, ...leads: string[]): Incidental {
  const names = tools.split(" ");
  const remove = after(tools, ...leads);
  const pattern = new RegExp(wrapping, "g");
  return (tool, json) => (names.includes(tool) ? json.replace(pattern, (part) => remove(tool, part)) : json);
}

/** All of a call's input, and nothing of its result. */
export const INPUT: RegExp = /^\{"input":.*/;
