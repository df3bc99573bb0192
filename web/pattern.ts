/** Finds that very text in any case, and captures it. */
export const patternOf = (text: string): RegExp => new RegExp(`(${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i");
