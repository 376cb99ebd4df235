package recipetest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/runner"
	"praison/internal/tools"
	"praison/internal/yamldoc"
)

// expectation is what must come of a case.
type expectation struct {
	pos           fault.Pos
	exit          *int // default: 0, or any other if there is an error to match
	output, error matcher
	steps, files  []named
	calls         []wantedCall
	limits        limits
	rubric        string
	rubricPos     fault.Pos
	onlyRubric    bool
}

// named is what is expected of one step or one file.
type named struct {
	name   string
	pos    fault.Pos
	absent bool
	matcher
}

type wantedCall struct {
	callPattern
	times  *int // default: at least once
	result matcher
}

func readExpectation(in *yamldoc.Fields, c *Case) expectation {
	f := in.Get("expect").Fields()
	e := readOfResult(f, c.tool.Name == "")
	e.error = readMatcher(f.Get("error"))
	if exit := f.Get("exit"); exit.Exists() {
		e.exit, e.pos = new(exit.Int(0)), exit.Pos()
	}
	if c.tool.Name == "" {
		e.limits = readLimits(f)
	}
	judge := f.Get("judge")
	e.rubric, e.rubricPos = strings.TrimSpace(judge.Text()), judge.Pos()
	f.Done("expect")
	refuseEmpty(f, "exit", "judge")
	e.onlyRubric = e.empty()
	if e.onlyRubric && (e.rubric == "" || c.offline) {
		_ = in.Errorf("the case %s asserts nothing", c.Name).WithHint("give it an expect with %s", strings.Join(f.Known(), ", "))
	} else if e.rubric != "" && c.offline {
		_ = judge.Errorf("a judge grades only live runs, and this case has live: false")
	}
	return e
}

// readOfResult reads what is expected of a run that reaches its end.
func readOfResult(f *yamldoc.Fields, hasSteps bool) expectation {
	e := expectation{pos: f.Pos(), output: readMatcher(f.Get("output"))}
	for _, item := range f.Get("calls").List() {
		call := item.Fields()
		wanted := wantedCall{callPattern: readCallPattern(call), result: readMatcher(call.Get("result"))}
		if times := call.Get("times"); times.Exists() {
			wanted.times = new(times.Int(0))
		}
		call.Done("a call")
		e.calls = append(e.calls, wanted)
	}
	for _, entry := range f.Get("files").Entries() {
		e.files = append(e.files, readFile(entry))
	}
	if hasSteps {
		for _, entry := range f.Get("steps").Entries() {
			e.steps = append(e.steps, named{name: entry.Key(), pos: entry.KeyPos(), matcher: readMatcher(entry)})
		}
	}
	refuseEmpty(f, "calls", "files", "steps")
	return e
}

// refuseEmpty is for values such as calls: [], which reads as "no calls" and would hold of any run.
func refuseEmpty(f *yamldoc.Fields, keys ...string) {
	for _, key := range keys {
		if n := f.Peek(key); n.Present() && slices.Contains([]string{"null", `""`, "[]", "{}"}, string(n.JSON())) {
			assertsNothing(n)
		}
	}
}

func (e *expectation) empty() bool {
	return e.exit == nil && !e.limits.set() && len(e.output)+len(e.error)+len(e.calls)+len(e.files)+len(e.steps) == 0
}

func readFile(entry yamldoc.Node) named {
	file := named{name: workspacePath(entry), pos: entry.KeyPos()}
	if !entry.IsMap() || !entry.Fields().Peek("exists").Exists() {
		file.matcher = readMatcher(entry)
		return file
	}
	f := entry.Fields()
	file.absent, file.matcher = !f.Get("exists").Bool(), readConditions(f)
	f.Done("a file")
	if file.absent && len(file.matcher) > 0 {
		_ = entry.Errorf("a file that does not exist has no content to check")
	}
	return file
}

// endedWell reports whether a run's exit status is the expected one.
func (e *expectation) endedWell(result runner.Result) bool {
	if e.exit != nil {
		return result.Status.ExitCode() == *e.exit
	}
	return result.OK == (e.error == nil)
}

// check holds a run to all but the rubric. After the wrong exit status it says no more, since the rest follows from that.
func (e *expectation) check(result runner.Result, w *world, workspace string) []Failure {
	if !e.endedWell(result) {
		wanted := unless(e.error != nil, "0") + unless(e.error == nil, "a failure")
		if e.exit != nil {
			wanted = fmt.Sprint(*e.exit)
		}
		failure := failed(e.pos, "the exit status is %d (%s), not %s", result.Status.ExitCode(), result.Status, wanted)
		if result.Error != nil {
			failure[0].Message += ": " + *result.Error
		}
		if result.Output != nil {
			failure[0].Got = new(tools.Clip(result.Output.Text, 4*maxQuoted))
		}
		return failure
	}
	var failures []Failure
	if result.Output != nil {
		failures = e.output.check("the output", result.Output.Text)
	} else if e.output != nil {
		failures = failed(e.output[0].pos, "there is no output: %v", result.Err)
	}
	if result.Error != nil {
		failures = append(failures, e.error.check("the error", *result.Error)...)
	} else if e.error != nil {
		failures = append(failures, failed(e.error[0].pos, "there is no error")...)
	}
	for _, step := range e.steps {
		failures = append(failures, step.checkStep(result)...)
	}
	for _, call := range e.calls {
		failures = append(failures, call.check(w)...)
	}
	for _, file := range e.files {
		failures = append(failures, file.checkFile(workspace)...)
	}
	return failures
}

func failed(pos fault.Pos, format string, args ...any) []Failure {
	return []Failure{{Message: fmt.Sprintf(format, args...), Pos: pos}}
}

func (n named) checkStep(result runner.Result) []Failure {
	var ran []string
	for _, step := range slices.Backward(result.Steps) {
		if step.Name == n.name {
			return n.check("the output of step "+n.name, step.Output.Text)
		}
		ran = append(ran, step.Name)
	}
	slices.Reverse(ran)
	return failed(n.pos, "step %s did not run; these did: %s", n.name, tools.Clip(strings.Join(ran, ", "), maxQuoted))
}

func (n named) checkFile(workspace string) []Failure {
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return failed(n.pos, "%v", err)
	}
	defer root.Close()
	_, err = root.Lstat(n.name)
	switch exists := !errors.Is(err, fs.ErrNotExist); {
	case exists == n.absent:
		return failed(n.pos, "%s %s", n.name, unless(!exists, "exists")+unless(exists, "does not exist"))
	case n.matcher == nil:
		return nil
	}
	data, err := root.ReadFile(n.name)
	if err != nil {
		return failed(n.pos, "%v", err)
	}
	return n.check(n.name, string(data))
}

func (c wantedCall) check(w *world) []Failure {
	var made []string
	count := 0
	for _, call := range w.made() {
		if call.tool != w.names[c.tool.Name] {
			continue
		}
		made = append(made, tools.Clip(string(call.args), maxQuoted)+unless(c.result == nil, " -> %s", tools.Clip(call.result, maxQuoted)))
		if c.fits(call.args) && c.result.check("", call.result) == nil {
			count++
		}
	}
	if c.times == nil && count > 0 || c.times != nil && count == *c.times {
		return nil
	}
	how := unless(!c.args.Exists(), " with %s", c.args.Raw) + unless(c.result == nil, " with such a result")
	failure := failed(c.tool.Pos, "%s was never called%s", c.tool.Name, how)
	if c.times != nil {
		failure = failed(c.tool.Pos, "the number of calls of %s%s is %d, not %d", c.tool.Name, how, count, *c.times)
	}
	if made != nil {
		failure[0].Got = new(tools.Clip(strings.Join(made, "\n"), 4*maxQuoted))
	}
	return failure
}
