name: looks
context: {tool_output_limits: {long: 10}}
agents:
  looker: {instructions: Look around., tools: [read_file, ls, glob, grep, long, execute_command]}
steps: [{name: look, agent: looker, action: Look}]
