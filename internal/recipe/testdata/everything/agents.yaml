# Every construct, once.
name: everything
framework: praisonai
topic: "{{task}}"
metadata:
  author: Example
  requires: {env: [SERVICE_TOKEN], external: [git], packages: ["requests>=2,<3"]}
variables:
  depth: {type: integer, default: 2, description: How deep to go}
  regions: [north, south]
workflow: {verbose: true}
knowledge: {sources: [docs]}
embedding: {model: openai/text-embedding-3-small}
llm: {model: gpt-4o-mini, temperature: 0, fallback: [ollama/qwen3]}
default_tools: [read_file]
tool_timeout: 2m
permissions: {hosts: [localhost], network: true, env: [SERVICE_TOKEN]}
mcp:
  servers:
    notes: {command: notes-server, args: [--port, 80], env: {KEY: "${SERVICE_TOKEN}"}}
    tickets: {url: "https://mcp.example.com/mcp", oauth: {client_id: nightly}}
context: {enabled: true, max_tool_output_tokens: 500, tool_summarize_limits: {web_crawl: 100}}
agents:
  lead: {role: Lead, allow_delegation: true, max_iter: 5, max_rpm: 30, max_execution_time: 90}
  writer: {role: Writer, allow_delegation: yes, tools: [], llm: {max_tokens: 200}}
steps:
  - name: plan
    agent: lead
    action: Plan {{topic}} to depth {{depth}}
    output_variable: plan
    output_json:
      type: object
      properties:
        title: {type: string}
        parts: {type: array, items: {type: object, properties: {name: {type: string}, size: {type: integer}}}}
  - loop: {over: plan.parts, parallel: true}
    steps:
      - {agent: writer, action: "Write {{item.name}}, part {{loop_index}}"}
  - parallel: {max_workers: 2, steps: [lead, writer]}
  - route: {short: writer, default: [lead]}
  - if: {condition: depth > 1, then: [{tool: glob, args: {pattern: "{{plan.title}}*", limit: 3}}]}
  - {agent: writer, action: Polish, context: [plan], repeat: {until: approved, max_iterations: 2}}
  - include: {recipe: sibling, variables: {tone: warm}}
  - {agent: lead, action: "Announce {{link}}", output_file: out/news.md}
fail_if: output contains "recall"
