package recipe

import (
	"cmp"
	"strings"

	"praison/internal/fault"
	"praison/internal/template"
	"praison/internal/yamldoc"
)

const defaultMaxRetries = 3

// agentStep returns the step of an agent with no words of its own: it works on the loop's item, or on the input.
func (d *decoder) agentStep(agent *Agent, pos fault.Pos) *Step {
	task := &Task{Agent: agent, Tools: agent.Tools, MaxRetries: defaultMaxRetries, AllowToolErrors: agent.allowToolErrors}
	task.Action = template.Text{Source: "{{" + cmp.Or(d.loopVar, inputName) + "}}", Else: "Do what your role and instructions say.", Pos: pos}
	if len(task.Tools) > 0 {
		task.ToolChoice = toolChoice(agent.toolChoice)
	}
	return &Step{Name: agent.Name, Sets: []string{outputName(agent.Name)}, Pos: pos, Task: task}
}

// taskStep reads work for an agent: the one that the step names, else its owner, else the recipe's only one.
func (d *decoder) taskStep(f *yamldoc.Fields, agent *Agent) *Step {
	switch name := f.Get("agent"); {
	case name.Exists():
		agent = d.findAgent(name)
	case agent == nil && len(d.recipe.Agents) == 1:
		agent = d.recipe.Agents[0]
	case agent == nil:
		agent = &Agent{}
		_ = f.Errorf("this step does not say who does it").WithHint("add agent, or one of tool, run, ask, parallel, loop, route, if, repeat and include")
	}
	step := d.agentStep(agent, f.KeyPos())
	if agent.refused {
		f.AcceptRest()
	} else {
		d.task(step, f)
	}
	return step
}

// task reads the keys of a task into a step from agentStep.
func (d *decoder) task(step *Step, f *yamldoc.Fields) {
	task := step.Task
	// Beside an action, a description is only a note for readers.
	for _, action := range []yamldoc.Node{f.Get("description"), f.Get("action", "task", "prompt")} {
		if text := d.text(action); strings.TrimSpace(text.Source) != "" {
			task.Action = text
		}
	}
	task.ExpectedOutput = d.text(f.Get("expected_output"))
	for _, image := range f.Get("images").List() {
		task.Images = append(task.Images, d.text(image))
	}
	if tools := f.Get("tools"); tools.Exists() {
		task.Tools, task.ToolChoice = task.Agent.withImplied(d.names(tools)), toolChoice(task.Agent.toolChoice)
	}
	if choice := f.Get("tool_choice"); choice.Exists() {
		if task.ToolChoice = toolChoice(choice); len(task.Tools) == 0 && task.ToolChoice != "" && task.ToolChoice != "none" {
			_ = choice.Errorf("tool_choice is %s, but the step has no tools", task.ToolChoice).WithHint("list them in the agent's tools")
		}
	}
	if len(task.Tools) == 0 {
		task.ToolChoice = ""
	}
	if context := f.Get("context", "depends_on"); context.Exists() {
		task.Sees, task.context = SeesNamed, d.names(context)
	}
	if guardrail := f.Get("guardrail"); len(strings.Fields(guardrail.Text())) > 1 {
		task.Criteria = d.text(guardrail)
	} else {
		task.Guardrail = d.name(guardrail)
	}
	f.Accept("source")
	if !task.Agent.transcribes && f.Peek("source").Present() {
		_ = f.Peek("source").Errorf("source is for an OCRAgent").WithHint("name the file in the action; sources lists the files that a step depends on")
	} else if task.Agent.transcribes {
		d.transcription(task, f)
	}
	task.Checks, task.HumanInput = d.checks(f), f.Get("human_input").Bool()
	if retries := f.Get("max_retries", "guardrail_max_retries"); retries.Exists() {
		task.MaxRetries = retries.Int(0)
	}
	if allow := f.Get("allow_tool_errors"); allow.Exists() {
		task.AllowToolErrors = allow.Bool()
	}
	d.outputFormat(task, f.Get("output_json"), f.Get("output_pydantic"))
	step.overlap = f.Get("async_execution").Bool()
}

func toolChoice(n yamldoc.Node) string {
	if !n.Exists() {
		return ""
	}
	choice := strings.TrimSpace(n.Text())
	switch lower := strings.ToLower(choice); lower {
	case "auto":
		return ""
	case "required", "none":
		return lower
	}
	return choice
}

func (d *decoder) toolCall(f *yamldoc.Fields) *ToolCall {
	call := &ToolCall{Tool: d.name(f.Need("tool")), Knowledge: d.recipe.Knowledge}
	args := f.Get("args")
	if !args.Exists() {
		return call
	}
	if !args.IsMap() {
		_ = args.Want("a map of the tool's arguments")
		return call
	}
	isShell := call.Tool.Name == "execute_command" || call.Tool.Name == "shell_tool"
	command := args.Fields().Peek("command")
	call.Args = newArgs(args, func(n yamldoc.Node) template.Text {
		if isShell && n == command {
			return d.shellCommand(n, "args")
		}
		return d.text(n)
	})
	return call
}
