// Whether a shell text can exit 0 although one of its commands failed.
import { type Command, parse, type Statement, type SyntaxNode } from "unbash";

/** The shell's options at some point of the text. */
interface ShellOptions {
  errexit: boolean;
  pipefail: boolean;
}

/**
 * Says what could hide a failure, if anything. `strict` is for a shell with `-e` and `pipefail`. A failure that the text
 * handles itself, with `if`, `!` or `||`, is not hidden.
 */
export const hiddenFailure = (text: string, strict: boolean): string | undefined =>
  inText(text, { errexit: strict, pipefail: strict });

function inText(text: string, options: ShellOptions): string | undefined {
  const { commands, errors = [] } = parse(text);
  if (errors.length > 0) return "it cannot be read as shell";
  const last = commands.at(-1)?.command;
  if (!last) return "it has no command";
  if (last.type === "AndOr" && last.operators.at(-1) === "||" && alwaysSucceeds(last.commands.at(-1)!))
    return "what follows || always succeeds";
  return inList(commands, options, true);
}

/** `stops` is false where the shell ignores `-e`: anywhere to the left of `&&`. */
function inList(statements: readonly Statement[], outer: ShellOptions, stops: boolean): string | undefined {
  const options = { ...outer };
  for (const [at, { command, background }] of statements.entries()) {
    if (background) return "nothing heeds a command before &";
    if (command.type === "Command" && command.name?.value === "set" && !inCommand(command, options, stops)) {
      Object.assign(options, optionsIn(wordsOf(command)));
      continue;
    }
    const isChain = command.type === "AndOr" && command.operators.at(-1) === "&&";
    if (at < statements.length - 1 && (isChain || !options.errexit || !stops))
      return "it goes on after a failure before ; or a new line";
    const found = inCommand(command, options, stops);
    if (found) return found;
  }
  return undefined;
}

function inCommand(node: SyntaxNode, options: ShellOptions, stops: boolean): string | undefined {
  const inAny = (nodes: readonly SyntaxNode[]) => nodes.map((one) => inCommand(one, options, stops)).find(Boolean);
  switch (node.type) {
    case "AndOr": {
      const last = node.commands.length - 1;
      return node.commands.map((one, at) => inCommand(one, options, stops && at === last)).find(Boolean);
    }
    case "Pipeline":
      return node.commands.length > 1 && !options.pipefail ? "a pipe hides a failure before it" : inAny(node.commands);
    case "CompoundList":
      return inList(node.commands, options, stops);
    case "Redirected":
      return inAny([node.command]);
    case "If":
      return inAny([node.then, ...node.elif.map((branch) => branch.then), ...(node.else ? [node.else] : [])]);
    case "Case":
      return inAny(node.items.map(({ body }) => body));
    case "For":
    case "ArithmeticFor":
    case "While": {
      const last = node.body.commands.at(-1)?.command;
      const handled = last?.type === "AndOr" && last.operators.at(-1) === "||";
      const stopsLoop = handled || (options.errexit && stops && last?.type !== "AndOr");
      return stopsLoop ? inAny([node.body]) : "a loop goes on after a failure";
    }
    case "Subshell":
    case "BraceGroup":
    case "Function":
      return inAny([node.body]);
    case "Command": {
      const words = wordsOf(node);
      if (words[0] !== "set") return inInnerShell(words);
      return Object.values(optionsIn(words)).includes(false) ? "it turns off -e or pipefail" : undefined;
    }
    default:
      return undefined;
  }
}

/** A shell that the text starts with `-c` inherits no option. */
function inInnerShell(words: string[]): string | undefined {
  const shell = words.findIndex((word) => /(^|\/)(ba|da|z|k)?sh$/.test(word));
  const flag = words.findIndex((word, at) => at > shell && /^-[a-z]*c[a-z]*$/.test(word));
  const text = words.findIndex((word, at) => at > flag && !/^([-+]|pipefail$|errexit$)/.test(word));
  if (shell < 0 || flag < 0 || text < 0) return undefined;
  return inText(words[text]!, { errexit: false, pipefail: false, ...optionsIn(words.slice(shell, text)) });
}

/** The options that these arguments of `set`, or of a shell, turn on or off. */
function optionsIn(words: string[]): Partial<ShellOptions> {
  const options: Partial<ShellOptions> = {};
  for (const [at, word] of words.entries()) {
    if (/^[-+][a-z]*e/.test(word)) options.errexit = word.startsWith("-");
    else if (word === "errexit" || word === "pipefail") options[word] = words[at - 1]!.startsWith("-");
  }
  return options;
}

const wordsOf = ({ name, args }: Command): string[] =>
  [name, ...args].flatMap((word) => (word?.type === "Word" ? word.value : []));

const alwaysSucceeds = (node: SyntaxNode): boolean =>
  node.type === "Command" && /^(true|:|echo|printf|exit 0)( |$)/.test(wordsOf(node).join(" "));
