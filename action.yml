name: RunProof gate
description: Refuse a pull request unless its signed statements, or its proofs, hold the base branch's policy
inputs:
  policy:
    description: The policy's path on the base branch. Empty for none
    default: .runproof/policy.yml
  trust:
    description: The trust file's path on the base branch
    default: .runproof/trusted-keys
  exempt:
    description: The logins of bots, such as dependabot[bot], whose commits need no statement if GitHub vouches for them
    default: ""
  proofs:
    description: Unless the policy requires statements, the folder of proofs in the pull request, such as . for its top
    default: .runproof
  tests:
    description: A command whose check must have passed, besides the policy's own
    default: ""
  junit:
    description: A file to write JUnit XML to
    default: ""
  token:
    description: Reads the pull request, in a merge queue or to exempt a bot
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    # This version runs the TypeScript sources as they are, so nothing is built.
    - uses: actions/setup-node@820762786026740c76f36085b0efc47a31fe5020 # v7.0.0
      with:
        node-version: 24
        package-manager-cache: false
    - name: Install RunProof
      shell: bash
      run: node "$GITHUB_ACTION_PATH/scripts/action/install.js" "$RUNNER_TEMP/runproof-action"
    - name: Judge the pull request
      shell: bash
      env:
        POLICY: ${{ inputs.policy }}
        TRUST: ${{ inputs.trust }}
        EXEMPT: ${{ inputs.exempt }}
        PROOFS: ${{ inputs.proofs }}
        TESTS: ${{ inputs.tests }}
        JUNIT: ${{ inputs.junit }}
        TOKEN: ${{ inputs.token }}
      run: node "$RUNNER_TEMP/runproof-action/scripts/action/judge.js"
