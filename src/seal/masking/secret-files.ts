// The files that are kept for secrets, known by their names.

/** How secrets stand in a text. */
export type Layout =
  /** `NAME=value` */
  | "assignments"
  /** `name: value`, members of JSON, and rows of two columns. */
  | "fields"
  | "netrc"
  | "pgpass"
  /** The text is one word. */
  | "answer"
  /** A word on a line of its own. */
  | "lines"
  /** Words that look random, anywhere. */
  | "words"
  /** The text is one line, whatever that holds. */
  | "verbatim";

export const ANY_SETTINGS: readonly Layout[] = ["assignments", "fields", "answer"];

/** Made to be shared, or a program's source. */
const PUBLIC =
  /(?:^|[._-])(?:examples?|samples?|template|tmpl|tpl|dist|defaults?|schema|pub|public)(?:$|[._-])|\.(?:[cm]?[jt]sx?|py|rb|go|rs|java|php|sh|md|html?)$/;
const DOTENV =
  /^\.(?:flask)?env(?:rc)?(?:$|[._*-])|^(?!process\.|import\.meta\.)[\w*.-]+\.env$|^\.dev\.vars|^env\.(?:prod(?:uction)?|staging|dev(?:elopment)?|local)$/;
const TOOL_SETTINGS =
  /(?:^|\/)(?:\.(?:npmrc|yarnrc(?:\.yml)?|pypirc|my\.cnf|s3cfg|boto|dockercfg)|\.docker\/config\.json|\.kube\/config|kubeconfig(?:\.\w+)?|gh\/hosts\.yml|(?:mcp-)?auth(?:-profiles)?\.json|rclone\.conf|[^/]*\.tfvars(?:\.json)?)$/;
/** A browser's cookies and local storage, as Playwright saves them. */
const BROWSER_STATE = /(?:(?:^|\/)\.auth\/[^/]*|storage[_-]?state[^/]*)\.json$/;
const SECRET_NAME =
  /(?:^|[._-])(?:cred(?:ential)?s|secrets?|passw(?:or)?ds?|passphrase|token|(?:api|access|private|master|license)[_-]?keys?|key|service[_-]?account)(?:$|[._-])|^id_(?:rsa|dsa|ecdsa|ed25519)$/;
const SECRET_FOLDER = /(?:^|\/)\.?secrets\/./;
const DATA =
  /^\.?[^.]+$|\.(?:txt|json|ya?ml|toml|ini|conf|cfg|properties|csv|xml|key|pem|token|secret|password|local|bak)$/;

/** None for any other file. */
export function layoutsOfFile(written: string): readonly Layout[] {
  const path = written.replaceAll("\\", "/").toLowerCase();
  if (!FILE_KEYWORD.test(` ${path}.`)) return [];
  // A colon comes after a commit or a host.
  const name = path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf(":")) + 1);
  if (PUBLIC.test(name)) return [];
  if (DOTENV.test(name)) return ["assignments", "answer"];
  if (/^[._]netrc(?:\.|$)|^\.authinfo$/.test(name)) return ["netrc", "answer"];
  if (/^\.pgpass(?:\.|$)|^pgpass\.conf$/.test(name)) return ["pgpass", "answer"];
  if (TOOL_SETTINGS.test(path) || BROWSER_STATE.test(path)) return ANY_SETTINGS;
  const isData = DATA.test(name) && (SECRET_NAME.test(name) || SECRET_FOLDER.test(path));
  return isData || path.includes("/run/secrets") ? [...ANY_SETTINGS, "lines"] : [];
}

/** Every name above holds one of these. */
export const FILE_KEYWORDS = [
  ...[
    ".env",
    "env.prod",
    "env.stag",
    "env.dev",
    "env.local",
    "kenv",
    ".vars",
    "netrc",
    "authinfo",
    "pgpass",
    "npmrc",
    "yarnrc",
    "pypirc",
    ".cnf",
    "s3cfg",
  ],
  ...[
    ".boto",
    ".docker",
    "kube",
    "hosts.yml",
    "auth.json",
    "auth-prof",
    "rclone",
    "tfvars",
    "cred",
    "secret",
    "passw",
    "passph",
  ],
  ...[".auth/", "storagestate", "storage-state", "storage_state"],
  ...["token", "account.", "account-", "account_", "id_rsa", "id_dsa", "id_ec", "id_ed"],
  ...["_key", "-key", ".key", "/key", " key", '"key', "ikey", "skey", "ekey", "rkey"],
];
export const FILE_KEYWORD = new RegExp(FILE_KEYWORDS.join("|").replaceAll(".", "\\."), "i");
