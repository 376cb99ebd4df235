package skills

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"strings"

	"praison/internal/fault"
	"praison/internal/tools"
)

type manageArgs struct {
	Action      string `json:"action" enum:"create,edit,patch,delete,write_file,remove_file" jsonschema:"edit replaces all the instructions; patch replaces old_string with new_string"`
	Name        string `json:"name" jsonschema:"The skill's name: lowercase words joined by hyphens"`
	Description string `json:"description,omitempty" jsonschema:"For create and edit: what the skill does and when to use it"`
	Content     string `json:"content,omitempty" jsonschema:"For create and edit: the instructions, in Markdown"`
	File        string `json:"file_path,omitempty" jsonschema:"For write_file, remove_file and patch: a file in the skill, such as references/api.md"`
	FileContent string `json:"file_content,omitempty" jsonschema:"For write_file: the file's text"`
	Old         string `json:"old_string,omitempty" jsonschema:"For patch: text that occurs once"`
	New         string `json:"new_string,omitempty" jsonschema:"For patch: what takes its place"`
	All         bool   `json:"replace_all,omitempty" jsonschema:"For patch: replace every occurrence"`
}

func manage(ctx context.Context, run *tools.Run, args manageArgs) (tools.Result, error) {
	run = run.With(run.Guard.ForSkills())
	all, err := discover(ctx, run, true)
	if err != nil {
		return tools.Result{}, err
	}
	s, err := pick(all, args.Name)
	switch {
	case err == nil && s.own:
		err = fault.New(fault.Invalid, "the skill %s is the recipe's, and cannot be changed", s.name).WithHint("create one of another name")
	case err == nil && args.Action == "create":
		err = fault.New(fault.Invalid, "there already is a skill named %s", s.name).WithHint("change it with edit or patch")
	case args.Action == "create":
		s, err = newSkill(run, args.Name)
	}
	if err != nil {
		return tools.Result{}, err
	}
	if args.Action == "delete" {
		return remove(ctx, run, s.dir)
	}
	if args.Action == "create" || args.Action == "edit" && args.File == "" {
		args.File = mainFile
	} else if args.File == "" && args.Action != "patch" {
		return tools.Result{}, fault.New(fault.Invalid, "%s needs file_path", args.Action)
	}
	file, err := s.path(args.File)
	if err != nil {
		return tools.Result{}, err
	}
	isMain := file == path.Join(s.dir, s.main)
	if args.Action == "remove_file" {
		if isMain {
			return tools.Result{}, fault.New(fault.Invalid, "a skill needs its %s", mainFile).WithHint("the action delete removes the whole skill")
		}
		return remove(ctx, run, file)
	}
	text, err := s.revise(file, isMain, args)
	if err == nil && isMain {
		err = checkMain(s.name, file, text)
	}
	if err == nil {
		err = run.Guard.WriteFile(file, []byte(text))
	}
	if err != nil {
		return tools.Result{}, err
	}
	return tools.Textf("Saved %s.", file)
}

// newSkill chooses the folder of a new skill: in the first place that is not the recipe's.
func newSkill(run *tools.Run, name string) (s skill, err error) {
	if err := checkName(name); err != nil {
		return s, err
	}
	for _, place := range places() {
		s = skill{header: header{name: name}, files: guarded{run.Guard}, dir: path.Join(place, name), main: mainFile}
		if _, err = run.Guard.Resolve(s.dir, true); err == nil {
			break
		}
	}
	return s, err
}

// revise returns what a file is to hold after an action that writes.
func (s skill) revise(file string, isMain bool, args manageArgs) (string, error) {
	if args.Action != "patch" {
		content := cmp.Or(args.Content, args.FileContent)
		switch {
		case strings.TrimSpace(content) == "":
			return "", fault.New(fault.Invalid, "%s needs content", args.Action)
		case len(content) > maxFile:
			return "", fault.New(fault.Invalid, "the content is larger than %d MB", maxFile>>20)
		case isMain:
			return compose(s.name, cmp.Or(args.Description, s.description), content)
		}
		return content, nil
	}
	text, err := readText(s.files, file)
	switch count := strings.Count(text, args.Old); {
	case err != nil:
		return "", err
	case args.Old == "" || count == 0:
		return "", fault.New(fault.Invalid, "old_string is not in %s", file).WithHint("copy it from what skill_view shows")
	case count > 1 && !args.All:
		return "", fault.New(fault.Invalid, "old_string is in %s %d times", file, count).WithHint("give more of the text around it, or set replace_all")
	}
	return strings.ReplaceAll(text, args.Old, args.New), nil
}

// remove hands the path to delete_file, which keeps what it removes until the run is pruned.
func remove(ctx context.Context, run *tools.Run, path string) (tools.Result, error) {
	deleteFile, err := run.Find(ctx, "delete_file", true)
	if err != nil {
		return tools.Result{}, err
	}
	args, err := json.Marshal(map[string]string{"path": path})
	if err != nil {
		return tools.Result{}, err
	}
	return deleteFile.Call(ctx, run, args)
}
