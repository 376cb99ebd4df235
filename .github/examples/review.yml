# Gates each pull request on a review of its diff. Copy this file into .github/workflows/.
name: Review

on: pull_request

permissions:
  contents: read

jobs:
  review:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2 # the merge commit and its parents
          persist-credentials: false
          submodules: true

      - run: git diff HEAD^ HEAD >"$RUNNER_TEMP/change.diff"

      - id: review
        uses: ./ # the folder that holds praison's source, such as a submodule at ./tools/praison
        with:
          recipe: ready:review-diff
          vars: fail_on=major
          var-files: diff=${{ runner.temp }}/change.diff
          args: --timeout 10m
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}

      - name: Show the review, also after a rejection
        if: ${{ !cancelled() && steps.review.outputs.output-file }}
        env:
          REVIEW: ${{ steps.review.outputs.output-file }}
        run: cat "$REVIEW" >>"$GITHUB_STEP_SUMMARY"
