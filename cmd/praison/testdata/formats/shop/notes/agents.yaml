name: notes
agents:
  keeper: {instructions: Keep notes., tools: [store_memory, search_memory, store_learning, search_learning, todo_add, todo_list, session_search]}
steps: [{name: keep, agent: keeper, action: "{{input}}"}]
