package app

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"praison/internal/agent"
	"praison/internal/flow"
	"praison/internal/llm"
	"praison/internal/plaintext"
	"praison/internal/recipe"
	"praison/internal/runner"
	"praison/internal/template"
	"praison/internal/tools"
)

// ReplyTokens is the length of reply that Estimate.ReplyCost is for, unless a task's max_tokens is lower.
const ReplyTokens = 1000

// Estimate is what the first request of each task would use, over any number of runs.
type Estimate struct {
	Requests int `json:"requests"`
	llm.Usage
	ReplyCost float64  `json:"reply_cost_usd"` // what replies of ReplyTokens each would add
	Unknown   []string `json:"unknown"`        // what only a run can tell
}

// Estimator adds up an Estimate. Like a plan, it starts nothing and needs no key.
type Estimator struct {
	Estimate
	opening  *opening
	catalogs map[*recipe.Recipe]tools.Catalog
	tasks    map[*recipe.Task]*estimatedTask
}

// estimatedTask is what a task's requests have in common.
type estimatedTask struct {
	estimate llm.Estimator
	tools    []llm.ToolSpec
	reply    int    // the tokens of the reply that is priced
	last     string // the text of its latest request
}

// Estimator returns one that has counted no run yet. The caller closes it.
func (a *App) Estimator(ctx context.Context, r *recipe.Recipe) (*Estimator, error) {
	o, err := a.boxed(r, runner.Models{}, "")
	if err != nil {
		return nil, err
	}
	e := &Estimator{opening: o, catalogs: map[*recipe.Recipe]tools.Catalog{}, tasks: map[*recipe.Task]*estimatedTask{}}
	e.Unknown = []string{}
	for _, member := range r.WithIncluded() {
		e.catalogs[member], _ = o.Boxes[member].Catalog(ctx, false) // the plan reports its errors
	}
	return e, nil
}

// Opened returns the recipe with its choice of models. It cannot be run.
func (e *Estimator) Opened() *runner.Opened { return e.opening.Opened }

// Close lets go of the recipe's tools.
func (e *Estimator) Close() error { return e.opening.Close() }

// Add counts a run, or a row, in. One whose input does not fit the recipe would ask nothing.
func (e *Estimator) Add(in runner.Input) {
	r := e.opening.Recipe
	if vars, err := in.Bind(r); err == nil {
		e.steps(r, r.Steps, vars, func(task *recipe.Task) string { return flow.UnplacedInput(task, vars, in.FreeText(r)) }, true)
	}
}

func (e *Estimator) unknown(what string) {
	if !slices.Contains(e.Unknown, what) {
		e.Unknown = append(e.Unknown, what)
	}
}

// steps counts a list of steps in. A task that starts the run or a loop's round is also shown what given returns.
func (e *Estimator) steps(r *recipe.Recipe, steps []*recipe.Step, vars template.Lookup, given func(*recipe.Task) string, first bool) {
	for i, step := range steps {
		first := first && i == 0
		if step.HasTask() && (step.When != nil || step.If != nil || step.Route != nil) {
			e.unknown("which conditions hold, so every branch is counted")
		}
		switch {
		case !step.HasTask():
		case step.Task != nil && first:
			e.task(r, step.Task, vars, given(step.Task))
		case step.Task != nil:
			e.unknown("the outputs of earlier steps, which later prompts hold")
			e.task(r, step.Task, vars, "")
		case step.Loop != nil:
			e.loop(r, step, vars)
		case step.Repeat != nil && step.Repeat.Until == nil:
			for round := range step.Repeat.MaxIterations {
				e.steps(r, step.Repeat.Steps, vars, given, first && round == 0)
			}
		case step.Repeat != nil:
			e.unknown("how often " + step.Name + " repeats, so one round is counted")
			e.steps(r, step.Repeat.Steps, vars, given, first)
		case step.Include != nil:
			e.steps(step.Include.Recipe, step.Include.Recipe.Steps, step.Include.Recipe.BindIncluded(vars), given, first)
		case step.Parallel != nil:
			for _, branch := range step.Parallel.Steps {
				e.steps(r, []*recipe.Step{branch}, vars, given, first)
			}
		default:
			e.steps(r, step.Children(), vars, given, first)
		}
	}
}

func (e *Estimator) loop(r *recipe.Recipe, step *recipe.Step, vars template.Lookup) {
	loop := step.Loop
	over, err := loop.Over.Value(vars)
	items, notList := over.Items()
	if loop.Over.Source == "" || err != nil || notList != nil {
		e.unknown("the items of " + step.Name + ", so one empty item is counted")
		items = []template.Value{{}}
	}
	for i, item := range items {
		lookup := func(name string) (template.Value, bool, error) {
			switch name {
			case loop.Var:
				return item, true, nil
			case "loop_index":
				return template.Value{Text: strconv.Itoa(i)}, true, nil
			}
			return vars(name)
		}
		e.steps(r, loop.Steps, lookup, func(task *recipe.Task) string { return flow.UnplacedInput(task, lookup, item.Text) }, true)
	}
}

func (e *Estimator) task(r *recipe.Recipe, task *recipe.Task, vars template.Lookup, given string) {
	t := e.tasks[task]
	if t == nil {
		t = e.prepare(r, task)
		e.tasks[task] = t
	}
	fill := func(text template.Text) string { return text.Preview(vars) }
	system := agent.SystemPrompt(fill(task.Agent.Role), fill(task.Agent.Goal), fill(task.Agent.Instructions))
	prompt := flow.Prompt(task, task.Schema, fill) + given
	request := &llm.Request{Tools: t.tools, Messages: []llm.Message{{Role: llm.System, Text: system}, {Role: llm.User, Text: prompt}}}

	text, shared := system+"\n"+prompt, 0
	if t.last != "" {
		same := plaintext.CommonPrefix(text, t.last)
		shared = (&llm.Request{Tools: t.tools, Messages: []llm.Message{{Text: same}}}).Tokens()
	}
	t.last = text
	usage := t.estimate(request, shared, 0)
	e.Requests++
	e.Usage.Add(usage)
	e.ReplyCost += t.estimate(request, shared, t.reply).Cost - usage.Cost
}

func (e *Estimator) prepare(r *recipe.Recipe, task *recipe.Task) *estimatedTask {
	spec, env := e.opening.Models.Spec(task.Agent.LLM), e.opening.Boxes[r].Env
	t := &estimatedTask{estimate: e.opening.Pool.Estimator(spec, env), reply: min(ReplyTokens, cmp.Or(spec.MaxTokens, ReplyTokens))}
	if t.estimate(&llm.Request{}, 0, 0).Unpriced {
		e.unknown("the price of " + e.opening.Pool.Name(spec, env))
	}
	worker := agent.Agent{ToolSearch: task.Agent.ToolSearch}
	offered, _ := listed(e.catalogs[r], task.Tools)
	for _, tool := range offered {
		if tool.Schema == nil || !json.Valid(tool.Schema()) {
			e.unknown("the definition of " + tool.Name + ", since nothing is started")
		} else {
			worker.Tools = append(worker.Tools, tool)
		}
	}
	t.tools = worker.Definitions(task.ToolChoice)
	if len(offered) > 0 {
		e.unknown("the rounds of tool calls, each of which is one more request")
	}
	if len(task.Images) > 0 {
		e.unknown("the size of images")
	}
	if task.Schema != nil || task.Pydantic.Name != "" || task.Guardrail.Name != "" || len(task.Checks) > 0 {
		e.unknown("how many answers fail their checks and are asked for again")
	}
	return t
}
