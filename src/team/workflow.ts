/** The GitHub workflow that `runproof init` writes. */
export const WORKFLOW = `name: RunProof
on: pull_request_target # under pull_request, the pull request could edit this workflow
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: OWNER/runproof@COMMIT # your copy of RunProof, and a commit of it
`;
