package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"praison/internal/fault"
	"praison/internal/plaintext"
)

// fromArgument asks for more of a result that was cut. The pipeline answers it, so it works for any tool,
// and the call is not made again.
const fromArgument = "_from"

// cutResults holds the whole text of a run's results that had to be cut.
type cutResults struct{ byCall sync.Map }

// Show is Call for a model: the note joins the text, and a text longer than limit bytes is cut and says how to get the rest.
// A limit of 0 is DefaultMaxOutput.
func (r *Run) Show(ctx context.Context, tool *Tool, args json.RawMessage, limit int) (Result, error) {
	limit = cmp.Or(limit, DefaultMaxOutput)
	cut, _ := State(r, cutKey{}, func() (*cutResults, error) { return &cutResults{}, nil })
	from := int(gjson.GetBytes(args, fromArgument).Int())
	if from > 0 {
		if whole, ok := cut.byCall.Load(callKey(tool, args)); ok {
			return Result{Text: page(whole.(string), from, limit)}, nil
		}
		if tool.Has(Changes | Command) {
			return Result{}, fmt.Errorf("no cut result of this call is kept: %s needs the same arguments as that call", fromArgument)
		}
	}
	result, err := r.Call(context.WithValue(ctx, forModelKey{}, true), tool, args)
	if err != nil {
		if len(err.Error()) > limit {
			err = fault.Reword(err, func(text string) string { return Clip(text, limit) })
		}
		return result, err
	}
	if r.Tape != nil && from == 0 {
		result.Data = new(result.Text)
	}
	// Before the cut, which could leave half a token that has no shape.
	result.Text = r.Conceal(result.Prose())
	result.JSON = result.JSON && result.Note == ""
	result.Note, result.NoteFirst, result.Incomplete, result.Value = "", false, "", nil
	if from > 0 || len(result.Text) > limit {
		cut.byCall.Store(callKey(tool, args), result.Text)
		result.Text, result.JSON = page(result.Text, from, limit), false
	}
	return result, nil
}

// Whole is Call for a step or a script, which would take a part or a remark for the data.
// The result has no note, and an incomplete one is an error.
func (r *Run) Whole(ctx context.Context, tool *Tool, args json.RawMessage) (Result, error) {
	result, err := r.Call(ForScript(ctx), tool, args)
	if result.Incomplete != "" {
		return Result{}, errors.New(result.Incomplete)
	}
	result.Note, result.NoteFirst = "", false
	return result, err
}

// ForScript returns a context whose calls are not ForModel.
func ForScript(ctx context.Context) context.Context {
	return context.WithValue(ctx, forModelKey{}, false)
}

// ForModel reports whether a model reads this call's result, so that a tool may stop at what a model can use.
// Any other caller needs all of it.
func ForModel(ctx context.Context) bool { return ctx.Value(forModelKey{}) == true }

type (
	cutKey      struct{}
	forModelKey struct{}
)

// callKey is the same for a call and for the request for the rest of its result.
func callKey(tool *Tool, args json.RawMessage) string {
	var fields map[string]any
	_ = json.Unmarshal(args, &fields) // arguments that are no object have no fields to tell calls apart
	delete(fields, fromArgument)
	return tool.Name + fmt.Sprint(fields)
}

// page returns about limit bytes of a text from a byte on. The first page has the text's end too.
func page(whole string, from, limit int) string {
	note := func(end, _ int) string {
		return fmt.Sprintf("[Cut at byte %d of %d. For the rest, repeat the call with \"%s\": %d added to its arguments.]", end, len(whole), fromArgument, end)
	}
	if from == 0 {
		return Excerpt(whole, limit, note)
	}
	start := plaintext.Boundary(whole, from)
	end := plaintext.Boundary(whole, start+limit)
	if end == len(whole) {
		return whole[start:]
	}
	return whole[start:end] + "\n" + note(end, len(whole))
}

// Excerpt shortens a text to about limit bytes: its start, a note on the bytes left out, and its end, where a test's verdict is.
func Excerpt(text string, limit int, note func(from, to int) string) string {
	if len(text) <= limit {
		return text
	}
	from, to := plaintext.Boundary(text, limit-limit/4), plaintext.Boundary(text, len(text)-limit/4)
	return text[:from] + "\n" + note(from, to) + "\n" + text[to:]
}

// clean makes a tool's text fit for a request and a journal.
func (r *Run) clean(text string) string {
	return r.Guard.Env.Redact(strings.ToValidUTF8(text, "\uFFFD"))
}

// Clip shortens text to about limit bytes, and marks the cut.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return text[:plaintext.Boundary(text, limit)] + "…"
}
