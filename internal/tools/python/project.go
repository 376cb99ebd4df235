package python

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/tools"
)

// project tells the host what to load. Its paths are absolute, except those of Partial.
type project struct {
	Roots   []string `json:"roots"` // where imports are looked for; the last is Options.Dir
	Files   []string `json:"files"`
	Package string   `json:"package"` // an installed package, searched in place of files
	Partial Partial  `json:"partial"`

	folder string // Options.Dir as people know it
}

func projectOf(options Options) project {
	dir := absolute(options.Dir)
	p := project{Roots: []string{dir}, folder: options.Label}
	if strings.HasSuffix(options.Label, ".py") {
		p.folder = filepath.Dir(options.Label)
	}
	for _, root := range slices.Backward(options.Roots) {
		p.Roots = slices.Insert(p.Roots, 0, filepath.Join(dir, root))
	}
	if p.Partial = options.Partial; len(options.Files) == 0 && p.Partial.Tools == nil {
		options.Files = []string{"tools.py"}
	}
	for _, file := range options.Files {
		p.Files = append(p.Files, filepath.Join(dir, file))
	}
	return p
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path // the current folder is gone, which whoever uses the path will report
}

func (p project) dir() string { return p.Roots[len(p.Roots)-1] }

// location is a line of one of the project's files.
type location struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (p project) pos(at location) fault.Pos {
	rel, err := filepath.Rel(p.dir(), at.File)
	if at.File == "" || err != nil {
		return fault.Pos{}
	}
	return fault.Pos{File: filepath.Join(p.folder, rel), Line: at.Line}
}

// description is what the host says of a project.
type description struct {
	Tools   []described `json:"tools"`
	Files   []string    `json:"files"`   // every file of the project that it read
	Lacking []*problem  `json:"lacking"` // in a listing, the imports that would fail
	Unknown []struct {
		location
		Reason string `json:"reason"`
	} `json:"unknown"`
}

type described struct {
	location
	Key         string          `json:"key"` // the name by which any child finds it
	Name        string          `json:"name"`
	Also        []string        `json:"also"`
	Group       string          `json:"group"` // the variable of its registry
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
	Async       bool            `json:"async"`
	Approval    bool            `json:"approval"`
	ReadOnly    bool            `json:"readonly"`
	Problem     *problem        `json:"problem"`
	Warnings    []struct {
		location
		Text string `json:"text"` // follows the tool's name
	} `json:"warnings"`
}

func (d described) tool(p project, code string) *tools.Tool {
	effects := tools.Changes
	if d.ReadOnly {
		effects = tools.Reads
	}
	return &tools.Tool{
		Name: d.Name, Also: d.Also, Group: d.Group, Description: d.Description, Schema: tools.Fixed(d.Schema), Pos: p.pos(d.location),
		Effects: effects, Queued: !d.Async, NeedsApproval: d.Approval, Code: code,
	}
}

// digest is the Tool.Code of each of the tools.
func (d description) digest(p project) (string, error) {
	text, err := p.sources(d.Files)
	return text.digest(), err
}

// problem is an error in the child. One without a status is a tool's answer.
type problem struct {
	location
	Status  fault.Status `json:"status"`
	Message string       `json:"message"`
	Hint    string       `json:"hint"`
	Module  string       `json:"module"` // the one that is not installed
}

func (p project) explain(e *problem, interpreter string) error {
	pos := p.pos(e.location)
	if e.Status == "" {
		if pos.File == "" {
			return fmt.Errorf("%s", e.Message)
		}
		return fmt.Errorf("%s: %s", pos, e.Message)
	}
	if text, err := os.ReadFile(e.File); err == nil {
		if lines := strings.Split(string(text), "\n"); e.Line > 0 && e.Line <= len(lines) {
			pos.Text = strings.TrimSuffix(lines[e.Line-1], "\r")
		}
	}
	err := fault.New(e.Status, "%s", e.Message).At(pos).WithHint("%s", e.Hint)
	if e.Module != "" {
		err.Hint = fmt.Sprintf("install the package that has it for %s, or in a .venv in the recipe's folder", interpreter)
	}
	return err
}
