name: RunProof gate
description: Refuse a pull request unless a verified proof of its code holds the base branch's policy
inputs:
  policy:
    description: The policy's path on the base branch. Empty for none
    default: .runproof/policy.yml
  trust:
    description: The trust file's path on the base branch
    default: .runproof/trusted-keys
  proofs:
    description: The folder of proofs in the pull request, such as . for a runproof.json at its top
    default: .runproof
  tests:
    description: A command whose check must have passed, besides the policy's own
    default: ""
  junit:
    description: A file to write JUnit XML to
    default: ""
runs:
  using: composite
  steps:
    - name: Build RunProof
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        [ -f dist/runproof.js ] || node scripts/build.js
    # Everything is read from git's objects, so nothing of the pull request is checked out or run.
    - name: Judge the pull request
      shell: bash
      env:
        HEAD_SHA: ${{ github.event.pull_request.head.sha }}
        POLICY: ${{ inputs.policy }}
        TRUST: ${{ inputs.trust }}
        PROOFS: ${{ inputs.proofs }}
        TESTS: ${{ inputs.tests }}
        JUNIT: ${{ inputs.junit }}
      run: |
        fail() { echo "::error title=RunProof gate::$1"; exit "${2:-2}"; }
        [ -n "$HEAD_SHA" ] || fail "This action runs on pull_request and pull_request_target events."
        # The branch's tip, not the event's commit, so that a run repeated later knows of a revoked key.
        base=$(git rev-parse --quiet --verify "refs/remotes/origin/$GITHUB_BASE_REF^{commit}") ||
          fail "The base branch is not in the clone. Check out with fetch-depth: 0."
        git cat-file -e "$HEAD_SHA^{commit}" 2>/dev/null || git fetch --quiet --no-recurse-submodules origin "$HEAD_SHA"

        work=$(mktemp -d "$RUNNER_TEMP/runproof.XXXXXX")
        flags=(--tree "$HEAD_SHA" --base "$base" --trust "$work/trust")
        git cat-file blob "$base:$TRUST" >"$work/trust" || fail "The trust file is not on the base branch."
        if [ -n "$POLICY" ]; then
          git cat-file blob "$base:$POLICY" >"$work/policy.yml" || fail "The policy is not on the base branch."
          flags+=(--policy "$work/policy.yml")
        fi
        [ -z "$TESTS" ] || flags+=(--tests "$TESTS")
        [ -z "$JUNIT" ] || flags+=(--junit "$JUNIT")

        mkdir "$work/proofs"
        git ls-tree -z "$HEAD_SHA" -- "${PROOFS%/}/" | while read -r -d '' _ type blob path; do
          if [[ $type == blob && /$path == *[./]runproof.json ]]; then
            git cat-file blob "$blob" >"$work/proofs/${path##*/}"
          fi
        done
        [ -n "$(ls -A "$work/proofs")" ] || fail "The pull request has no proof. Record one with runproof run." 1
        node "$GITHUB_ACTION_PATH/dist/runproof.js" gate "${flags[@]}" "$work/proofs"
