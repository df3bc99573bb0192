// The command that docker, kubectl and their like run in a container.
import { type Program, type ShellWord, wordFrom } from "./program.ts";

/** The tool's own arguments, and the command that it runs. */
type ContainerRun = { own: ShellWord[]; commands: [ShellWord[]] };

export const CONTAINER_TOOL: RegExp = /^((docker|podman)(-compose)?|nerdctl|kubectl|oc)$/;

/** Most of docker's options take a value, so these are the ones that do not. */
const SWITCH =
  /^(-[ditTPqD]+|--(rm|detach|interactive|tty|privileged|init|read-only|publish-all|quiet(-\w+)?|no-[\w-]+|build|service-ports|use-aliases|remove-orphans|sig-proxy|oom-kill-disable|debug|tls(verify)?|compatibility|dry-run|help))$/;

export function inContainer({ name, args }: Program): ContainerRun | undefined {
  if (name === "kubectl" || name === "oc") {
    const end = args.findIndex(({ text }) => text === "--");
    const runs = end > 0 && args.slice(0, end).some(({ text }) => /^(exec|run|debug)$/.test(text));
    return runs ? started(args.slice(0, end), args.slice(end + 1)) : undefined;
  }
  let runs = false;
  let entrypoint: ShellWord[] = [];
  for (let at = 0; at < args.length; at++) {
    const word = args[at]!;
    if (word.text.startsWith("-")) {
      const isValued = /^(-[dit]*[a-zA-Z]|--[\w-]+)$/.test(word.text) && !SWITCH.test(word.text);
      if (isValued) at++;
      if (word.text === "--entrypoint") entrypoint = args.slice(at, at + 1);
      else if (word.text.startsWith("--entrypoint=")) entrypoint = [wordFrom(word, "--entrypoint=".length)];
    } else if (runs) {
      // This operand is the image, the container or the service.
      return started(args.slice(0, at + 1), [...entrypoint.filter(({ text }) => text), ...args.slice(at + 1)]);
    } else if (/^(run|exec)$/.test(word.text)) runs = true;
    else if (!/^(compose|container)$/.test(word.text)) return undefined;
  }
  return undefined;
}

/** Options in the place of a command are for the image's own program, which is not known. */
const started = (own: ShellWord[], command: ShellWord[]): ContainerRun | undefined =>
  command[0] && !command[0].text.startsWith("-") ? { own, commands: [command] } : undefined;
