// The tokens that name their provider in a prefix. Keys that are meant to be published are left out.

/** Each alphabet is the inside of a character class. */
const HEX = "a-fA-F0-9";
const UPPER = "A-Z0-9";
const PLAIN = "A-Za-z0-9";
const DASHED = "\\w=-";
const DOTTED = "\\w.=-";
const BASE64 = "\\w+/=-";

/** A marker's kind, prefixes of three characters or more, and the alphabet and least length of what follows. */
export type TokenShape = readonly [kind: string, prefixes: string, alphabet: string, length: number];

/** Of two shapes that fit a token, the earlier names its kind. */
export const TOKEN_SHAPES: readonly TokenShape[] = [
  // Models, and services for agents
  ["anthropic-token", "sk-ant-", DASHED, 20],
  ["openai-token", "sk-proj- sk-svcacct- sk-admin-", DASHED, 20],
  ["api-key", "sk-api- sk-or-", DASHED, 60],
  ["api-key", "xai- pplx-", DASHED, 40],
  ["apify-token", "apify_api_", PLAIN, 30],
  ["cerebras-token", "csk-", PLAIN, 40],
  ["devin-token", "cog_", PLAIN, 48],
  ["devin-token", "apk_", BASE64, 80],
  ["e2b-token", "e2b_", HEX, 40],
  ["groq-token", "gsk_", PLAIN, 48],
  ["huggingface-token", "hf_ api_org_", PLAIN, 34],
  ["jina-token", "jina_", DASHED, 48],
  ["langsmith-token", "lsv2_pt_ lsv2_sk_", DASHED, 32],
  ["llamacloud-token", "llx-", PLAIN, 40],
  ["nvidia-token", "nvapi-", DASHED, 56],
  ["pinecone-token", "pcsk_", DASHED, 56],
  ["replicate-token", "r8_", PLAIN, 37],
  ["runpod-token", "rpa_", PLAIN, 30],
  ["tavily-token", "tvly-", DASHED, 32],
  ["together-token", "tgp_v1_", DASHED, 40],
  ["wandb-token", "wandb_v1_", DASHED, 40],

  // Clouds and hosting
  ["alibaba-key-id", "LTAI", PLAIN, 20],
  ["aws-token", "ABSK bedrock-api-key-", BASE64, 28],
  ["cloudflare-token", "cfk_ cfut_ cfat_", PLAIN, 40],
  ["cloudflare-token", "v1.0-", `${HEX}-`, 170],
  ["deno-token", "ddp_ ddo_", PLAIN, 36],
  ["digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", HEX, 64],
  ["fly-token", "fo1_ fm1a_ fm1r_ fm2_", BASE64, 43],
  ["google-token", "AIza AQ.Ab8", DASHED, 35],
  ["google-token", "GOCSPX-", DASHED, 28],
  ["google-token", "ya29.", DOTTED, 20],
  ["google-token", "1//0", DASHED, 40],
  ["heroku-token", "HRKU-", DASHED, 36],
  ["netlify-token", "nfp_ nfc_ nfo_ nfu_ nfb_", PLAIN, 36],
  ["openshift-token", "sha256~", DASHED, 43],
  ["render-token", "rnd_", PLAIN, 28],
  ["scalingo-token", "tk-us-", DASHED, 48],
  ["tailscale-token", "tskey-", DASHED, 20],
  ["defined-networking-token", "dnkey-", DASHED, 64],
  ["upcloud-token", "ucat_", PLAIN, 24],
  ["val-town-token", "vtwn_", DASHED, 20],
  ["vercel-token", "vcp_ vci_ vca_ vcr_ vck_", DASHED, 20],
  ["yandex-token", "AQVN", DASHED, 35],

  // Databases
  ["astra-token", "AstraCS:", `${PLAIN}:`, 20],
  ["cockroachdb-token", "CCDB1_", DASHED, 60],
  ["databricks-token", "dapi", `${HEX}-`, 32],
  ["elastic-token", "essu_", BASE64, 60],
  ["mongodb-token", "mdb_sa_sk_", DASHED, 40],
  ["neon-token", "napi_", PLAIN, 64],
  ["planetscale-token", "pscale_tkn_ pscale_oauth_ pscale_pw_", DOTTED, 32],
  ["supabase-token", "sbp_ sb_secret_", DASHED, 31],

  // Code, packages and builds
  ["artifactory-token", "AKCp cmVmd", PLAIN, 59],
  ["atlassian-token", "ATATT3 ATCTT3", DASHED, 100],
  ["aikido-token", "AIK_CI_ AIK_SECRET_", PLAIN, 20],
  ["buildkite-token", "bkua_ bkaa_ bkaj_ bkar_ bkct_ bkpt_ bkpat_ bkps_", DOTTED, 40],
  ["circleci-token", "CCIPAT_ CCIPRJ_", DASHED, 60],
  ["cloudsmith-token", "csa_", PLAIN, 36],
  ["clojars-token", "CLOJARS_", PLAIN, 60],
  ["docker-token", "dckr_pat_ dckr_oat_", DASHED, 27],
  ["docker-token", "SWMTKN-1- SWMKEY-1-", BASE64, 40],
  ["github-token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", "\\w", 36],
  ["gitlab-token", "glpat- gldt- glrt- glcbt- glptt- glft- glffct- glimt- glagent- gloas- glsoat-", DOTTED, 20],
  ["gitlab-token", "GR1348941 _gitlab_session=", DASHED, 20],
  ["infracost-token", "ico-", PLAIN, 32],
  ["npm-token", "npm_", PLAIN, 36],
  ["octopus-token", "API-", UPPER, 26],
  ["postman-token", "PMAK-", DASHED, 56],
  ["prefect-token", "pnu_ pnb_", PLAIN, 36],
  ["pulumi-token", "pul-", HEX, 40],
  ["api-key", "pypi-AgE", DASHED, 50],
  ["readme-token", "rdme_", PLAIN, 70],
  ["rubygems-token", "rubygems_", HEX, 48],
  ["sonar-token", "squ_ sqp_ sqa_", PLAIN, 40],
  ["sourcegraph-token", "sgp_", "\\w", 40],

  // Keys and vaults
  ["1password-token", "ops_ey", BASE64, 100],
  ["doppler-token", "dp.pt. dp.st. dp.sa. dp.ct.", DOTTED, 40],
  ["unkey-token", "unkey_", PLAIN, 20],
  ["zuplo-token", "zpka_", DASHED, 32],
  ["hashicorp-vault-token", "hvs. hvb. hvr.", DASHED, 24],
  ["private-key", "AGE-SECRET-KEY-1", UPPER, 58],
  // Every Ed25519 key in PKCS#8 starts so, with or without its armour.
  ["private-key", "MC4CAQAwBQYDK2VwBCIEI", `${PLAIN}+/`, 16],

  // Monitoring
  ["dynatrace-token", "dt0c01.", DOTTED, 80],
  ["grafana-token", "glc_ glsa_ eyJrIjoi", BASE64, 32],
  ["new-relic-token", "NRAK- NRII-", DASHED, 27],
  ["posthog-token", "phx_", DASHED, 40],
  ["sentry-token", "sntrys_ sntryu_", BASE64, 64],
  ["rootly-token", "rootly_", HEX, 64],
  ["wakatime-token", "waka_", DASHED, 36],

  // Messages and documents
  ["adobe-token", "p8e-", DASHED, 32],
  ["brevo-token", "xkeysib- xsmtpsib-", DASHED, 64],
  ["canva-token", "cnvca", DASHED, 51],
  ["facebook-token", "EAAM EAAC", PLAIN, 100],
  ["figma-token", "figd_", DASHED, 38],
  ["frameio-token", "fio-u-", DASHED, 64],
  ["intra42-token", "s-s4t2ud- s-s4t2af-", HEX, 64],
  ["linear-token", "lin_api_ lin_oauth_", "\\w", 32],
  ["mailersend-token", "mlsn.", PLAIN, 30],
  ["notion-token", "ntn_", PLAIN, 40],
  ["onesignal-token", "os_v2_app_ os_v2_org_", PLAIN, 100],
  ["pinterest-token", "pina_", DASHED, 20],
  ["sendgrid-token", "SG.", DOTTED, 60],
  ["slack-token", "xoxb- xoxp- xoxa- xoxo- xoxr- xoxs- xoxc- xoxe- xoxe. xapp-", DOTTED, 10],
  ["slack-token", "xoxd-", `%${BASE64}`, 40],
  ["typeform-token", "tfp_", DOTTED, 40],

  // Payments and shops
  ["duffel-token", "duffel_test_ duffel_live_", DASHED, 43],
  ["easypost-token", "EZAK EZTK", PLAIN, 54],
  ["flutterwave-token", "FLWSECK- FLWSECK_TEST-", DASHED, 12],
  ["paddle-token", "pdl_live_apikey_ pdl_sdbx_apikey_", DASHED, 48],
  ["polar-token", "polar_at_ polar_oat_ polar_pat_", DASHED, 20],
  ["settlemint-token", "sm_aat_ sm_pat_ sm_sat_", PLAIN, 16],
  ["shippo-token", "shippo_live_ shippo_test_", HEX, 40],
  ["shopify-token", "shpat_ shpca_ shppa_ shpss_", PLAIN, 32],
  ["square-token", "sq0atp- sq0csp-", DASHED, 22],
  ["stripe-token", "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_", PLAIN, 10],
  ["stripe-token", "whsec_", `${PLAIN}+/=`, 24],
];
