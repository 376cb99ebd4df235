name: praison
description: Run a praison recipe. The step ends with the recipe's exit status.

inputs:
  recipe:
    description: A folder, a YAML file, a ready recipe or GIT-URL@REF
    required: true
  vars:
    description: Variables, one NAME=VALUE a line
  var-files:
    description: Variables from files, one NAME=PATH a line. The path - is the input named stdin.
  stdin:
    description: Text of any number of lines, such as an issue's body, for a NAME=- in var-files
  model:
    description: The model for every agent, over the recipe's own
  args:
    description: More flags of praison recipe run. Quotes group words, and nothing is expanded.
  working-directory:
    description: The folder to run in, which is the tools' workspace
    default: .
  carry-replies:
    description: Whether GitHub's cache carries the reply cache between jobs, true or false. With auto it does in a private repository only, since forks can read it.
    default: auto

outputs:
  output:
    description: What the run printed, without the final newline. It is empty if the run failed, unless fail_if rejected it.
    value: ${{ steps.run.outputs.output }}
  output-file:
    description: A file that holds what the run printed
    value: ${{ steps.run.outputs.output-file }}
  exit-code:
    description: The exit status of praison, such as 0 for success and 1 for rejected. It is empty if praison did not start.
    value: ${{ steps.run.outputs.exit-code }}

# A value reaches a script through env, since an expression inside the script would be read as code.
runs:
  using: composite
  steps:
    - name: Identify the source
      id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        files=$(find action.yml go.mod go.sum cmd internal recipes -type f | LC_ALL=C sort)
        hash=$({ echo "$files"; tr '\n' '\0' <<<"$files" | xargs -0 cat; } | git hash-object --stdin)
        echo "key=praison-$RUNNER_OS-$RUNNER_ARCH-$hash" >>"$GITHUB_OUTPUT"
        echo "dir=$RUNNER_TEMP/praison-$hash" >>"$GITHUB_OUTPUT"
        echo "go=$(command -v go)" >>"$GITHUB_OUTPUT"

    - id: cache
      uses: actions/cache/restore@v5
      with:
        key: ${{ steps.source.outputs.key }}
        path: ${{ steps.source.outputs.dir }}

    # A job that has its own Go keeps it. That Go fetches the toolchain which go.mod asks for.
    - if: steps.cache.outputs.cache-hit != 'true' && steps.source.outputs.go == ''
      uses: actions/setup-go@v6
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false

    - name: Build praison
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        DIR: ${{ steps.source.outputs.dir }}
      run: |
        cd "$GITHUB_ACTION_PATH"
        unset GOOS GOARCH GOFLAGS # the job's settings are for its own code
        CGO_ENABLED=0 GOWORK=off GOTOOLCHAIN=auto go build -trimpath -buildvcs=false -ldflags '-s -w' -o "$DIR/" ./cmd/praison

    # Saved before the run, so that a rejection does not cost the next job a build.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        key: ${{ steps.source.outputs.key }}
        path: ${{ steps.source.outputs.dir }}

    # Linux starts no program with a variable over 128 KB. As JSON this input is one line that begins with a quote,
    # so it cannot end the here-document, in which nothing is expanded. sed turns JSON's escapes into those of printf.
    - name: Save the input named stdin
      id: scratch
      shell: bash
      run: |
        scratch=$(mktemp -d "$RUNNER_TEMP/praison-run.XXXXXX")
        echo "dir=$scratch" >>"$GITHUB_OUTPUT"
        LC_ALL=C sed -e 's/^"//; s/"$//; s/\\\\/\\x5c/g; s/\\"/"/g; s/\\u0085/\\xc2\\x85/g; s/\\u00/\\x/g' \
          -e 's/\\u2028/\\xe2\\x80\\xa8/g; s/\\u2029/\\xe2\\x80\\xa9/g' >"$scratch/escaped" <<'END'
        ${{ toJSON(inputs.stdin) }}
        END
        printf %b "$(<"$scratch/escaped")" >"$scratch/stdin"

    # Each job and recipe has a cache of its own, or the last to finish would replace the others'.
    - name: Place the reply cache
      id: replies
      shell: bash
      env:
        CARRY: ${{ inputs.carry-replies }}
        PRIVATE: ${{ github.event.repository.private }}
        SCOPE: ${{ github.workflow }} ${{ github.job }} ${{ strategy.job-index }} ${{ inputs.working-directory }} ${{ inputs.recipe }}
      run: |
        case $CARRY in
          true | false) ;;
          auto) CARRY=$PRIVATE ;;
          *) echo "::error title=praison::the input carry-replies must be true, false or auto"; exit 2 ;;
        esac
        if [[ $CARRY == true ]]; then
          scope=praison-cache-$(git hash-object --stdin <<<"$SCOPE")
          unique=$(od -An -N8 -tx1 /dev/urandom | tr -d ' \n') # a key can be saved only once
          printf '%s\n' "dir=$RUNNER_TEMP/$scope" "prefix=$scope-" "key=$scope-$unique" >>"$GITHUB_OUTPUT"
        fi

    - if: steps.replies.outputs.dir != ''
      uses: actions/cache/restore@v5
      with:
        key: ${{ steps.replies.outputs.key }}
        restore-keys: ${{ steps.replies.outputs.prefix }}
        path: ${{ steps.replies.outputs.dir }}

    - name: Run the recipe
      id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        DIR: ${{ steps.source.outputs.dir }}
        SCRATCH: ${{ steps.scratch.outputs.dir }}
        REPLIES: ${{ steps.replies.outputs.dir }}
        INPUT_RECIPE: ${{ inputs.recipe }}
        INPUT_VARS: ${{ inputs.vars }}
        INPUT_VAR_FILES: ${{ inputs.var-files }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_ARGS: ${{ inputs.args }}
      run: |
        echo "$DIR" >>"$GITHUB_PATH"
        words=(recipe run)

        # each FLAG TEXT adds the flag once for every line of the text that is not blank.
        each() {
          while IFS= read -r line; do
            if [[ $line == *[![:space:]]* ]]; then words+=("$1=${line%$'\r'}"); fi
          done <<<"$2"
        }
        each --var "$INPUT_VARS"
        each --var-file "$INPUT_VAR_FILES"
        each --model "$INPUT_MODEL"
        each --cache-dir "$REPLIES"
        if [[ $INPUT_ARGS == *[![:space:]]* ]]; then
          if ! xargs printf '%s\0' <<<"$INPUT_ARGS" >"$SCRATCH/args"; then
            echo "::error title=praison::the input args has a quote that is not closed"
            exit 2
          fi
          while IFS= read -r -d '' word; do words+=("$word"); done <"$SCRATCH/args"
        fi

        touch "$SCRATCH/began"
        code=0
        "$DIR/praison" "${words[@]}" -- "$INPUT_RECIPE" <"$SCRATCH/stdin" >"$SCRATCH/output" || code=$?

        # A folder changes when a reply is stored or dropped, and not when one is used.
        if [[ ! -d $REPLIES || -z $(find "$REPLIES" -type d -newer "$SCRATCH/began") ]]; then echo "same-replies=true" >>"$GITHUB_OUTPUT"; fi

        # The output is a model's text. It cannot guess this line, so it cannot end its value and set another.
        end=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        printf '%s\n' "exit-code=$code" "output-file=$SCRATCH/output" "output<<$end" "$(<"$SCRATCH/output")" "$end" >>"$GITHUB_OUTPUT"
        exit "$code"

    # Also after a rejection, a failure or a cancellation: those replies are paid for too.
    - if: always() && steps.replies.outputs.dir != '' && steps.run.outputs.same-replies != 'true'
      uses: actions/cache/save@v5
      with:
        key: ${{ steps.replies.outputs.key }}
        path: ${{ steps.replies.outputs.dir }}
