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

    - name: Run the recipe
      id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        DIR: ${{ steps.source.outputs.dir }}
        SCRATCH: ${{ steps.scratch.outputs.dir }}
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
        if [[ $INPUT_ARGS == *[![:space:]]* ]]; then
          if ! xargs printf '%s\0' <<<"$INPUT_ARGS" >"$SCRATCH/args"; then
            echo "::error title=praison::the input args has a quote that is not closed"
            exit 2
          fi
          while IFS= read -r -d '' word; do words+=("$word"); done <"$SCRATCH/args"
        fi

        code=0
        "$DIR/praison" "${words[@]}" -- "$INPUT_RECIPE" <"$SCRATCH/stdin" >"$SCRATCH/output" || code=$?

        # The output is a model's text. It cannot guess this line, so it cannot end its value and set another.
        end=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        printf '%s\n' "exit-code=$code" "output-file=$SCRATCH/output" "output<<$end" "$(<"$SCRATCH/output")" "$end" >>"$GITHUB_OUTPUT"
        exit "$code"
