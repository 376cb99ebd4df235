package eval

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"praison/internal/batch"
	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/recipetest"
	"praison/internal/reuse"
	"praison/internal/runner"
	"praison/internal/template"
	"praison/internal/tools"
)

// askTool calls the tool that scores, in the workspace as the run left it.
func (t *trial) askTool(ctx context.Context, output *template.Value) (score float64, reason string, err error) {
	args, err := t.args.Render(t.lookup(output))
	if err != nil { // the columns are there, so the output lacks a field
		return 0, err.Error(), nil
	}
	called, err := t.App.Call(ctx, t.box, t.owner, t.tool.Name, string(args))
	if err := cmp.Or(err, called.Err()); err != nil {
		return 0, "", fault.Within("the tool "+t.tool.Name, err)
	}
	result := gjson.Parse(called.Text)
	if result.IsObject() {
		result, reason = result.Get("score"), result.Get("reason").String()
	}
	if score = result.Float(); !gjson.Valid(called.Text) || !slices.Contains([]gjson.Type{gjson.Number, gjson.True, gjson.False}, result.Type) || score < 0 || score > 1 {
		return 0, "", fault.New(fault.Failed, "the tool %s returned %q, which is no score", t.tool.Name, tools.Clip(called.Text, 200)).
			WithHint("return true, false, a number from 0 to 1, or an object with score and reason")
	}
	return score, reason, nil
}

// askJudge has the rubric graded, through the reply cache.
func (t *trial) askJudge(ctx context.Context, input runner.Input, output *template.Value) (score float64, reason string, err error) {
	rubric, err := t.rubric.Render(t.lookup(output))
	if err != nil { // the columns are there, so the output lacks a field
		return 0, err.Error(), nil
	}
	at, opened := journal.Addr{Step: "(judge)", Round: 1}, t.variant.Opened()
	cache := &reuse.Cache{Options: reuse.Options{Fresh: t.Batch.Fresh, Salt: t.salt()}, Store: t.App.Replies, Numbers: reuse.NumbersOf(ctx),
		Row: t.row.Key, Machine: runner.Machine(opened.Recipe, opened.Env, t.owner.Workspace), User: t.App.User}
	model := journaled{cache.Wrap(batch.WaitOutOutages(ctx, t.stop, t.judge), t.judgeIdentity, recipe.Always), t.emit}
	grade, err := recipetest.Judge(journal.At(ctx, at), model, opened.Env, rubric, runner.Input{Vars: input.Vars, Text: input.Text}, *output)
	if err != nil { // an answer that is no verdict is not kept
		cache.Watch(journal.Event{Type: journal.StepEnd, Addr: at, Status: fault.Failed})
	}
	return scoreOf(grade.Pass), grade.Reason, err
}

// journaled is a model that no agent asks, whose calls count for the batch all the same.
type journaled struct {
	llm.Model
	emit func(journal.Event)
}

func (j journaled) Complete(ctx context.Context, request *llm.Request) (*llm.Reply, error) {
	at, began := journal.Where(ctx), time.Now()
	request.OnNotice = func(message string) { j.emit(journal.Event{Type: journal.Notice, Addr: at, Text: message}) }
	request.OnWaste = func(usage llm.Usage) {
		j.emit(journal.Event{Type: journal.ModelWaste, Addr: at, Data: llm.Reply{Usage: usage}})
	}
	reply, err := j.Model.Complete(ctx, request)
	if err == nil {
		j.emit(journal.Event{Type: journal.ModelReply, Addr: at, Name: reply.Model, Data: *reply}.Ended(began, nil))
	}
	return reply, err
}
