/**
 * The GitHub workflow that `runproof init` writes. The line to fill in is a comment: a made-up name could be
 * registered by a stranger, whose code would then run with this repository's token.
 */
export const WORKFLOW = `name: RunProof
on:
  # Under pull_request, a pull request could edit this workflow. A public repository must allow this event, in the
  # Policies section of its Actions settings. With "edited", a pull request is judged again when its base changes.
  pull_request_target:
    types: [opened, synchronize, reopened, edited]
  merge_group:
permissions:
  contents: read
  pull-requests: read
jobs:
  runproof:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      # FILL IN: name your copy of RunProof and a commit of it, uncomment the step, and delete the one after it.
      # - uses: OWNER/REPOSITORY@COMMIT
      #   with:
      #     exempt: dependabot[bot]
      - run: |
          echo "::error::Name your copy of RunProof at FILL IN, in .github/workflows/runproof.yml."
          exit 1
`;
