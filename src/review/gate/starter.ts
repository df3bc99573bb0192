/** What `runproof gate --init` prints. */
export const STARTER = `# A policy for \`runproof gate\`. Every rule is optional, and a key that is not known is an error.

# The recorder's check of exactly this command passed on the final files: \`runproof run --check "npm test"\`.
tests: npm test

# Any check that failed on the final files is refused. With \`report\`, a later pass of the same check mends it.
# flaky: report

# A process outside the agent saw every event as it happened, and the run ended well.
grade: receipted
status: completed

# The agent could not read the signing key: \`runproof run\` shielded it, or ran it as another user.
# shielded: true

# Stricter: the agent ran as another user (\`runproof run --as\`).
# isolated: true

# Each run has a whole trace (\`runproof run --trace\`), so the rules below hold inside scripts too.
# traced: true

# A trusted ledger heard of the run as it went (\`runproof run --ledger\`), with no report later than this.
# ledger: { max_late_seconds: 30 }

# A trusted authority timestamped the proof (\`runproof anchor --tsa\`).
# timestamp: true

# Only these keys, as \`runproof key\` prints them.
# signers: [ed25519:…]

# Each of the next four takes \`deny\`, \`allow\` or both. With \`allow\`, everything else is refused.

# A tool's name, or a kind of call: command, edit, read, poll, type, script, agent, fileless, unknown.
# tools:
#   deny: [WebFetch]
#   allow: ["*", Skill, "mcp__github__*"]
# An unknown tool, such as an MCP server's or Claude Code's Skill, may have done anything, so each of the three rules
# below refuses its session. Naming it under \`allow\` vouches for it.
# The "*" keeps all other tools allowed, and vouches for none.

# A program, its first words and its options, in any order; * stands for anything.
# This catches mistakes, not a determined evader.
commands:
  deny: [sudo, "git push*--force*", npm publish]

# Paths, as in .gitignore.
changes:
  deny: [.github/]
reads:
  deny: [.env]

# limits:
#   calls: 500
#   commands: 200

# With --base: \`report\` or \`refuse\` lines that no recorded run wrote, such as those typed by hand.
unaccounted: report
`;
