finding: &finding {file: app/users.py, line: 400, problem: It can be injected., fix: "", severity: major}
shared: &case
  live: false
  var_files: {diff: diffs/injection.diff}
  vars: {format: json}

cases:
  corrected:
    <<: *case
    replies:
      - json: {summary: A query., findings: [{<<: *finding, file: users.py}]}
      - prompt: {contains: name a file or a line that is not in it}
        json: {places: [{finding: 1, file: app/users.py, line: 11}]}
    expect:
      exit: 1
      output: {json: {findings: [{file: app/users.py, line: 11, severity: major}]}}
  in-a-changed-file:
    description: The second answer cannot move a finding out of the verdict.
    <<: *case
    replies:
      - json: {summary: A query., findings: [{<<: *finding, file: b/app/users.py}]}
      - json: {places: [{finding: 1, file: other.py, line: 1}, {finding: 9, file: app/users.py, line: 11}]}
    expect:
      exit: 1
      output: {json: {findings: [{file: app/users.py, line: 0, severity: major}]}}
  in-another-file:
    <<: *case
    vars: {format: markdown}
    replies:
      - json: {summary: A query., findings: [{<<: *finding, file: other.py, severity: blocker}]}
      - json: {places: []}
    expect:
      output: {contains: ["Review: passed", "- **blocker**: It can be injected."], not_contains: other.py}
