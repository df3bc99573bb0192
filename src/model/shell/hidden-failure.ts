// Whether a shell text can exit 0 although one of its commands failed. It can, unless it is made only of forms in which
// every failure is known to show.
import type * as Bash from "unbash";
import { parse } from "unbash";
import {
  alwaysFails,
  argumentsOf,
  assignedBy,
  isNegated,
  isQuestion,
  negatedIn,
  programFrom,
  programOf,
  STEERS,
  substitutesWork,
} from "./check-forms.ts";
import { UNSEEN } from "./found.ts";
import { nameOf, type Program, textsOf } from "./program.ts";
import { SHELLS, startedBy } from "./starters.ts";

interface HiddenFailure {
  /** A clause about the text, and a sentence that says what to write instead. */
  reason: string;
  remedy: string;
}

type FoundForm = HiddenFailure | undefined;

const because = (reason: string, remedy: string): HiddenFailure => ({ reason, remedy });
const JOIN = "Join its commands with &&";
const SCRIPT = "Put it in a script that exits with the status of its tests";
const GOES_ON = because("it goes on after a failure before ; or a new line, or in a loop", JOIN);
const FALLBACK = because("what follows || can succeed after a failure", "Leave that out, or end it with `exit 1`");
const CONDITION = because("the failure of a condition is not heeded", `${JOIN}, or end that branch with \`exit 1\``);

/** Where in the text a command stands. */
interface CommandPlace {
  errexit: boolean;
  pipefail: boolean;
  /** The shell ignores `-e` here: in a condition, or to the left of `&&` or `||`. */
  isTested: boolean;
  /** More may run after it, so its status is lost unless its failure ends the shell. */
  isFollowed: boolean;
  /** What has been seen in the whole text. */
  seen: { question?: boolean; work?: boolean };
}

/** Says what could hide a failure, if anything. `strict` is for a shell with `-e` and `pipefail`. */
export const hiddenFailure = (text: string, strict: boolean): FoundForm =>
  inText(text, { errexit: strict, pipefail: strict });

function inText(text: string, options: Pick<CommandPlace, "errexit" | "pipefail">): FoundForm {
  const { commands, errors = [] } = parse(text);
  if (errors.length > 0) return because("it cannot be read as shell", "Correct it");
  if (commands.length === 0) return because("it has no command", "Give the command that runs the tests");
  const seen: CommandPlace["seen"] = {};
  const found = inList(commands, { ...options, isTested: false, isFollowed: false, seen });
  // In `test -f out || echo missing`, the question is the check.
  return found ?? (seen.question && !seen.work ? CONDITION : undefined);
}

function firstOf<T>(items: readonly T[], look: (item: T) => FoundForm): FoundForm {
  return items.map(look).find(Boolean);
}

const tested = (place: CommandPlace): CommandPlace => ({ ...place, isTested: true, isFollowed: false });

/** For what fails only by its status, and so relies on `-e` to end the shell. */
const unheeded = ({ isFollowed, errexit, isTested }: CommandPlace): FoundForm =>
  isFollowed && (isTested || !errexit) ? GOES_ON : undefined;

function inList(statements: readonly Bash.Statement[], outer: CommandPlace): FoundForm {
  const place = { ...outer };
  for (const [at, { command, background }] of statements.entries()) {
    if (background) return because("nothing heeds a command before &", SCRIPT);
    const [name, ...args] = argumentsOf(command);
    if (name === "set" && !turnsOff(args)) {
      Object.assign(place, optionsIn(args));
      // `set` succeeds, but a substitution in it may not.
      const found = inSubstitutions(command);
      if (found) return found;
      continue;
    }
    const found = inNode(command, { ...place, isFollowed: outer.isFollowed || at < statements.length - 1 });
    if (found) return found;
  }
  return undefined;
}

function inNode(node: Bash.SyntaxNode, place: CommandPlace): FoundForm {
  const alone = { ...place, isFollowed: false };
  switch (node.type) {
    case "Command":
      return inCommand(node, place);
    case "TestCommand":
    case "ArithmeticCommand":
      place.seen.work = true;
      return inSubstitutions(node) ?? unheeded(place);
    case "AndOr":
      return inChain(node, node.commands.length - 1, place);
    case "Pipeline":
      if (isNegated(node)) return inNegation(node, place);
      if (node.commands.length > 1 && !place.pipefail)
        return because("a pipe hides a failure before it", "Give that shell `-o pipefail`, or leave out the pipe");
      return unheeded(place) ?? firstOf(node.commands, (one) => inNode(one, alone));
    case "CompoundList":
      return inList(node.commands, place);
    case "BraceGroup":
      return inNode(node.body, place);
    case "Subshell":
      return unheeded(place) ?? inNode(node.body, alone);
    case "Redirected":
      return firstOf(node.redirects, inSubstitutions) ?? inNode(node.command, place);
    case "If":
      return inIf(node, place);
    case "Case":
      return (
        inSubstitutions(node.word) ??
        firstOf(node.items, ({ body, terminator = ";;" }) =>
          inNode(body, { ...place, isFollowed: place.isFollowed || terminator !== ";;" }),
        )
      );
    case "For":
      return firstOf(node.wordlist ?? [], inSubstitutions) ?? inNode(node.body, { ...place, isFollowed: true });
    case "ArithmeticFor":
      return inNode(node.body, { ...place, isFollowed: true });
    case "While":
      return asks(node.clause, place) ? inNode(node.body, { ...place, isFollowed: true }) : CONDITION;
    default:
      return because("it has a function, or another form in which a failure is not known to show", SCRIPT);
  }
}

/** A question, such as `test -d deps`, may be answered no without anything having failed. */
function asks(node: Bash.SyntaxNode, { seen }: CommandPlace): boolean {
  seen.question ||= isQuestion(node);
  return isQuestion(node);
}

/** `! grep -r TODO src` is a check of its own, though `-e` never heeds it. */
function inNegation(node: Bash.Pipeline, place: CommandPlace): FoundForm {
  if (!isQuestion(node)) return because("! turns a failure into a success", SCRIPT);
  place.seen.work = true;
  return place.isFollowed ? GOES_ON : undefined;
}

/** The chain as far as its command at `last`. */
function inChain(chain: Bash.AndOr, last: number, place: CommandPlace): FoundForm {
  const command = chain.commands[last]!;
  if (last === 0) return inNode(command, place);
  if (chain.operators[last - 1] === "&&")
    return inChain(chain, last - 1, { ...place, isTested: true }) ?? inNode(command, place);
  const handling = alwaysFails(command, true);
  if (handling) return inChain(chain, last - 1, tested(place)) ?? inHandler(handling, place);
  return chain.commands.slice(0, last).every((one) => asks(one, place)) ? inNode(command, place) : FALLBACK;
}

/** What runs after a failure, and itself always fails. */
function inHandler(handling: ReturnType<typeof alwaysFails>, place: CommandPlace): FoundForm {
  place.seen.work = true;
  return handling === "exits" ? undefined : unheeded(place);
}

function inIf(node: Bash.If, place: CommandPlace): FoundForm {
  const negated = negatedIn(node.clause);
  const [onFailure, onSuccess] = negated ? [node.then, node.else] : [node.else, node.then];
  if (node.elif.length === 0 && onFailure && alwaysFails(onFailure) && !isQuestion(node.clause)) {
    const inClause = inNode(negated ?? node.clause, tested(place));
    return inClause ?? inHandler(alwaysFails(onFailure), place) ?? (onSuccess && inNode(onSuccess, place));
  }
  const branches = [node, ...node.elif];
  if (!branches.every(({ clause }) => asks(clause, place))) return CONDITION;
  const bodies = [...branches.map(({ then }) => then), ...(node.else ? [node.else] : [])];
  return firstOf(bodies, (body) => (alwaysFails(body) ? inHandler(alwaysFails(body), place) : inNode(body, place)));
}

function inCommand(node: Bash.Command, place: CommandPlace): FoundForm {
  if (alwaysFails(node)) return inHandler(alwaysFails(node), place);
  const program = programOf(node);
  if (!/^(echo|printf|true|:|cat|tail)$/.test(program.name ?? "?")) place.seen.work = true;
  const assigned = assignedBy(node);
  // Only some shells keep `-e` inside a substitution.
  const inWords = assigned ? inList(assigned.commands, tested(place)) : inSubstitutions(node);
  const endsEarly = program.name === "exec" && program.args.length > 0 && place.isFollowed;
  return inWords ?? (endsEarly ? steering("exec") : inProgram(program)) ?? unheeded(place);
}

const steering = (name: string): HiddenFailure =>
  because(`\`${name}\` can change what runs, or the status with which it ends`, SCRIPT);

const inSubstitutions = (node: Bash.SyntaxNode): FoundForm =>
  substitutesWork(node)
    ? because("nothing heeds a failure inside $(…)", "Assign it first, as in `out=$(…) && …`")
    : undefined;

function inProgram(program: Program): FoundForm {
  const { name = "", words, args, input } = program;
  const texts = textsOf(args);
  if (STEERS.has(name)) return steering(name);
  if (name === "set" && turnsOff(texts)) return because("it turns off -e or pipefail", "Leave them on");
  if (name === "find" && texts.includes(";"))
    return because("find ignores the status of `-exec … ;`", "Use `find … -print0 | xargs -0 -n1 …`");
  // A shell with no operand reads its commands from whatever may be piped into it.
  const started = startedBy(program, program);
  const own = textsOf(started?.own ?? []);
  if (/^(docker|podman)/.test(name) && own.some((text) => /^(-[it]*d[it]*|--detach)$/.test(text)))
    return because("nothing heeds a command in a detached container", "Leave out -d");
  if (started?.script) {
    if (started.windows) return /[;|&\n]/.test(started.script.text) ? steering(name) : undefined;
    const text = started.script.text.replaceAll(UNSEEN.text, () => "$ITEM");
    if (/^\$\S*$/.test(text)) return because("it gives a shell commands that are known only at run time", SCRIPT);
    // Another shell inherits no option.
    return inText(text, { errexit: false, pipefail: false, ...(SHELLS.has(name) && optionsIn(own)) });
  }
  // A program that is not known to start others may still be given `sh -c`.
  const shell = words.findIndex((word, at) => at > 0 && SHELLS.has(nameOf(word) ?? "") && /^-/.test(texts[at] ?? ""));
  const commands = started?.commands ?? (shell > 0 ? [words.slice(shell)] : []);
  return firstOf(commands, (command) => inProgram({ ...programFrom(command), input }));
}

const turnsOff = (args: string[]): boolean => Object.values(optionsIn(args)).includes(false);

/** The options that these arguments of `set`, or of a shell, turn on or off. */
function optionsIn(words: string[]): { errexit?: boolean; pipefail?: boolean } {
  const options: { errexit?: boolean; pipefail?: boolean } = {};
  for (const [at, word] of words.entries()) {
    if (word === "--") break;
    if (/^[-+][a-z]*e/.test(word)) options.errexit = word.startsWith("-");
    else if (word === "errexit" || word === "pipefail") options[word] = words[at - 1]?.startsWith("-") ?? false;
  }
  return options;
}
