// Secrets that have no name beside them: a program, a statement or a function takes them at a known place.
import { endOf, lineBefore, valueAt } from "./extent.ts";
import { isSecretValue } from "./names.ts";
import type { Clue, Rule, Secret } from "./rule.ts";
import { isCode, isUnmistakable, looksChosen, looksLikePassword } from "./values.ts";

/** The arguments of one command that come before the one which is wanted. */
const ARGUMENTS = String.raw`(?:[^\n|;&]|\\\n){0,300}?`;
const OPTION_OR_PORTS = /^--?[a-z-]+$|^[\d.]+:[\d:]+$/;
const USER = String.raw`["']?[^\s:"']{1,128}`;
const STRING = String.raw`(?:"[^"\n]{0,128}"|'[^'\n]{0,128}'|[\w$.]{1,64}), ?`;

/** Takes the value that follows `lead`. Where `lead` leaves no doubt, even a plain word is a password. */
function after(clue: string[] | Clue, lead: string, accept: (value: string) => boolean = looksLikePassword): Rule {
  let pattern: RegExp | undefined;
  return {
    clues: [Array.isArray(clue) ? { keywords: clue } : clue],
    *find(text): Iterable<Secret> {
      pattern ??= new RegExp(lead, "g");
      let done = 0;
      for (const { 0: before, index } of text.matchAll(pattern)) {
        const at = index + before.length;
        if (at < done) continue;
        const value = valueAt(text, at, lineBefore(text, at));
        if (!value || isCode(value.text) || OPTION_OR_PORTS.test(value.text)) continue;
        if (accept(value.text) && isSecretValue("password", value.text)) {
          done = endOf(text, value);
          yield { start: value.start, end: done, kind: "password" };
        }
      }
    },
  };
}

const always = (): boolean => true;
const isSurelyPassword = (value: string): boolean =>
  isUnmistakable(value) || looksChosen(value) || /^[\da-f]{32,}$/.test(value);

const USER_OPTION: Clue = {
  keywords: [
    " -u",
    "-u%20",
    "-su ",
    "-ku ",
    "-vu ",
    "-iu ",
    "-fu ",
    "-Lu ",
    "sSu ",
    "sLu ",
    "sku ",
    "sfu ",
    "--user ",
    "--user=",
    "y-user ",
  ],
  confirm: /(?: -u ?|\S+[ =])[^ :,]+[:,]/iy,
};
const SHORT_OPTION: Clue = {
  keywords: [" -p", " -a ", " -k ", " -t ", " -w "],
  confirm: / -\w ?[\\"']*(?=[^ "]{7})[^ ".]*(?:\d|[a-z][A-Z])/y,
};

/** What follows one of a program's options. */
const option = (programs: string[], flag: string, accept?: (value: string) => boolean): Rule =>
  after(programs, String.raw`\b(?:${programs.join("|")})${ARGUMENTS}(?<=\s)(?:${flag})`, accept);

/** What is echoed into a program that reads a password. */
const piped = (keywords: string[], reader: string, prefix = ""): Rule =>
  after(
    keywords,
    String.raw`\b(?:echo(?: -n)?|printf(?: ["']?%s(?:\\n)?["']?)?) ${prefix}(?=\S{1,256} ?\|${ARGUMENTS}${reader})`,
  );

const PUTS_IN_STORE =
  /(?:\bsecrets?[ -](?:set|put|create|add)|\bkv (?:put|patch)|put-parameter|put-secret-value|\bset --secret|\b(?:vercel|netlify) env[ :](?:add|set)|\bmc alias set)( (?:[^\n]|(?<=\\)\n){1,512})/g;
/** A later command is no argument. Without quotes, an argument may follow its name. */
const ARGUMENT = /( (?:&&|\|\|?) |; )|(?<=[ =])(?:[\w.-]+=(?=[^ =]))?(["']?)(\S+?)\2(?= |;? *$|; )/gm;

/** Whatever a command's syntax, the argument that it puts in a store of secrets is the one that looks like a password. */
const putInStore: Rule = {
  clues: [
    {
      keywords: [
        "secret ",
        "secrets ",
        "-secret-",
        "kv put",
        "kv patch",
        "put-param",
        " env add",
        " env:set",
        "alias set",
      ],
      confirm: /(?!secret)|(?<=set --)|secrets? (?:set|put|create|add)/y,
    },
  ],
  *find(text) {
    for (const { 0: command, 1: rest = "", index: at } of text.matchAll(PUTS_IN_STORE)) {
      for (const { 0: argument, 1: ending, 2: quote = "", 3: value = "", index } of rest.matchAll(ARGUMENT)) {
        if (ending) break;
        const isName = /^[a-z\d_.:/=-]+$|^[A-Z\d_.:/-]+$|^[-/@<]|:\/\//.test(value) && !/^[\da-f]{32,}$/.test(value);
        if (isName || isCode(value) || !looksLikePassword(value) || !isSecretValue("password", value)) continue;
        const end = at + command.length - rest.length + index + argument.length - quote.length;
        yield { start: end - value.length, end, kind: "secret" };
      }
    }
  },
};

export const programRules: readonly Rule[] = [
  option(["mysql", "mariadb"], String.raw`-p(?=\S)`, always),
  option(["sshpass"], "-p ?", always),
  option(["redis-cli", "valkey-cli"], "-a |AUTH |auth ", always),
  after(["docker login", "podman login"], String.raw`\b(?:docker|podman) login${ARGUMENTS} -p `, always),
  after(SHORT_OPTION, String.raw`\b(?:sqlcmd|bcp|ipmitool|(?:un)?(?:zip|rar)|7z) ${ARGUMENTS}(?<=\s)-[pP] ?`),
  option(["signtool", "xfreerdp"], "/p[ :]"),
  option(["ssh-keygen"], "-[NP] ", always),
  // Any program's password, beside a user's name; and any program's short option, if the value leaves no doubt.
  after(SHORT_OPTION, String.raw`(?: -[uU] ?| --user(?:name)?[ =]| login |-keychain |mongo)${ARGUMENTS}(?<=\s)-[pP] ?`),
  after(
    SHORT_OPTION,
    " -[akptw] | -[KP] ",
    (value) => !value.includes(":") && (isUnmistakable(value) || (looksChosen(value) && /\W/.test(value))),
  ),
  after(USER_OPTION, String.raw` (?:-u|--user) ["']?[A-Za-z][\w.@-]{0,64}[:,]`, isSurelyPassword),
  after(
    ["net us", "add_user ", "snmp-server ", "operator unseal "],
    String.raw`(?:net user \S+|add_user \S+|snmp-server community|operator unseal) `,
  ),
  after(
    { keywords: ["login", "mask::"], confirm: /(?:login[ =]|login: \w+ \/ |mask::)[^ ]{8}/y },
    String.raw`(?:\blogin[ =]|\blogin: \w+ / |::add-mask::)`,
    isSurelyPassword,
  ),
  after(
    ["jwt.sign(", "jwt.verify(", "jwt.encode(", "jwt.decode(", "createHmac("],
    String.raw`(?:jwt\.\w+|createHmac)\((?:${STRING}|\{[^}\n]{0,128}\}, )(?=["'])`,
  ),
  // An account, as a script announces it.
  after(
    { keywords: [" / "], confirm: /(?<=@[\w.-]+) /y },
    String.raw`@[\w-]{1,64}(?:\.[a-z]{2,16}){1,3} / (?![\w.+-]+@\w+\.)`,
  ),
  putInStore,
  option(["ldap"], "-w "),
  option(["smbclient", "rpcclient"], String.raw`-U ?[^\s%]{1,128}%`, always),
  after(
    USER_OPTION,
    String.raw`\bcurl${ARGUMENTS}(?<=\s)(?:-[a-zA-Z]{0,6}[uU] ?|--(?:proxy-)?user[ =])${USER}:`,
    always,
  ),
  after(["http -a", "https -a", "--auth "], `(?:https? -a|--auth) ${USER}:`),
  after(["htpasswd"], String.raw`htpasswd(?: -\w+){1,4}(?: [^\s|>]+){1,2} (?=\S+(?: *$| *[\n|>&]))`),
  after(["SecureString"], "ConvertTo-SecureString(?: -String)? "),
  piped(
    ["-stdin", "--with-token", "sudo -S", "secret set", "secret create", "secret put"],
    "(?:-stdin|--with-token|sudo -S|secret )",
  ),
  piped(["chpasswd"], "chpasswd", `${USER}:`),
  after(
    { keywords: ["identified "], confirm: /IDENTIFIED|identified (?:by '|with)/y },
    String.raw`IDENTIFIED(?: WITH \w+)? BY |identified(?: with \w+)? by (?=')`,
    always,
  ),
  after(["auth=(", "auth = (", "auth=["], `auth ?= ?[([]${STRING}(?=["'])`),
];
