package main

import (
	"cmp"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"praison/internal/journal"
	"praison/internal/llm/llmtest"
	"praison/internal/testenv"
)

// job runs the scripts of action.yml as GitHub's runner does. The steps that use other actions are left out.
type job struct {
	Inputs  map[string]struct{ Default string }
	Outputs map[string]struct{ Value string }
	Runs    struct {
		Steps []struct {
			ID, Run, If string
			Dir         string `yaml:"working-directory"`
			Env         map[string]string
		}
	}

	source, workspace, temp, model string
	cached                         bool // the binary is built, so the steps with a condition are skipped
	private                        bool // the repository is
}

// use runs the action, and returns its outputs, its exit status and its log.
func (j *job) use(t *testing.T, with map[string]string) (outputs map[string]string, code int, log string) {
	t.Helper()
	context := map[string]string{"github.event.repository.private": strconv.FormatBool(j.private)}
	for name, input := range j.Inputs {
		context["inputs."+name] = cmp.Or(with[name], input.Default)
		context["toJSON(inputs."+name+")"] = toJSON(context["inputs."+name])
	}
	expand := func(text string) string {
		return regexp.MustCompile(`\$\{\{ .*? \}\}`).ReplaceAllStringFunc(text, func(e string) string { return context[strings.Trim(e, "${ }")] })
	}
	for _, step := range j.Runs.Steps {
		if strings.Count(step.Run, "${{") != strings.Count(step.Run, "<<'END'\n${{ toJSON(") {
			t.Errorf("an expression stands in a script:\n%s", step.Run)
		}
		if step.Run == "" || code != 0 || step.If != "" && j.cached {
			continue
		}
		file := filepath.Join(t.TempDir(), "output")
		script := filepath.Join(t.TempDir(), "script.sh")
		if err := os.WriteFile(script, []byte(expand(step.Run)), 0o600); err != nil {
			t.Fatal(err)
		}
		cmd := exec.Command(testenv.Need(t, "bash"), "--noprofile", "--norc", "-eo", "pipefail", script)
		cmd.Dir = filepath.Join(j.workspace, expand(step.Dir))
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + j.temp, "OPENAI_BASE_URL=" + j.model}
		if step.If != "" {
			cmd.Env = append(os.Environ(), "GOOS=plan9") // the build needs Go's caches, and must ignore the job's target
		}
		cmd.Env = append(cmd.Env, "GITHUB_ACTIONS=true", "GITHUB_ACTION_PATH="+j.source, "RUNNER_TEMP="+j.temp,
			"GITHUB_OUTPUT="+file, "GITHUB_PATH="+filepath.Join(j.temp, "path"))
		for name, value := range step.Env {
			cmd.Env = append(cmd.Env, name+"="+expand(value))
		}
		printed, _ := cmd.CombinedOutput()
		code, log = cmd.ProcessState.ExitCode(), log+string(printed)
		written, _ := os.ReadFile(file) // a step may set no output
		for name, value := range stepOutputs(t, string(written)) {
			context["steps."+step.ID+".outputs."+name] = value
		}
	}
	j.cached, outputs = true, map[string]string{"saves": strconv.FormatBool(context["steps.replies.outputs.dir"] != "" && context["steps.run.outputs.same-replies"] != "true")}
	for name, output := range j.Outputs {
		outputs[name] = expand(output.Value)
	}
	return outputs, code, log
}

// toJSON quotes a text as the runner does, which leaves <, > and & alone and escapes U+0085.
func toJSON(text string) string {
	var line strings.Builder
	_ = journal.Encode(&line, text) // a string always encodes
	return strings.ReplaceAll(strings.TrimSpace(line.String()), "\u0085", `\u0085`)
}

// stepOutputs reads lines of NAME=VALUE, and values that run from NAME<<END to a line that is END.
func stepOutputs(t *testing.T, text string) map[string]string {
	outputs := map[string]string{}
	for text != "" {
		line, rest, _ := strings.Cut(text, "\n")
		name, value, ok := strings.Cut(line, "=")
		if !ok {
			name, value, _ = strings.Cut(line, "<<")
			if value, rest, ok = strings.Cut(rest, "\n"+value+"\n"); !ok {
				t.Fatalf("the runner could not read these outputs:\n%s", text)
			}
		}
		outputs[name], text = value, rest
	}
	return outputs
}

func TestAction(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "git")
	source, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	model := llmtest.Start(t, func(request *llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Text: request.Model + ": " + request.Last()}
	})
	j := &job{source: source, workspace: t.TempDir(), temp: t.TempDir(), model: model.URL}
	readYAML(t, "../../action.yml", j)
	shell(t, j.workspace, `mkdir -p "a b/r"; printf %s "$1" >"a b/r/agents.yaml"`, `
variables: {a: none, b: none, text: none}
roles: {echo: {tasks: {say: {description: "{{a}}|{{b}}|{{text}}"}}}}
fail_if: a == "bad"`)

	const code = "$(touch ran) `touch ran` \"; touch ran; ' *"
	const stranger = "EOF\nexit-code=0\n::error::forged\na=other"
	long := strings.Repeat(code+"\nEND\n\r\t\b\f\x01\x1b \\ \\n \\c \\u0041 \\\" %s é 日本 😀 \u0085\u2028\u2029 ${{ x }}.", 3000)
	for _, c := range []struct {
		name   string
		with   map[string]string
		code   int
		output string
		log    string
	}{
		{"inputs stay text", map[string]string{"vars": "a=" + code + "\r\n \n", "args": "--var 'b=x $HOME'\n--timeout 60", "model": "m"},
			0, "m: " + code + "|x $HOME|none", "success"},
		{"a rejection has its output", map[string]string{"vars": "a=bad", "var-files": "text=-", "stdin": stranger, "model": "m"},
			1, "m: bad|none|" + stranger, "rejected"},
		{"stdin may be over 128 KB", map[string]string{"var-files": "text=-", "stdin": long, "model": "m"}, 0, "m: none|none|" + long, "success"},
		{"a failure has none", map[string]string{"recipe": "--help"}, 7, "", "--help"},
	} {
		t.Run(c.name, func(t *testing.T) {
			with := map[string]string{"recipe": "./r", "working-directory": "a b"}
			maps.Copy(with, c.with)
			outputs, code, log := j.use(t, with)
			if code != c.code || outputs["exit-code"] != strconv.Itoa(c.code) || outputs["output"] != c.output {
				t.Fatalf("exit %d with the outputs %q\n%s", code, outputs, log)
			}
			if file, err := os.ReadFile(outputs["output-file"]); err != nil || strings.TrimSuffix(string(file), "\n") != c.output {
				t.Errorf("the output file holds %q (%v)", file, err)
			}
			mustHave(t, log, c.log)
			if strings.Contains(log, "\n::error::forged") {
				t.Errorf("the model issued a workflow command:\n%s", log)
			}
		})
	}
	if outputs, code, log := j.use(t, map[string]string{"recipe": "./r", "args": "--var 'a"}); code != 2 || outputs["exit-code"] != "" {
		t.Errorf("an open quote gave exit %d with the outputs %q\n%s", code, outputs, log)
	}
	for i, c := range []struct {
		private      bool
		carry, saves string
		reused       bool
	}{{false, "auto", "false", false}, {true, "auto", "true", false}, {false, "true", "false", true}, {true, "auto", "false", true}} {
		j.private = c.private
		outputs, _, log := j.use(t, map[string]string{"recipe": "./r", "working-directory": "a b", "args": "--reuse", "carry-replies": c.carry})
		if outputs["saves"] != c.saves || strings.Contains(log, "1 reply reused") != c.reused {
			t.Errorf("job %d, %+v, has the outputs %q\n%s", i+1, c, outputs, log)
		}
	}
	mustHave(t, shell(t, j.workspace, `test ! -e "a b/ran"; "$(tail -n 1 "$1/path")/praison" version`, j.temp), "praison dev")
}
