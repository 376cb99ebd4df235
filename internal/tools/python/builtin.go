package python

import (
	"context"
	"encoding/json"

	"praison/internal/tools"
	"praison/internal/tools/builtin/files"
)

// answer calls a built-in tool for a stand-in module, under the guard of the run that waits for asker.
func answer(alive context.Context, asker request, ask message) message {
	reply := message{Ask: ask.Ask}
	run := asker.run
	if run == nil { // an error with a hint is raised, where others are returned
		reply.Error = &problem{Message: ask.Tool + " cannot be called on import", Hint: "call it inside a tool"}
		return reply
	}
	ctx, cancel := context.WithCancel(asker.ctx)
	defer cancel()
	defer context.AfterFunc(alive, cancel)()
	value, err := callBuiltin(ctx, run, ask)
	if err == nil {
		reply.Value, err = json.Marshal(value)
	}
	if err != nil {
		run.Guard.TellRefusal(err)
		reply.Error = &problem{Message: err.Error()}
	}
	return reply
}

func callBuiltin(ctx context.Context, run *tools.Run, ask message) (any, error) {
	if ask.Tool == "_glob" { // list_files gives every name, where the glob tool stops at what a model can read
		var args struct{ Pattern string }
		if err := json.Unmarshal(ask.Args, &args); err != nil {
			return nil, err
		}
		paths, err := files.Glob(ctx, run.Guard, args.Pattern)
		return map[string][]string{"paths": paths}, err
	}
	if ask.Tool == "_model" {
		var q question
		if err := json.Unmarshal(ask.Args, &q); err != nil {
			return nil, err
		}
		text, err := q.answer(ctx, run)
		return tools.Result{Text: text}, err
	}
	tool, err := run.Find(ctx, ask.Tool, true)
	if err != nil {
		return nil, err
	}
	return run.Whole(ctx, tool, ask.Args)
}
