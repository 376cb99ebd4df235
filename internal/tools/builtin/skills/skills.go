// Package skills gives an agent instructions on demand, in the Agent Skills format: a folder with a SKILL.md.
// The recipe's skills are its author's. The workspace's may be a stranger's, so only an agent with skill_manage sees them.
package skills

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/plaintext"
	"praison/internal/tools"
)

// maxListed is how many of a skill's files skill_view names.
const maxListed = 200

// Tools returns the family's tools.
func Tools() []*tools.Tool {
	return []*tools.Tool{
		tools.Define("skills_list", "List the skills that you have, each with when to use it. A skill is a set of instructions for one kind of task.",
			tools.Reads, list),
		tools.Define("skill_view", "Read a skill's instructions, or one of its other files. Do this before a task that a skill covers, and follow it.",
			tools.Reads, view),
		tools.Define("skill_manage", "Save a way of working as a skill for later, or change or delete a saved skill.",
			tools.Changes|tools.Instructs, manage),
	}
}

func list(ctx context.Context, run *tools.Run, _ struct{}) (tools.Result, error) {
	all, err := discover(ctx, run, tools.Offered(ctx, tools.Instructs))
	if err != nil {
		return tools.Result{}, err
	}
	if len(all) == 0 {
		return tools.Result{Note: "There are no skills."}, nil
	}
	var lines, broken []string
	for _, s := range all {
		if s.broken == nil {
			lines = append(lines, fmt.Sprintf("- %s: %s", s.name, plaintext.OneLine(s.description)))
			continue
		}
		broken = append(broken, fmt.Sprintf("- %s cannot be loaded: %v", s.name, s.broken))
		run.Guard.User.Notify(s.broken.Error())
	}
	note := strings.Join(broken, "\n")
	return tools.Result{Text: strings.Join(lines, "\n"), Note: note, Incomplete: strings.TrimPrefix(note, "- ")}, nil
}

type viewArgs struct {
	Name string `json:"name" jsonschema:"The skill's name, from skills_list"`
	File string `json:"file_path,omitempty" jsonschema:"One of the skill's other files, such as references/api.md"`
}

func view(ctx context.Context, run *tools.Run, args viewArgs) (tools.Result, error) {
	all, err := discover(ctx, run, tools.Offered(ctx, tools.Instructs))
	if err != nil {
		return tools.Result{}, err
	}
	s, err := pick(all, args.Name)
	if err != nil {
		return tools.Result{}, err
	}
	file, err := s.path(args.File)
	if err != nil {
		return tools.Result{}, err
	}
	if args.File == "" && s.broken != nil {
		return tools.Result{}, s.broken
	}
	text, err := readText(s.files, file)
	if errors.Is(err, fs.ErrNotExist) {
		return tools.Result{}, fault.New(fault.Invalid, "the skill %s has no file %s", s.name, args.File).
			WithHint("skill_view without file_path lists its files")
	}
	if err != nil {
		return tools.Result{}, err
	}
	var links []string
	if s.own {
		links = guard.Links(text)
	}
	if args.File != "" {
		return tools.Result{Text: text, Links: links}, nil
	}
	others, err := s.others()
	if err != nil || len(others) == 0 {
		return tools.Result{Text: text, Links: links}, err
	}
	note := "The skill's other files, which skill_view shows by file_path:\n- " + strings.Join(others, "\n- ")
	if dir := s.onDisk(run); dir != "" {
		note += "\nFor commands, they are in " + dir
	}
	return tools.Result{Text: strings.TrimRight(text, "\n") + "\n", Note: note, Links: links}, nil
}

// others names the skill's files besides SKILL.md.
func (s skill) others() (names []string, err error) {
	err = fs.WalkDir(s.files, s.dir, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case len(names) == maxListed:
			names = append(names, "and more")
			return fs.SkipAll
		case entry.IsDir() && file != s.dir && ignored(entry.Name()):
			return fs.SkipDir
		case !entry.IsDir() && !ignored(entry.Name()) && file != path.Join(s.dir, s.main):
			names = append(names, strings.TrimPrefix(file, s.dir+"/"))
		}
		return nil
	})
	return names, err
}
