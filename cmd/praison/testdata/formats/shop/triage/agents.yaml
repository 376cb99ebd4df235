name: triage
agents:
  sorter: {role: A sorter, tools: [read_file, note]}
  writer: {role: A writer}
steps:
  - {name: sort, agent: sorter, action: "Sort {{ticket}}", expected_output: A queue.}
  - {name: reply, agent: writer, action: "Answer {{ticket}}"}
