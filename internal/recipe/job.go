package recipe

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"praison/internal/template"
	"praison/internal/yamldoc"
)

//go:embed job.py
var jobPython string

const jobTimeout = 5 * time.Minute // of a command, as in PraisonAI

// job reads PraisonAI's job and hybrid workflows into ordinary steps. None of them sees another's output.
type job struct {
	*decoder
	flags         []string
	actions, vars yamldoc.Node
}

func (d *decoder) job(f *yamldoc.Fields) {
	r, j := d.recipe, &job{decoder: d, flags: []string{}, actions: f.Get("actions"), vars: f.Get("vars")}
	f.Accept(inertRecipeKeys()...)
	r.Name, r.Description, r.InOwnFolder = cmp.Or(f.Get("name").Text(), r.Name), f.Get("description").Text(), true
	for _, flag := range f.Get("flags").Entries() {
		name := strings.ReplaceAll(flag.Key(), "-", "_")
		d.declare(&Variable{Name: name, Type: "boolean", typed: true, Description: flag.Fields().Get("description").Text(),
			Default: &template.Text{Source: "false"}, value: Args{json: []string{"false"}}, pos: flag.KeyPos()})
		j.flags = append(j.flags, name)
	}
	d.settings(f)
	for _, entry := range f.Get("agents").Members() {
		fields := entry.Fields()
		d.agent(entry.MemberName(), fields)
		d.done(fields, "an agent")
	}
	r.Steps = d.nonEmpty(f.Need("steps"), j.steps(f.Get("steps")))
	f.Done("a job")
}

func (j *job) steps(n yamldoc.Node) (steps []*Step) {
	for _, item := range n.List() {
		f := item.Fields()
		f.Accept("description")
		f.Refuse("allow_failure: true lets the run go on, and then it can succeed", "continue_on_error")
		step := j.work(f, f)
		step.Pos = f.KeyPos()
		step.rename(j.fixed(f.Get("name")))
		step.allow(f.Get("allow_failure"))
		if when := f.Get("if"); when.Exists() {
			step.When = j.test(when, "%s")
		}
		f.Done("a step of a job")
		steps = append(steps, step)
	}
	return steps
}

// work reads what a step does. That stands in f, which is the step itself or the action that it names.
func (j *job) work(f, step *yamldoc.Fields) *Step {
	get := func(key string) yamldoc.Node { return cmp.Or(present(step.Get(key)), f.Get(key)) }
	command := func(line string) *Step {
		return &Step{Name: "run", Run: &Command{Line: line, Env: j.commandEnv(get("env")), Timeout: cmp.Or(get("timeout").Duration(), jobTimeout)}}
	}
	python := func(script, file string) *Step {
		made := command("python3 -B -")
		j.requirePython(f.Node)
		made.Run.Stdin = template.Literal(jobPython)
		made.Run.Env["JOB_STEP"] = template.Literal(yamldoc.Encode(map[string]any{
			"script": script, "file": file, "flags": j.flags, "vars": jsonOf(j.vars), "step": jsonOf(step.Node)}))
		for _, flag := range j.flags {
			made.Run.Env["JOB_FLAG_"+flag] = template.Text{Source: "{{" + flag + "}}"}
		}
		return made
	}
	kinds := []string{"run", "python", "script", "action", "agent", "judge", "approve", "workflow", "parallel"}
	i := slices.IndexFunc(kinds, func(key string) bool { return f.Peek(key).Exists() && (key != "action" || f == step) })
	if i < 0 {
		_ = f.Errorf("this step does nothing").WithHint("give it one of %s", strings.Join(kinds, ", "))
		return &Step{Run: &Command{}}
	}
	switch n := f.Get(kinds[i]); kinds[i] {
	case "run":
		made := command("")
		made.Run.Line, made.Run.Cwd = j.line(n, made.Run.Env), j.text(get("cwd"))
		return made
	case "python":
		j.requirePython(n)
		words, args := []string{"python3", n.Text()}, get("args")
		if args.IsList() {
			words = append(words, args.Texts()...)
		} else {
			words = append(words, strings.Fields(args.Text())...)
		}
		for i, word := range words {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		return command(strings.Join(words, " "))
	case "script":
		return python(j.fixed(n), "")
	case "action":
		return j.action(n, step, python)
	case "agent":
		return j.inlineAgent(n, step, get("output_file"))
	case "judge":
		return j.judge(n)
	case "approve":
		return j.approval(n, step)
	case "workflow":
		return j.namedAgent(n)
	default:
		return &Step{Name: "parallel", Parallel: &Parallel{Steps: j.nonEmpty(n, j.steps(n)), MaxWorkers: 1}} // PraisonAI too takes them in turn
	}
}

// present returns n, or the zero Node if it has no value.
func present(n yamldoc.Node) yamldoc.Node {
	if n.Exists() {
		return n
	}
	return yamldoc.Node{}
}

func jsonOf(n yamldoc.Node) json.RawMessage {
	if !n.Exists() {
		return nil
	}
	return n.JSON()
}

func (j *job) requirePython(n yamldoc.Node) {
	if needs := &j.recipe.Requires; !slices.Contains(plainNames(needs.Programs), "python3") {
		needs.Programs = append(needs.Programs, Name{"python3", n.Pos()})
	}
}

// action finds an action under actions, then in a Python file, then among PraisonAI's own.
func (j *job) action(n yamldoc.Node, step *yamldoc.Fields, python func(script, file string) *Step) *Step {
	name := j.fixed(n)
	if defined := j.actions.Fields().Peek(name); defined.Exists() {
		f := defined.Fields()
		f.Accept("description")
		defer f.Done("an action")
		return j.work(f, step)
	}
	file := strings.ReplaceAll(name, "-", "_") + ".py"
	for _, dir := range []string{"actions", ".praison/actions"} {
		if j.source.has(path.Join(dir, file)) {
			step.AcceptRest() // they are its arguments
			return python("", path.Join(dir, file))
		}
	}
	if name != "bump-version" {
		step.AcceptRest()
		_ = n.Errorf("there is no action %q", name).WithHint("define it under actions, or in actions/%s", file)
	}
	step.Accept("file")
	step.Get("strategy").Choice("major", "minor", "patch")
	return python("", "")
}

// line makes a command's ${{ env.NAME }} and {{ flags.name }} variables of the shell, so that no value is run.
func (j *job) line(n yamldoc.Node, env map[string]template.Text) string {
	line := n.Text()
	pattern := regexp.MustCompile(`\$\{\{\s*env\.(\w+)\s*\}\}|\{\{\s*flags\.(\w+)\s*\}\}`)
	for _, at := range pattern.FindAllStringIndex(line, -1) {
		if strings.Count(line[:at[0]], "'")%2 == 1 {
			_ = n.Errorf("%s stands in single quotes, where the shell does not fill it", line[at[0]:at[1]]).WithHint("use double quotes")
		}
	}
	return pattern.ReplaceAllStringFunc(line, func(found string) string {
		match, r := pattern.FindStringSubmatch(found), j.recipe
		if flag := match[2]; flag != "" {
			env["JOB_FLAG_"+flag] = template.Text{Source: "{{" + flag + "}}", Pos: n.Pos()}
			return "${JOB_FLAG_" + flag + "}"
		}
		r.Permissions.Env = append(r.Permissions.Env, match[1])
		return "${" + match[1] + ":?}"
	})
}

// test reads an expression about flags, and puts it into a format.
func (j *job) test(n yamldoc.Node, format string) *Condition {
	source := strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(n.Text()), "{{"), "}}")
	source = regexp.MustCompile(`\bflags\.`).ReplaceAllString(source, "")
	return j.condition(n.WithText(n.Key(), fmt.Sprintf(format, strings.TrimSpace(source))))
}

// prompt reads a text in which only flags are filled.
func (j *job) prompt(n yamldoc.Node) template.Text {
	if !n.Exists() {
		return template.Text{}
	}
	return j.text(n.WithText(n.Key(), regexp.MustCompile(`(\{\{\s*)flags\.`).ReplaceAllString(n.Text(), "$1")))
}

// short returns the keys of a map, where a text stands for a map that has only key.
func short(n yamldoc.Node, key string) *yamldoc.Fields {
	if n.IsScalar() {
		return n.Joined([]yamldoc.Node{n.WithText(key, n.Text())})
	}
	return n.Fields()
}

// alone returns the step of an agent that sees only its prompt.
func (j *job) alone(a *Agent, prompt template.Text) *Step {
	step := j.agentStep(a, a.Pos)
	step.Task.Action, step.Task.Sees = prompt, SeesNamed
	return step
}

func (j *job) inlineAgent(n yamldoc.Node, step *yamldoc.Fields, file yamldoc.Node) *Step {
	f := short(n, "instructions")
	a := j.agent(fmt.Sprint("agent_", len(j.recipe.Agents)+1), f)
	prompt := cmp.Or(present(f.Get("prompt")), present(f.Get("goal")), f.Get("instructions"))
	if !prompt.Exists() {
		_ = step.Errorf("this agent has no prompt")
	}
	made := j.alone(a, j.prompt(prompt))
	made.OutputFile = j.text(cmp.Or(present(file), f.Get("output_file")))
	f.Done("an agent")
	return made
}

func (j *job) namedAgent(n yamldoc.Node) *Step {
	f := short(n, "agent")
	defer f.Done("workflow")
	a := j.findAgent(f.Need("agent"))
	if action := f.Get("action"); action.Exists() {
		return j.alone(a, j.prompt(action))
	}
	return j.alone(a, a.Goal)
}

// block makes one step of several.
func block(name string, steps ...*Step) *Step {
	return &Step{Name: name, Repeat: &Repeat{Steps: steps, MaxIterations: 1}}
}

// fail returns a step that fails with a message if a condition holds.
func (j *job) fail(at yamldoc.Node, when, message string) *Step {
	return &Step{Name: "gate", Pos: at.KeyPos(), When: j.condition(at.WithText("if", when)),
		Run: &Command{Line: `printf '%s\n' "$REASON" >&2; exit 1`, Env: map[string]template.Text{"REASON": {Source: message}}}}
}

// judge has a model score a text from 1 to 10.
func (j *job) judge(n yamldoc.Node) *Step {
	f := short(n, "criteria")
	defer f.Done("judge")
	var steps []*Step
	text := j.prompt(f.Get("input"))
	if file := f.Get("input_file"); file.Exists() {
		args := Args{texts: []template.Text{j.text(file)}, json: []string{`{"path":`, `}`}}
		steps = []*Step{{Name: "read_file", Pos: file.Pos(), Tool: &ToolCall{Tool: Name{"read_file", file.Pos()}, Args: args}}}
		text = template.Text{Source: "{{" + previousOutput + "}}", Pos: file.Pos()}
	} else if text.Source == "" {
		_ = n.Errorf("judge needs input_file or input")
	}
	a := &Agent{Name: "judge", Pos: n.KeyPos(), LLM: j.llm(f.Get("model"), j.model), Instructions: template.Literal(
		"Score the text from 1 to 10 by these criteria:\n" + cmp.Or(f.Get("criteria").Text(), "It is of high quality."))}
	j.recipe.Agents = append(j.recipe.Agents, a)
	score, threshold := j.alone(a, text), *cmp.Or(f.Get("threshold").Float(0, 10), new(7.0))
	score.Task.Schema = []byte(`{"type":"object","properties":{"feedback":{"type":"string"},"score":{"type":"number"}},"required":["feedback","score"]}`)
	gate := j.fail(n, fmt.Sprint("previous_output.score < ", threshold),
		fmt.Sprint("the score {{previous_output.score}} is below ", threshold, ": {{previous_output.feedback}}"))
	gate.SkipOnFailure = f.Get("on_fail").Choice("stop", "warn") == "warn"
	return block("judge", append(steps, score, gate)...)
}

// approval asks a person, and fails unless the answer is yes.
func (j *job) approval(n yamldoc.Node, step *yamldoc.Fields) *Step {
	f := short(n, "description")
	defer f.Done("approve")
	f.Accept("risk_level")
	question := j.prompt(cmp.Or(present(f.Get("description")), present(step.Get("name")), n.WithText("description", "Go on?")))
	ask := &Step{Name: "ask", Pos: n.KeyPos(), Ask: &Ask{Question: question, Choices: []template.Text{template.Literal("yes"), template.Literal("no")}}}
	steps := []*Step{ask, j.fail(n, `previous_output != "yes"`, "it was not approved")}
	if auto := f.Get("auto_approve"); auto.Exists() {
		return &Step{Name: "approve", If: &If{Condition: j.test(auto, "not (%s)"), Then: steps}}
	}
	return block("approve", steps...)
}
