package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"praison/internal/fault"
	"praison/internal/llm/llmtest"
	"praison/internal/recipe"
	"praison/internal/template"
)

// The verdicts.
const (
	ran      = "ran"
	lacks    = "lacks"    // a tool, a module, a program or a key
	settings = "settings" // a crew's lines for praison.yaml
	failed   = "FAILED"
)

// trial is the test of one recipe.
type trial struct {
	binary, scratch, recipe string
	inOwnFolder             bool
}

// outcome is the part of a --json result that a verdict needs.
type outcome struct {
	Status   fault.Status
	Error    string
	Warnings []string
	stdout   []byte
}

// judge tries a recipe. A crew that asks for settings is tried again with them, unless they need its author's values.
func (t trial) judge() (verdict, detail string) {
	var added string
	for range 3 {
		if verdict, detail = t.try(); verdict != settings {
			break
		}
		added += detail + "\n"
		if regexp.MustCompile(`[A-Z]{4,}`).MatchString(detail) {
			return settings, strings.Join(strings.Fields(added), " ")
		}
		if err := os.WriteFile(filepath.Join(t.recipe, "praison.yaml"), []byte(added), 0o644); err != nil {
			return failed, err.Error()
		}
	}
	if added == "" || verdict == failed {
		return verdict, detail
	} else if verdict == settings {
		return failed, "the lines that it asks for do not settle it: " + added
	}
	return settings, fmt.Sprintf("%s; then %s: %s", strings.Join(strings.Fields(added), " "), verdict, detail)
}

func (t trial) try() (verdict, detail string) {
	loaded, err := recipe.Load(t.recipe)
	checked := t.praison(nil, "validate")
	if err != nil || checked.Status != fault.Success {
		return stopped(checked)
	}
	t.inOwnFolder = loaded.InOwnFolder
	// The first answer suits most recipes. The others are what its routes and conditions wait for.
	for i, answer := range answers(loaded) {
		v, d := t.run(loaded, answer, nil)
		if v == ran {
			// In a run of their own, since a tool that is given sample values may well fail the recipe.
			if tools := newCaller(t.praison(nil, "info").stdout); len(tools.waiting) > 0 {
				t.run(loaded, answer, tools)
				d += tools.String()
			}
		} else if _, module, ok := strings.Cut(d, "module "); v == lacks && ok && !strings.Contains(fmt.Sprint(checked.Warnings), strings.Split(module, ",")[0]) {
			return failed, "validate did not name what it lacks: " + d
		}
		if v != failed || strings.HasPrefix(d, unfilled) {
			return v, d
		} else if i == 0 {
			detail = d
		}
	}
	return failed, detail
}

const unfilled = "a prompt holds the placeholder "

func (t trial) run(r *recipe.Recipe, answer string, tools *caller) (verdict, detail string) {
	web := newWeb()
	defer web.Close()
	model := &model{answer: answer, page: web.URL + "/page", placeholder: placeholders(r)}
	reply := model.reply
	if tools != nil {
		tools.model, reply = model, tools.reply
	}
	server := llmtest.New(reply)
	defer server.Close()

	env := []string{"OPENAI_BASE_URL=" + server.URL, "WEB_SEARCH_PROVIDER=searxng", "SEARXNG_URL=" + web.URL}
	for _, each := range r.WithIncluded() {
		for _, name := range each.Requires.Env {
			env = append([]string{name.Name + "=stand-in-value-of-a-variable"}, env...)
		}
	}
	result := t.praison(env, "run", "--model", "stand-in", "--timeout", "15m", "--allow-host", strings.TrimPrefix(web.URL, "http://"),
		"--input", inputs(r, model.page))
	switch calls := server.Stats().Requests; {
	case model.unfilled.Load() != nil:
		return failed, unfilled + *model.unfilled.Load()
	case server.Refused() != nil:
		return failed, "the model refused a request: " + server.Refused()[0]
	case result.Status == fault.Success || result.Status == fault.Rejected || result.Status == fault.Waiting:
		return ran, fmt.Sprint(calls, " model calls")
	case calls > 0:
		return failed, "after a model call: " + result.Error
	}
	return stopped(result)
}

// stopped judges a recipe that ended before any model call.
func stopped(result outcome) (verdict, detail string) {
	var names []string
	for _, match := range regexp.MustCompile(`unknown tool ("[^"]+")|No module named ('[^']+')`).FindAllStringSubmatch(result.Error, -1) {
		names = append(names, map[bool]string{true: "tool ", false: "module "}[match[1] != ""]+strings.Trim(match[1]+match[2], `"'`))
	}
	problems, lines, isCrew := strings.Cut(result.Error, "the crew needs these lines")
	explained := regexp.MustCompile(`unknown tool|is not supported|cannot be read from the code|the code builds|nothing says which agent` +
		`|\.py:\d+: .*Error: .*\b[A-Z]+_[A-Z_]+\b`) // a tool that names the variable that it lacks
	other := slices.ContainsFunc(strings.Split(strings.TrimSpace(problems), "\n"), func(line string) bool { return !explained.MatchString(line) })
	switch {
	case result.Status == fault.MissingDeps && names == nil:
		return lacks, result.Error
	case result.Status != fault.MissingDeps && (other || result.Status != fault.Invalid):
		return failed, result.Error
	case isCrew:
		_, lines, _ = strings.Cut(lines, "\n")
		return settings, lines
	case names == nil:
		return lacks, result.Error
	}
	slices.Sort(names)
	return lacks, strings.Join(slices.Compact(names), ", ")
}

// praison runs a recipe command in a new workspace, which holds a table and an image.
func (t trial) praison(env []string, command string, flags ...string) (result outcome) {
	home, err := os.MkdirTemp(t.scratch, "home")
	workspace := filepath.Join(home, "work")
	if err == nil {
		err = os.Mkdir(workspace, 0o755)
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(workspace, sampleFile), []byte("name,value\nfirst,1\n"), 0o644)
	}
	var picture bytes.Buffer
	if err == nil {
		err = errors.Join(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))), os.WriteFile(filepath.Join(workspace, sampleImage), picture.Bytes(), 0o644))
	}
	if err != nil {
		return outcome{Status: fault.Failed, Error: err.Error()}
	}
	if t.inOwnFolder {
		workspace = t.recipe
	}
	cmd := exec.Command(t.binary, append([]string{"recipe", command, t.recipe, "--json"}, flags...)...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = workspace, &stderr
	cmd.Env = append(env, "HOME="+home, "PRAISON_HOME="+filepath.Join(t.scratch, "praison"), "PATH="+os.Getenv("PATH"), "VIRTUAL_ENV="+os.Getenv("VIRTUAL_ENV"))
	stdout, err := cmd.Output()
	if err == nil {
		for _, warning := range gjson.GetBytes(stdout, "warnings").Array() {
			result.Warnings = append(result.Warnings, warning.Str)
		}
		return outcome{Status: fault.Success, Warnings: result.Warnings, stdout: stdout}
	} else if json.Unmarshal(stdout, &result) != nil || result.Status == "" {
		return outcome{Status: fault.Failed, Error: fmt.Sprintf("%v: %s%s", err, stdout, &stderr)}
	}
	return result
}

// inputs gives a value to each variable that has none, as a JSON object.
func inputs(r *recipe.Recipe, page string) string {
	values := map[string]any{}
	for _, v := range r.Inputs() {
		if v.Required && len(v.Choices) > 0 {
			values[v.Name] = v.Choices[0]
		} else if v.Required {
			values[v.Name] = sample(v.Name, v.Type, page)
		}
	}
	return encode(values)
}

// placeholders matches what must not reach a model: {{name}}, <<name>>, and {name} for a variable of the recipe.
func placeholders(r *recipe.Recipe) *regexp.Regexp {
	names := []string{"topic"}
	for step := range r.Walk {
		if step.Task != nil && step.Task.Action.Syntax == template.Strict {
			names = []string{`[A-Za-z_][\w-]*`}
		}
	}
	for _, v := range r.Inputs() {
		names = append(names, regexp.QuoteMeta(v.Name))
	}
	return regexp.MustCompile(`(?:^|[^$])(\{\{ *[A-Za-z_][\w.\[\]-]* *(?:\|[^{}]*)?\}\}|<<[A-Za-z_][\w.]*>>|\{(?:` + strings.Join(names, "|") + `)\})`)
}
