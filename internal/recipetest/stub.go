package recipetest

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/guard"
	"praison/internal/recipe"
	"praison/internal/template"
	"praison/internal/tools"
	"praison/internal/yamldoc"
)

// Lua's host calls, which a case names as it does tools.
const (
	hostHTTP    = "http"
	hostCommand = "sh.run"
)

func isHostCall(name string) bool { return name == hostHTTP || name == hostCommand }

// callPattern stands for the calls of a tool whose arguments fit.
type callPattern struct {
	tool recipe.Name
	args gjson.Result
}

func readCallPattern(f *yamldoc.Fields) callPattern {
	pattern := callPattern{tool: nameAt(f.Need("tool"))}
	if args := f.Get("args"); len(args.Entries()) > 0 {
		pattern.args = gjson.ParseBytes(args.JSON())
	}
	return pattern
}

func (p callPattern) fits(args json.RawMessage) bool {
	return !p.args.Exists() || mismatch(p.args, gjson.ParseBytes(args), "") == ""
}

// stub answers calls in place of their tool.
type stub struct {
	callPattern
	times  int // how many calls it answers; 0 is all
	result tools.Result
	err    error
}

func (r reader) stub(f *yamldoc.Fields) stub {
	s := stub{callPattern: readCallPattern(f), times: f.Get("times").Int(1)}
	result, declines, breaks := f.Get("result"), f.Get("error"), f.Get("breaks")
	f.Done("a stub")
	switch given := oneOf(f, result, declines, breaks); {
	case given == "error":
		s.err = errors.New(declines.Text())
	case given == "breaks":
		s.err = fault.New(fault.Failed, "%s", breaks.Text())
	case s.tool.Name == hostHTTP:
		s.result.Text = readResponse(result.Fields())
	case s.tool.Name == hostCommand:
		s.result.Text = yamldoc.Encode(readOutcome(result.Fields()))
	case s.tool.Name == flow.CommandTool && result.IsMap() && result.Fields().Peek("code").Present():
		ended := readOutcome(result.Fields())
		s.result = tools.Result{Text: yamldoc.Encode(ended), Failed: ended.ExitCode != 0, Value: &ended.Stdout,
			Exit: &tools.Exit{Code: ended.ExitCode, Stderr: ended.Stderr}}
	default:
		value := template.FromJSON(result.JSON())
		s.result = tools.Result{Text: value.Text, JSON: value.JSON}
	}
	return s
}

// readResponse returns an answer to Lua's http, in the form that a recording keeps.
func readResponse(f *yamldoc.Fields) string {
	status, headers, body := f.Get("status").Int(100), map[string]string{}, f.Get("body", "json")
	if status == 0 {
		status = http.StatusOK
	}
	var text string
	if body.Key() == "json" {
		text, headers["content-type"] = string(body.JSON()), "application/json"
	} else {
		text = body.Text()
	}
	for name, value := range f.Get("headers").TextMap() {
		headers[strings.ToLower(name)] = value
	}
	url := f.Get("url").Text()
	f.Done("a response")
	return yamldoc.Encode(map[string]any{"status": status, "url": url, "headers": headers, "body": text})
}

// readOutcome returns an answer to Lua's sh.run, in the form that a recording keeps.
func readOutcome(f *yamldoc.Fields) guard.Outcome {
	defer f.Done("a command's result")
	return guard.Outcome{ExitCode: f.Get("code").Int(0), Stdout: f.Get("stdout").Text(), Stderr: f.Get("stderr").Text()}
}
