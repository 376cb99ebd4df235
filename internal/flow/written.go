package flow

import (
	"fmt"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strings"

	"praison/internal/agent"
	"praison/internal/journal"
	"praison/internal/recipe"
	"praison/internal/template"
	"praison/internal/tools"
)

// fields is what an author wrote, by key. The values are texts, numbers and lists of those, never our own structs.
// A new key of a recipe that changes what a step does must be added in this file, or an edit of it goes unseen.
type fields map[string]any

// hash leaves out the keys that are not set.
func (f fields) hash() string {
	set := fields{}
	for key, value := range f {
		v := reflect.ValueOf(value)
		if empty := (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0; v.IsValid() && !v.IsZero() && !empty {
			set[key] = value
		}
	}
	return journal.Hash(set)
}

// stepFields describes a step without its agent and the steps under it.
func stepFields(step *recipe.Step) fields {
	f := fields{"when": conditionSource(step.When), "output_file": textSource(step.OutputFile), "sources": textSource(step.Sources...),
		"protect": textSource(step.Protect...)}
	for i, k := range step.Knowledge() {
		f[fmt.Sprint("knowledge ", i)] = textSource(k.Paths...)
		if k.Embedding != nil {
			f[fmt.Sprint("embedding ", i)] = []string{k.Embedding.Model, k.Embedding.BaseURL}
		}
	}
	switch {
	case step.Task != nil:
		task := step.Task
		f["agent"], f["action"], f["expected_output"] = task.Agent.Name, textSource(task.Action), textSource(task.ExpectedOutput)
		f["tools"], f["tool_choice"], f["images"] = namesOf(task.Tools), task.ToolChoice, textSource(task.Images...)
		f["context"] = task.Context
		f["sees all"] = task.Sees == recipe.SeesAll
		f["sees named"] = task.Sees == recipe.SeesNamed
		f["output_json"] = agent.WithoutRequired(task.Schema)
		f["output_pydantic"] = task.Pydantic.Name
		f["guardrail"] = task.Guardrail.Name
		f["criteria"] = textSource(task.Criteria)
		for i, check := range task.Checks {
			f[fmt.Sprint("check ", i)] = commandFields(check).hash()
		}
	case step.Tool != nil:
		f["tool"], f["args"] = step.Tool.Tool.Name, step.Tool.Args.Source()
	case step.Ask != nil:
		f["ask"], f["choices"] = textSource(step.Ask.Question), textSource(step.Ask.Choices...)
	case step.Run != nil:
		f["run"] = commandFields(step.Run).hash()
	case step.Parallel != nil:
		f["parallel"] = true
	case step.Loop != nil:
		f["over"], f["over file"], f["var_name"] = textSource(step.Loop.Over), textSource(step.Loop.OverFile), step.Loop.Var
		f["files"] = textSource(step.Loop.Files)
	case step.Route != nil:
		f["route"] = true
	case step.If != nil:
		f["if"] = conditionSource(step.If.Condition)
	case step.Repeat != nil:
		f["repeat"], f["until"] = true, conditionSource(step.Repeat.Until)
	case step.Include != nil:
		f["include"], f["input"], f["variables"] = true, textSource(step.Include.Input), step.Include.Presets()
	}
	return f
}

// commandFields leaves out the timeout, which is a limit.
func commandFields(command *recipe.Command) fields {
	f := fields{"line": command.Line, "cwd": textSource(command.Cwd), "stdin": textSource(command.Stdin)}
	for name, text := range command.Env {
		f["env "+name] = []string{text.Source}
	}
	return f
}

func agentFields(a *recipe.Agent) fields {
	return fields{"name": a.Name, "role": textSource(a.Role), "goal": textSource(a.Goal), "instructions": textSource(a.Instructions),
		"tools": namesOf(a.Tools), "model": a.LLM.Model, "base_url": a.LLM.BaseURL,
		"temperature": a.LLM.Temperature, "top_p": a.LLM.TopP, "reasoning_effort": a.LLM.ReasoningEffort, "extra_body": a.LLM.ExtraBody}
}

// toolFields describes a tool that is no built-in.
func (p *Program) toolFields(tool *tools.Tool) fields {
	f := fields{"name": tool.Name, "description": tool.Description, "schema": string(tool.Schema()), "code": tool.Code}
	if called := slices.IndexFunc(p.Recipe.Called, func(c recipe.Called) bool { return slices.Contains(tool.Also, c.Ref.Name) }); called >= 0 {
		f["recipe"] = p.Included[p.Recipe.Called[called].Recipe].Fingerprint()
		return f
	}
	switch tool.Source {
	case tools.FromMCP:
		f["server"] = serverFields(p.Recipe)[tool.Group]
	case tools.FromRecipe: // it may call a tool in the other language, which no step lists
		for _, file := range []string{"tools.lua", "tools.py"} {
			code, _ := fs.ReadFile(p.Recipe.Folder.FS, file) // a recipe need not have both
			f[file] = strings.ReplaceAll(string(code), "\r\n", "\n")
		}
	}
	return f
}

func serverFields(r *recipe.Recipe) fields {
	f := fields{}
	for _, server := range r.MCP {
		f[server.Name] = append([]string{server.URL, server.Command}, server.Args...)
	}
	return f
}

// controlFields describes how a step of steps chooses among them, and whether the run goes on if it fails.
func controlFields(step *recipe.Step) fields {
	f := fields{"steps": len(step.Children()), "allow_failure": step.AllowFailure, "too_long": step.OnlyTooLong,
		"skip_on_failure": step.SkipOnFailure}
	switch {
	case step.Repeat != nil && step.Repeat.Until == nil:
		f["rounds"] = step.Repeat.MaxIterations
	case step.If != nil:
		f["then"] = len(step.If.Then)
	case step.Parallel != nil:
		f["last"] = step.Parallel.Last
	case step.Route != nil:
		for i, branch := range step.Route.Branches {
			f[fmt.Sprint("branch ", i)] = []any{branch.Key, len(branch.Steps)}
		}
	}
	return f
}

// wiringHashes hashes how a recipe passes values on and judges them. A resumed run works that out anew.
func wiringHashes(r *recipe.Recipe) []string {
	hashes := []string{fields{"fail_if": conditionSource(r.FailIf), "sources": textSource(r.Sources...)}.hash()}
	for _, v := range r.Variables {
		f := fields{"name": v.Name, "type": v.Type, "choices": v.Choices}
		if v.Default != nil {
			f["default"] = textSource(*v.Default)
		}
		hashes = append(hashes, f.hash())
	}
	for step := range r.Walk {
		f := controlFields(step)
		f["sets"] = step.Sets
		if step.Task != nil {
			f["output_json"], f["human_input"] = string(step.Task.Schema), step.Task.HumanInput
			for _, member := range step.Task.Agent.Team() {
				f["approval of all by "+member.Name], f["approval by "+member.Name] = member.Approval.All, namesOf(member.Approval.Tools)
			}
		}
		hashes = append(hashes, f.hash())
	}
	return hashes
}

// codeFields has a hash of each Lua and Python file in a folder, apart from installed packages.
func codeFields(folder fs.FS) (fields, error) {
	f := fields{}
	return f, fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		switch ext := path.Ext(name); {
		case err != nil || name == ".":
			return err
		case entry.IsDir():
			if _, err := fs.Stat(folder, path.Join(name, "pyvenv.cfg")); err == nil || entry.Name()[0] == '.' || entry.Name() == "node_modules" {
				return fs.SkipDir
			}
		case ext == ".lua" || ext == ".py":
			code, err := fs.ReadFile(folder, name)
			f[name] = journal.Hash(strings.ReplaceAll(string(code), "\r\n", "\n"))
			return err
		}
		return nil
	})
}

func textSource(texts ...template.Text) (sources []string) {
	for _, text := range texts {
		if text.Source != "" || text.Else != "" {
			sources = append(sources, text.Source, text.Else)
		}
	}
	return sources
}

func conditionSource(condition *recipe.Condition) string {
	if condition == nil {
		return ""
	}
	return condition.Source
}

func namesOf(names []recipe.Name) (list []string) {
	for _, name := range names {
		list = append(list, name.Name)
	}
	return list
}
