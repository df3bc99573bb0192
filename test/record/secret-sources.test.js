// Values that are secrets because of where they come from.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { importLog } from "runproof";
import { beforeEach, expect, test } from "vitest";
import { MARKER } from "../../src/format/marker.ts";
import { jsonl, scratch } from "../support/cli.js";
import { ownHome } from "../support/proofs.js";

beforeEach(() => void ownHome());

const shell = (command) => ["run_command", { command }];
const base64 = (text) => Buffer.from(text).toString("base64");
const CODEX =
  "Chunk ID: 5f2a1b\nWall time: 0.0100 seconds\nProcess exited with code 0\nOriginal token count: 7\nOutput:\n";
const HARMLESS = [
  "PORT=3000\nDEBUG=true\nNODE_ENV=production\nAPP_NAME='My Shop'\nDB_HOST=db.internal.example.com\nDB_USER=app01",
  "REDIS=10.0.0.12:6379\nSITE=https://shop.example.com/api/v2?lang=en\nUPLOADS=/var/lib/shop/uploads\nDATA=./data/a.db",
  "AWS_REGION=us-east-1\nLLM=claude-3-5-sonnet-20241022\nLOCALE=en_US.UTF-8\nTZ=Europe/Berlin\nTTL=15m\nMAIL=ops@example.com",
  `ORIGINS=http://localhost:3000,https://a.example\nFLAGS=search,checkout\nAPI_KEY=\nTOKEN=\${CI_TOKEN}\n# See the wiki`,
  "GIT_SHA=9fceb02d0ae598e95dc970b74767f19372d61af8\nSTRIPE=your-key-here\nCACHE_STORE=database\nMAX_TOKENS=4096",
].join("\n");

/** Each is a call and its output. In the proof, `§` must be a marker, and all else must stay. */
const CASES = [
  [shell("cat .env"), `${HARMLESS}\nMAILGUN=§\nexport B="§" # old\n# C=§\nD = '§'\r\n`],
  [shell("cd api && cat -n ../.env.production | head"), "     1\tPORT=3000\n     2\tMAILGUN=§\n"],
  [shell("ssh prod 'sudo cat /srv/app/prod.env'"), "HOOK=https://hooks.example.com/in/§\nMQ=amqp://app:§@mq/shop"],
  [shell("cat .env src/a.py"), "A=§\nx = make(1, 2)\nconst y = z9Y8x7W6(v5);\n"],
  [shell("grep MAILGUN .env | cut -d= -f2"), "§\n"],
  [shell("grep -rn MAILGUN ."), "./.env:3:MAILGUN=§\n./run.sh:9:MAILGUN=aB3dE6gH9jK2\n./api/.env.local:MAILGUN=§"],
  [shell("git diff"), "+++ b/.env\n@@ -1 +1 @@\n-A=§\n+A=§\n+++ b/run.sh\n+A=aB3dE6gH9jK2\n"],
  [shell("tail .e* run.sh"), "==> .env <==\nA=§\n\n==> run.sh <==\nA=aB3dE6gH9jK2\n"],
  [shell("cat ~/.netrc"), "machine a.example login me password §\nmachine b.example\n  password §\n"],
  [shell("cat ~/.pgpass"), "db:5432:shop:app:§\n*:*:*:postgres:§\n"],
  [shell("cat ~/.npmrc"), "registry=https://registry.npmjs.org/\n//npm.example.com/:_auth=§\n"],
  [shell("cat ~/.git-credentials"), "https://§@git.example.com\nhttps://me:§@git.example.org\n"],
  [shell("cat ~/.aws/credentials"), "[default]\nregion = eu-west-1\nsession = §\n"],
  [shell("cat credentials.json"), '{\n  "type": "service_account",\n  "refresh": "§"\n}\n'],
  [shell("cat config/secrets.yml"), "production:\n  host: db.example.com\n  mailgun: §\n"],
  [shell("cat /run/secrets/db"), "§"],
  [shell("cat config/master.key; echo; cat ~/.vault-token"), "§\n§"],
  [
    shell("kubectl get secret db -o yaml"),
    "apiVersion: v1\ndata:\n  dsn: ¶\nkind: Secret\nmetadata:\n  name: db-2\ntype: Opaque",
  ],
  [shell("kubectl get secret db -o jsonpath='{.data}'"), '{"dsn":"¶"}'],
  [shell("kubectl get secret db -o jsonpath='{.data.dsn}' | base64 -d"), "§"],
  [shell("cat all.yml"), "kind: Secret\nstringData:\n  dsn: §\n---\nkind: ConfigMap\ndata:\n  a: aB3dE6gH9jK2\n"],
  [shell("cat db.json"), '{"data":{"dsn":"¶"},"kind":"Secret"}'],
  [shell("printenv API_KEY"), "§\n"],
  [shell('echo "it is $DEPLOY_TOKEN now"'), "it is § now\n"],
  [shell("gh auth token"), "§\n"],
  [shell("gcloud auth print-access-token"), "§\n"],
  [shell("aws ecr get-login-password"), "§\n"],
  [shell("vault kv get kv/shop"), "==== Data ====\nKey        Value\n---        -----\nmailgun    §\nversion    3\n"],
  [shell("op read op://shop/db/dsn"), "§\n"],
  [
    shell("aws secretsmanager get-secret-value --secret-id shop"),
    '{\n "Name": "shop",\n "SecretString": "{\\"dsn\\":\\"§\\"}"\n}',
  ],
  [shell("security find-generic-password -s shop -w"), "§\n"],
  [shell("heroku config:get MAILGUN_API_KEY"), "§\n"],
  [["exec_command", { cmd: "gh auth token" }], `${CODEX}§\n`],
  [["shell", { command: ["bash", "-lc", "cat .env"] }], '{"output":"A=§\\nB=§","metadata":{"exit_code":0}}'],
  [
    ["run_shell_command", { command: "cat .env" }],
    { output: "Command: cat .env\nDirectory: (root)\nOutput: A=§\nB=§" },
  ],
  [["Read", { file_path: "/shop/.env" }], "     1→PORT=3000\n     2→A=§\n3\tB=§"],
  [["Read", { file_path: "C:\\shop\\token.txt" }], [{ type: "text", text: "1\t§\n" }]],
  [["read", { filePath: "/shop/.env" }], "<file>\n00001| A=§\n2: B=§\n</file>"],
  [["read_file", { path: ".env" }], "1 | A=§\n"],
  [["Grep", { pattern: "A", glob: ".env*" }], "3:A=§\n4-B=§"],
  [["search_file_content", { pattern: "A" }], "---\nFile: .env\nL3: A=§\n---\nFile: a.sh\nL3: A=aB3dE6gH9jK2\n"],
  [["grep", { pattern: "A" }], "Found 2 matches\n/shop/.env:\n  Line 3: A=§\n\n/shop/a.sh:\n  Line 3: A=aB3dE6gH9jK2"],
  [["mcp__files__read_text_file", { path: ".env" }], { content: [{ type: "text", text: "A=§" }] }],
  [["mcp__cloud__get_secret", { name: "shop" }], { content: [{ type: "text", text: "§" }] }],
  [["Write", { file_path: ".env", content: `${HARMLESS}\nA=§\n` }], "File created"],
  [["Edit", { file_path: ".env", old_string: "§", new_string: "A=§" }], "     4\tB=§"],
  [
    ["apply_patch", "*** Begin Patch\n*** Add File: .env\n+A=§\n*** Add File: a.sh\n+A=aB3dE6gH9jK2\n*** End Patch"],
    "Done",
  ],
  [shell("cat > .env <<'EOF'\nPORT=3000\nA=§\nEOF\necho 'B=§' >> .env; echo C=aB3dE6gH9jK2 > a.sh"), ""],
  [shell("sed -i 's/^A=.*/A=§/' .env && printf %s § | tee api_key.txt"), ""],
  [shell("kubectl create secret generic db --from-literal=dsn=§"), "secret/db created"],
  [shell("git show HEAD~1:.env"), "A=§\n# old: B=§\n"],
  [shell("bat env.production"), "   1 │ A=§\n"],
  [shell("az storage account keys list -n shop"), '[{"keyName":"key1","value":"§"}]'],
  [["mcp__browser__type", { element: "Password field", text: "§" }], "Done"],
  [shell("cat ~/.pi/agent/*.json"), '{"a":{"type":"oauth","access":"§","refresh":"§"},"b":{"type":"api","key":"§"}}'],
  [shell("cat agent/auth-profiles.json"), '{"profiles":{"a":{"provider":"acme","key":"§"}}}'],
  [
    ["mcp__shop__status", {}],
    {
      é: "é",
      logins: [
        { access: "§", refresh: "§" },
        { key: "§", type: "api" },
      ],
    },
  ],
  [["mcp__shop__start", { env: { USERS: "ann:§,bob:§" } }], "Done"],
  [["shell", { command: ["mysql", "-e", 'select "é"', "-u", "root", "-p§", "shop"] }], "1"],
  [["mcp__box__exec", { program: "curl", args: ["-u", "bob:§", "shop.io"] }], "ok"],
  [shell("openssl rand -hex 32"), "§\n"],
  [shell('python3 -c "import secrets; print(secrets.token_urlsafe(32))"'), "§\n"],
  [shell("php artisan key:generate --show"), "§\n"],
  [["mcp__shop__settings", {}], { apiKeys: { maps: "§", search: "§" }, tokens: { input: 1200 } }],

  [shell("ID=$(openssl rand -hex 16); git rev-parse HEAD"), "9fceb02d0ae598e95dc970b74767f19372d61af8\n"],
  [shell("docker run -d --env-file .env shop"), "4c01db0b339c4c01db0b339c\n"],
  [shell('curl -H "Authorization: Bearer $TOKEN" shop.io/jobs | jq -r .id'), "4fa85f64-5717-4562-b3fc-2c963f66afa7\n"],
  [shell("kubectl get secrets"), "NAME                  TYPE     DATA\ndb-creds-7f9c8b6d5k   Opaque   2\n"],
  [shell("cat .env.example"), "A=aB3dE6gH9jK2\n"],
  [shell("git add .env && git rev-parse HEAD"), "9fceb02d0ae598e95dc970b74767f19372d61af8\n"],
  [shell("grep -rl token src"), "src/auth/OAuth2Client4.ts\n"],
  [shell("grep -c password README.md"), "12\n"],
  [shell("echo $MAX_TOKENS"), "4096\n"],
  [shell("npm test -- token"), "ok\n"],
  [shell("printenv API_KEY"), "bash: printenv: command not found\n"],
  [shell('[ -n "$TOKEN" ] && echo configured'), "configured\n"],
  [shell("cat src/token.ts"), "A=aB3dE6gH9jK2\n"],
];

async function sealed(cases, secretOf) {
  const fill = (value) =>
    JSON.parse(JSON.stringify(value).replace(/[§¶]/g, (sign) => (sign === "§" ? secretOf() : base64(secretOf()))));
  const log = cases.flatMap(([[tool, input], output], id) => [
    { type: "tool_called", call_id: id, tool, input: fill(input) },
    { type: "tool_result", call_id: id, output: fill(output) },
  ]);
  const { path } = await importLog(Buffer.from(jsonl(log)), { out: `${scratch()}/` });
  const { trace } = JSON.parse(readFileSync(path, "utf8").replace(MARKER, "§"));
  return cases.map((_, id) => [
    [trace[2 * id + 1].tool, trace[2 * id + 1].content.input],
    trace[2 * id + 2].content.output,
  ]);
}

const expected = (cases) => JSON.parse(JSON.stringify(cases).replaceAll("¶", "§"));

test.each([
  ["hex", (digest) => digest.toString("hex").slice(0, 32)],
  ["letters and digits", (digest) => digest.toString("base64").replace(/\W/g, "").slice(0, 20)],
])("what the call gives away is masked, and nothing else: %s", async (_, spell) => {
  let count = 0;
  const secretOf = () => spell(createHash("sha256").update(`${count++}`).digest());
  expect(await sealed(CASES, secretOf)).toEqual(expected(CASES));
});

test.each([
  "Summer2026!",
  "hunter22",
  "kT9(vB2#mQ7x",
  "kT9=vB2+mQ/7x==",
  "-x7,Qp@2Lz;9",
  "correct-horse-battery-staple",
])("%s is a secret under any name", async (secret) => {
  for (const one of [
    [shell("cat .env"), "A=§\nB=1"],
    [shell("gh auth token"), "§\n"],
  ])
    expect(await sealed([one], () => secret)).toEqual([one]);
});

test.each(["swordfish", "correct horse battery"])("%s is a secret where it is the whole answer", async (secret) => {
  const cases = [[shell("printenv DB_PASSWORD"), "§\n"]];
  expect(await sealed(cases, () => secret)).toEqual(cases);
});
