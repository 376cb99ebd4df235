# Gates each pull request on a review of its diff, with annotations and one comment. Copy this file into .github/workflows/.
name: Review

on: pull_request

permissions:
  contents: read
  pull-requests: write

# One review at a time, so that an older one cannot overwrite the comment or add a second.
concurrency:
  group: review-${{ github.event.pull_request.number }}
  cancel-in-progress: true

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
          vars: |
            format=github
            fail_on=major
            exclude=["*.lock", "package-lock.json", "go.sum"]
          var-files: diff=${{ runner.temp }}/change.diff
          args: --timeout 10m
          carry-replies: true # a push pays only for what it changed; the replies are as public as the comment
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}

      # Only this step is given the token. The review is no more than the comment's body: it picks no address and no comment.
      # A fork's token cannot write.
      - name: Post the review, also after a rejection
        if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
        shell: bash
        env:
          TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
          REVIEW: ${{ steps.review.outputs.output-file }}
        run: |
          mark='<!-- praison review -->'
          api() {
            curl --silent --show-error --fail -H "Authorization: Bearer $TOKEN" -H 'Accept: application/vnd.github+json' \
              -H 'Content-Type: application/json' "${@:2}" "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues/$1"
          }
          {
            echo "$mark"
            if [[ -s $REVIEW ]]; then
              # A comment holds 65,536 characters. Only whole lines are kept, since half a code span would be live Markdown.
              LC_ALL=C awk '(size += length + 1) > 60000 { print "\nThe review is too long for a comment, and is cut here."; exit } 1' "$REVIEW"
            else
              echo '## Review: could not be made'
            fi
            printf '\nFor %s, by [this run](%s).\n' "$COMMIT" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
          } >"$RUNNER_TEMP/comment.md"
          cat "$RUNNER_TEMP/comment.md" >>"$GITHUB_STEP_SUMMARY"

          method=POST target=$NUMBER/comments
          for ((page = 1; ; page++)); do
            comments=$(api "$NUMBER/comments?per_page=100&page=$page")
            id=$(jq --arg mark "$mark" 'first(.[] | select(.user.login == "github-actions[bot]" and (.body | startswith($mark))) | .id)' <<<"$comments")
            if [[ $id ]]; then method=PATCH target=comments/$id; fi
            if [[ $id || $(jq length <<<"$comments") -lt 100 ]]; then break; fi
          done
          jq --raw-input --slurp '{body: .}' "$RUNNER_TEMP/comment.md" | api "$target" -X "$method" --data-binary @- -o /dev/null
