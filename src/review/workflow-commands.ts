/**
 * A line that GitHub's runner will not obey. It takes `##[command]` anywhere, and `::command` after any indentation.
 * The escapes read the same in JSON.
 */
export const defused = (line: string): string => line.replaceAll("##[", "##\\u005b").replace(/^(\s*)::/, "$1:\\u003a");
