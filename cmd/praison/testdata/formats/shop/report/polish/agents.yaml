name: polish
agents:
  editor: {role: An editor, instructions: Hand the work down., allow_delegation: true}
  helper: {role: A helper, instructions: Shorten it.}
steps:
  - {name: edit, agent: editor, action: Polish the ratings}
