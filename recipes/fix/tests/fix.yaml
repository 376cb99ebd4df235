cases:
  already-passes:
    vars: {check: make test}
    replies: []
    stubs: [{tool: execute_command, result: {code: 0}}]
    expect: {output: ""}
  mended:
    description: The model tries the test first, and its first answer comes too early.
    vars: {check: make test}
    files: {sum.py: "total = 1 - 1\n", test_sum.py: "assert total == 2\n"}
    stubs:
      - {tool: execute_command, times: 2, result: {code: 1, stderr: 0 is not 2}}
      - {tool: execute_command, result: {code: 0}}
    replies:
      - prompt: {contains: 0 is not 2}
        calls: [{tool: write_file, args: {path: test_sum.py, content: ""}}]
      - Done.
      - calls: [{tool: edit_file, args: {path: sum.py, old_string: 1 - 1, new_string: 1 + 1}}]
      - Done now.
    expect:
      output: {contains: +total = 1 + 1}
      files: {test_sum.py: {contains: assert}}
  no-such-program:
    vars: {check: mkae test}
    replies: []
    stubs: [{tool: execute_command, result: {code: 127, stderr: "mkae: not found"}}]
    expect: {exit: 3, error: {contains: could not be run}}
