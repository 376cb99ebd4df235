package recipe

import (
	"encoding/json"
	"maps"
	"strings"
)

// shape is a JSON Schema.
type shape = map[string]any

// property is one row of a construct's keys: its spellings with spaces between them, its value and what it means.
type property struct {
	keys        string
	value       shape
	description string
}

func ofType(types ...string) shape { return shape{"type": append(types, "null")} }
func defined(name string) shape    { return shape{"$ref": "#/definitions/" + name} }
func anyOf(shapes ...shape) shape  { return shape{"anyOf": shapes} }
func listOf(item shape) shape      { return shape{"type": "array", "items": item} }
func oneOrMany(item shape) shape   { return anyOf(listOf(item), item) }
func mapOf(value shape) shape {
	return shape{"type": []string{"object", "null"}, "additionalProperties": value}
}

// construct returns the schema of a map with these keys and the author's own x- keys.
func construct(inert []string, properties ...property) shape {
	all := shape{}
	for _, p := range append(properties, property{strings.Join(inert, " "), shape{}, "Accepted, and has no effect."}) {
		for key := range strings.FieldsSeq(p.keys) {
			value := maps.Clone(p.value)
			value["description"], all[key] = p.description, value
		}
	}
	return shape{
		"type": []string{"object", "null"}, "properties": all,
		"patternProperties": shape{"^x-": true}, "additionalProperties": false,
	}
}

// Schema returns the JSON Schema of agents.yaml, for editors.
func Schema() json.RawMessage {
	definitions := settingShapes()
	maps.Copy(definitions, workShapes())
	schema := recipeShape()
	schema["$schema"] = "http://json-schema.org/draft-07/schema#"
	schema["title"] = "praison recipe"
	schema["definitions"] = definitions
	raw, _ := json.MarshalIndent(schema, "", "  ") // maps of texts and numbers always marshal
	return raw
}

func textShape() shape  { return ofType("string", "number", "boolean") }
func namesShape() shape { return oneOrMany(textShape()) }
func flagShape() shape {
	return anyOf(ofType("boolean"), shape{"enum": []string{"yes", "no", "on", "off"}})
}
func timeShape() shape { return ofType("number", "string") }
func countShape(least int) shape {
	return shape{"type": []string{"integer", "string", "null"}, "minimum": least}
}

func recipeShape() shape {
	agents := anyOf(mapOf(defined("agent")), listOf(defined("agent")))
	return construct(inertRecipeKeys(),
		property{"name", textShape(), "The recipe's name. Default: the one under metadata, else its folder's."},
		property{"description", textShape(), "What the recipe does. Default: the description under metadata, else in a recipe.yaml or TEMPLATE.yaml beside it."},
		property{"topic", shape{}, "The default of the variable topic."},
		property{"input task", shape{}, "The default of the variable input. Default: topic."},
		property{"variables", mapOf(anyOf(defined("variable"), shape{})), "Each variable's default, or its declaration."},
		property{"agents roles", agents, "The roles that models play."},
		property{"steps tasks", anyOf(defined("steps"), mapOf(defined("step"))), "The work, in order. It replaces the agents' own tasks."},
		property{"dependencies", ofType("array", "object"), "Moves a task, or all of a role's, before those that need it: [{task: brief, depends_on: search}], {brief: [search]}, or names in their order."},
		property{"includes", oneOrMany(defined("include")), "Recipes to run after the steps."},
		property{"annotate", flagShape(), "On GitHub Actions, lines of the output such as ::error file=a.go,line=1::text become annotations."},
		property{"fail_if", textShape(), "A condition on the last output. If it holds, the output is printed and the exit status is 1."},
		property{"knowledge knowledge_sources", anyOf(namesShape(), defined("knowledge")), "Files and folders that every agent can search with search_knowledge."},
		property{"embedding", anyOf(textShape(), defined("embedding")), "A model, as PROVIDER/MODEL, whose vectors rank passages along with keywords."},
		property{"sources", namesShape(), "Globs of files that commands and Python tools read. A batch runs a row again when they change."},
		property{"process", shape{"enum": []string{"sequential", "workflow", "hierarchical"}}, "With hierarchical, a manager on manager_llm hands each task to its agent and checks the result."},
		property{"manager_llm", defined("llm"), "The manager's model."},
		property{"llm model", defined("llm"), "The model of agents that name none."},
		property{"reuse", anyOf(flagShape(), timeShape()), "Whether replies come from the reply cache, or up to what age, such as 7d."},
		property{"default_tools", namesShape(), "The tools of agents that have no tools key."},
		property{"approve", shape{}, "PraisonAI's list of the tools that need no asking. It stops no call: see an agent's approval."},
		property{"tool_timeout", timeShape(), "The longest that a tool call may take: seconds, or a time such as 5m. Default: 2m."},
		property{"permissions", defined("permissions"), "What the model may reach beyond the defaults."},
		property{"mcp", defined("mcp"), "MCP servers whose tools agents may list."},
		property{"context", anyOf(flagShape(), defined("context")), "How a long conversation is shrunk. With false, one that outgrows the model fails the step."},
		property{"eval", ofType("object"), "How recipe eval scores the answers, and what the scores must come to."},
		property{"metadata", defined("metadata"), "The recipe's name, description and needs."},
		property{"requires", defined("requires"), "What a run needs."},
		property{"workflow", defined("workflow"), "PraisonAI's settings block."},
		property{"type", shape{"enum": []string{"job", "hybrid"}}, "Marks PraisonAI's job workflows, whose keys this schema does not describe."},
		property{"memory memory_config", anyOf(flagShape(), ofType("object")), "Gives every agent search_memory and store_memory."},
		property{"planning", flagShape(), "Has every agent write its plan as todos."},
		property{"schedule callbacks", shape{}, "Has no effect, and gets a warning."},
		property{"run_on tools_run_on", shape{"const": "local"}, "Tools run on this machine."},
	)
}

// tuningProperties are the model's settings that an agent may also give directly.
func tuningProperties() []property {
	return []property{
		{"temperature", shape{"type": []string{"number", "null"}, "minimum": 0, "maximum": 2}, "How much the model's answers vary."},
		{"max_tokens max_completion_tokens", countShape(1), "The longest reply, in tokens."},
		{"reasoning_effort", textShape(), "How hard a reasoning model thinks. Claude takes none, low, medium, high, xhigh or max."},
	}
}

func commandProperties() []property {
	return []property{
		{"run", textShape(), "A command to run in the sandbox."},
		{"env", mapOf(textShape()), "Variables for the command, or for all of the step's checks. They may hold placeholders."},
		{"cwd", textShape(), "The command's folder, within the workspace."},
		{"stdin", textShape(), "The command's input."},
		{"timeout", timeShape(), "The longest that the command may take. Default: tool_timeout, else 2m. At most tool_timeout, else 1h."},
	}
}

func settingShapes() shape {
	metadata := construct(nil,
		property{"name", textShape(), "The recipe's name."},
		property{"description", textShape(), "What the recipe does."},
		property{"requires", defined("requires"), "What a run needs."},
	)
	metadata["additionalProperties"] = true
	return shape{
		"metadata": metadata,
		"variable": construct(nil,
			property{"type", shape{"enum": variableTypes()}, "What a value must be."},
			property{"default", shape{}, "The value if the caller gives none. It may hold placeholders."},
			property{"description", textShape(), "What to pass."},
			property{"choices enum", namesShape(), "The only values allowed."},
			property{"required", flagShape(), "With false and no default, the variable is empty unless given."},
		),
		"requires": construct([]string{"optional_env"},
			property{"env", namesShape(), "Environment variables that must be set."},
			property{"variables", namesShape(), "Variables that must have a value."},
			property{"tools", namesShape(), "Tools that must exist."},
			property{"packages", namesShape(), "Python packages that must be installed."},
			property{"external programs", namesShape(), "Programs that must be on PATH."},
		),
		"llm": anyOf(textShape(), construct([]string{"stream", "verbose"}, append(tuningProperties(),
			property{"model", textShape(), "provider/name, or a bare name for OpenAI."},
			property{"top_p", shape{"type": []string{"number", "null"}, "minimum": 0, "maximum": 1}, "Chooses only among the likeliest words, whose chances add up to this much."},
			property{"base_url api_base", textShape(), "The recipe's own server. It gets api_key, never a provider's key."},
			property{"api_key", textShape(), "The key for the server, written as ${VAR}."},
			property{"extra_body", ofType("object"), "More fields of the provider's API, merged into each request, where null removes one. It cannot set the model, the conversation, the tools or stream."},
			property{"fallback fallbacks", oneOrMany(defined("llm")), "Models that take over if this one fails, each with its own extra_body."},
		)...)),
		"workflow": construct(inertWorkflowKeys(),
			property{"llm default_llm", defined("llm"), "The model of agents that name none."},
			property{"memory memory_config", anyOf(flagShape(), ofType("object")), "Gives every agent search_memory and store_memory."},
			property{"planning", flagShape(), "Has a model write a plan first, which steps read as {{execution_plan}}."},
			property{"planning_llm", defined("llm"), "The model that writes the plan."},
			property{"reasoning", flagShape(), "With planning and planning_llm, tells every agent to reason step by step."},
		),
		"permissions": construct(nil,
			property{"hosts", namesShape(), "Hosts that web tools may reach, private ones too."},
			property{"git", flagShape(), "Whether commands may add, commit, stash and branch."},
			property{"network", flagShape(), "Whether commands may use the network."},
			property{"env", namesShape(), "More variables that commands receive, secret ones too. A secret is still masked in their output."},
		),
		"mcp": construct(nil, property{"servers mcpServers", mapOf(defined("server")), "The servers, by name."}),
		"server": construct([]string{"description"},
			property{"command", textShape(), "A program that speaks MCP on stdin and stdout. It runs in the recipe's folder, without a shell."},
			property{"args", namesShape(), "Its arguments."},
			property{"env", mapOf(textShape()), "Variables for the program. It also inherits praison's, except for secrets."},
			property{"url", textShape(), "The address of an HTTP server, which may be private. If it refuses streamable HTTP, the older SSE transport is tried."},
			property{"headers", mapOf(textShape()), "Headers to send with each request. A redirect to another host or port is refused."},
			property{"oauth", defined("oauth"), "How to get a token."},
			property{"type transport", shape{"enum": mcpTransports()}, "Optional: command or url already says it."},
			property{"enabled", flagShape(), "With false, the server is left out."},
		),
		"oauth": construct(nil,
			property{"client_id", textShape(), "A client that is registered with the server."},
			property{"client_secret", textShape(), "Its secret, written as ${VAR}. With it no login is needed."},
			property{"redirect_port", textShape(), "The port of the address that a login comes back to."},
		),
		"context": construct(inertCompactionKeys(),
			property{"enabled auto_compact", flagShape(), "With false, a conversation that outgrows the model fails the step."},
			property{"max_tokens", countShape(1), "The longest request. Default: the model's window."},
			property{"max_tool_output_tokens tool_output_max", countShape(1), "The longest tool result."},
			property{"tool_summarize_limits tool_output_limits tool_limits", mapOf(countShape(1)), "The longest result, for each tool."},
		),
	}
}

func workShapes() shape {
	steps, tasks := defined("steps"), anyOf(mapOf(defined("step")), listOf(defined("step")))
	return shape{
		"knowledge": construct(inertKnowledgeKeys(), property{"sources", namesShape(), "Files, folders and globs."}),
		"embedding": construct(nil, property{"model", textShape(), "PROVIDER/MODEL."},
			property{"base_url", textShape(), "The address of its server."}, property{"api_key", textShape(), "The key for that server, as ${VAR}."}),
		"agent": construct(inertAgentKeys(), append(tuningProperties(),
			property{"name", textShape(), "In a list of agents, the name that steps use."},
			property{"knowledge knowledge_sources", anyOf(namesShape(), defined("knowledge")), "Files and folders that it can search, besides the recipe's. With false it has none."},
			property{"embedding", anyOf(textShape(), defined("embedding")), "A model, as PROVIDER/MODEL, whose vectors rank passages along with keywords."},
			property{"role", textShape(), "Who the agent is, for its system prompt."},
			property{"goal", textShape(), "What it is after, for its system prompt."},
			property{"instructions backstory", textShape(), "How it works, for its system prompt."},
			property{"llm model", defined("llm"), "Its model. A map without model adjusts the recipe's llm."},
			property{"tools", namesShape(), "Exactly the tools that it is offered."},
			property{"tasks", tasks, "Its tasks, which run in file order."},
			property{"tool_choice", textShape(), "auto, required, none or a tool's name, for the first request of each task."},
			property{"tool_search", flagShape(), "Whether it searches for its tools. Default: only if they are many."},
			property{"max_iter", countShape(1), "The most model requests in one task. Default: 25."},
			property{"reuse", anyOf(flagShape(), timeShape()), "Whether its replies come from the reply cache, or up to what age, such as 7d."},
			property{"max_rpm", countShape(1), "The most model requests in a minute."},
			property{"max_execution_time", timeShape(), "The longest that one task may take."},
			property{"approval", namesShape(), "The tools whose calls a person must allow first, or true for all."},
			property{"allow_delegation", flagShape(), "Whether it may hand work to the other agents."},
			property{"allow_tool_errors", flagShape(), "Whether it may answer when none of its tools worked."},
			property{"agent", shape{"enum": []string{"Agent", "VisionAgent", "OCRAgent", "CodeAgent"}}, "Gives it the tools for images, documents or code."},
			property{"memory", anyOf(flagShape(), ofType("object")), "Gives it search_memory and store_memory."},
			property{"planning", flagShape(), "Has it write its plan as todos."},
			property{"function_calling_llm", defined("llm"), "Must be the same model as llm."},
		)...),
		"steps": oneOrMany(defined("step")),
		"step": anyOf(ofType("string"), construct(inertStepKeys(), append(commandProperties(),
			property{"name id", textShape(), "The step's name. Later steps read its output as {{NAME_output}}. Default: the agent's name, numbered if it repeats."},
			property{"condition when", textShape(), "The step is skipped unless this holds."},
			property{"reuse", anyOf(flagShape(), timeShape()), "Whether replies come from the reply cache, or up to what age, such as 7d."},
			property{"output_variable", textShape(), "A variable for the output."},
			property{"sources", namesShape(), "Globs of files that the step depends on. A batch runs it again when they change."},
			property{"output_file", textShape(), "A file in the workspace for the output."},
			property{"allow_failure", anyOf(flagShape(), shape{"const": "too_long"}), "Go on if the step fails. With too_long, only if the model refuses a request for its length. The output is then an object with ok."},
			property{"agent", textShape(), "Who does the work. Optional under a role, or if there is only one agent."},
			property{"action description task prompt", textShape(), "What to do. Default: the input."},
			property{"expected_output", textShape(), "What the answer should be like."},
			property{"context depends_on", namesShape(), "The earlier steps, or agents, whose outputs the agent sees. An empty list is none."},
			property{"tools", namesShape(), "The tools for this step, in place of the agent's."},
			property{"tool_choice", textShape(), "auto, required, none or a tool's name, for the first request."},
			property{"images", namesShape(), "Images to show the model: files, URLs, or a variable that lists them."},
			property{"output_json", ofType("object", "string", "boolean"), "A JSON Schema that the answer must fit."},
			property{"output_pydantic", textShape(), "A class in tools.py that the answer must fit."},
			property{"guardrail", textShape(), "A tool that checks the answer, or a sentence that the model checks it against."},
			property{"skip_on_failure", flagShape(), "If the step fails, go on as if it had been skipped."},
			property{"source", textShape(), "For an OCRAgent, the file or address to read."},
			property{"check", oneOrMany(anyOf(textShape(), defined("check"))), "Commands that must exit 0 before the answer counts."},
			property{"human_input", flagShape(), "A person accepts the answer, or sends it back with feedback."},
			property{"ask", textShape(), "A question for a person. The answer is the output."},
			property{"choices", namesShape(), "The only answers allowed."},
			property{"protect", namesShape(), "Patterns of the paths that the step may not change. A folder stands for all in it, and a placeholder may hold a list."},
			property{"max_retries guardrail_max_retries", countShape(0), "Further attempts after a failed check. Default: 3."},
			property{"allow_tool_errors", flagShape(), "Whether the agent may answer when none of its tools worked."},
			property{"async_execution", flagShape(), "Run beside the neighbouring steps that also set this, but after any of them that it names."},
			property{"tool", textShape(), "A tool to call, with no model."},
			property{"args", ofType("object"), "The tool's arguments."},
			property{"parallel", anyOf(listOf(defined("step")), defined("parallel")), "Steps to run side by side."},
			property{"max_workers", countShape(1), "How many of the parallel steps run at once. Default: all."},
			property{"loop", anyOf(ofType("string", "array"), defined("loop")), "Run once for each item of a list."},
			property{"repeat", anyOf(countShape(1), defined("repeat")), "Run again until a condition holds."},
			property{"steps step", steps, "The steps of the loop or repeat."},
			property{"route", mapOf(steps), "Steps for each verdict that the previous output may give, and for default."},
			property{"if", anyOf(textShape(), defined("if")), "A condition, with steps for each outcome."},
			property{"then else", steps, "The steps for an outcome of if."},
			property{"include", defined("include"), "Another recipe to run, named as by the key recipe."},
			property{"input", textShape(), "The included recipe's input."},
		)...)),
		"check": construct(nil, commandProperties()...),
		"parallel": construct(nil,
			property{"steps", steps, "The steps."},
			property{"max_workers", countShape(1), "How many run at once. Default: all."},
		),
		"loop": construct(nil,
			property{"over", ofType("string", "array"), "A variable or a path such as plan.parts that holds the list, or the list itself."},
			property{"files", textShape(), "A glob or a folder in the workspace. Each file is an item, with path, name and text."},
			property{"from_csv from_file", textShape(), "A file in the workspace, or else in the recipe's folder. The items are a table's rows, the list in a .json file, or the lines of any other."},
			property{"var_name as", textShape(), "The item's variable. Default: item."},
			property{"parallel", flagShape(), "Whether items run side by side."},
			property{"max_workers", countShape(1), "How many items run at once. Default: 16."},
			property{"steps step", steps, "The steps for each item."},
			property{"agent", textShape(), "The agent for each item."},
		),
		"repeat": construct(nil,
			property{"until", textShape(), "The verdict that the output must give, or a condition."},
			property{"max_iterations times", countShape(1), "The most rounds. Default: 5."},
			property{"steps step", steps, "The steps of a round."},
			property{"agent", textShape(), "The agent of a round."},
		),
		"if": construct(nil,
			property{"condition", textShape(), "What to test."},
			property{"then else", steps, "The steps for that outcome."},
		),
		"include": anyOf(ofType("string"), construct(nil,
			property{"recipe", textShape(), "The name of a sibling folder, or else of a folder or file in this one. Or a path from this folder, ready:NAME or GIT-URL@REF."},
			property{"input", textShape(), "Its input. Default: the previous output or, as a loop's first step, the item."},
			property{"variables", ofType("object"), "Variables for it, over this recipe's."},
		)),
	}
}
