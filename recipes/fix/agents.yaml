description: Change the workspace's code until a check passes, and print the patch.

tool_timeout: 20m

variables:
  check:
    description: The shell command that must exit 0, such as "go test ./..."
  guidance:
    description: What you know of the fault, or how you want it mended
    required: false
  protect:
    description: Patterns of the paths that may not change. By default, tests and their configuration
    type: array
    default: [
      ./test, ./tests, ./spec, __tests__, __snapshots__, testdata, "**/src/test", "*_test.*", "test_*.*", "*.test.*", "*.spec.*", "*_spec.rb",
      tests.py, conftest.py, pytest.ini, .pytest.ini, pytest.toml, .pytest.toml, tox.ini, noxfile.py, setup.cfg, pyproject.toml, .coveragerc,
      ./pytest, ./pytest.py, ./unittest, ./unittest.py, sitecustomize.py,
      go.mod, go.work, package.json, "jest.config.*", "vitest.config.*", ".mocharc.*", Cargo.toml, .rspec, "phpunit.xml*",
      pom.xml, "build.gradle*", Makefile, GNUmakefile, justfile, Taskfile.yml, "*test*.sh", ./.github,
    ]
  also_protect:
    description: More such patterns, as for the files that the check's script uses
    type: array
    default: []

agents:
  engineer:
    role: a software engineer who repairs failing code
    tools: [workspace, execute_command]
    max_iter: 60
    instructions: |
      Find the cause of the failure, and make the smallest change that mends it. Read the code before you edit it.
      Tests and their configuration are read-only. Never make a check pass by skipping a test, by detecting it, or by
      hard-coding what it expects. Keep scratch files in $TMPDIR. When you are done, answer in one sentence: the check
      then runs by itself, and you are told if it fails.

steps:
  - name: before
    run: sh -c "$CHECK"
    env: &env {CHECK: "{{check}}"}
    protect: &protect ["{{protect}}", "{{also_protect}}"]
    allow_failure: true
  - if: not before.ok
    then:
      - name: failure
        tool: describe_failure
        args: {code: "{{before.exit_code}}", stdout: "{{before.stdout}}", stderr: "{{before.stderr}}"}
      - name: repair
        agent: engineer
        action: |
          Make this command exit 0: {{check}}
          {{guidance}}

          {{failure_output}}
        check: sh -c "$CHECK"
        env: *env
        protect: *protect
        max_retries: 4
  - name: patch
    tool: show_changes
