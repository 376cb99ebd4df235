name: report
agents:
  clerk:
    role: A careful clerk
    goal: Find the facts
    instructions: Use the files and the order system.
    tools: [workspace, lookup_order]
  judge: {role: A judge, instructions: Rate what you are given.}
  writer: {role: A writer, instructions: Write kindly., tools: [lookup_order, write_file]}
steps:
  - {name: find, agent: clerk, action: "Find the orders of {{who}}", expected_output: One sentence.}
  - name: each
    loop: {over: [lamp, desk]}
    steps:
      - {name: stock, tool: lookup_order, args: {id: "{{item}}"}}
      - name: rate
        agent: judge
        action: Rate the delivery
        guardrail: not_zero
        output_json: {type: object, properties: {stars: {type: integer}}, required: [stars]}
  - {name: polished, include: ./polish}
  - {name: reply, agent: writer, action: "Write to {{who}} on {{date}}"}
