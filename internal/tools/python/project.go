package python

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/tools"
)

// project tells the host what to load. Its paths are absolute, except those of Crew.
type project struct {
	Roots   []string `json:"roots"` // where imports are looked for; the last is Options.Dir
	Files   []string `json:"files"`
	Package string   `json:"package"` // an installed package, searched in place of files
	Crew    Crew     `json:"crew"`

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
	if p.Crew = options.Crew; len(options.Files) == 0 && p.Crew.Tools == nil {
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

// place is a line of one of the project's files.
type place struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (p project) pos(at place) fault.Pos {
	rel, err := filepath.Rel(p.dir(), at.File)
	if at.File == "" || err != nil {
		return fault.Pos{}
	}
	return fault.Pos{File: filepath.Join(p.folder, rel), Line: at.Line}
}

// description is what the host says of a project.
type description struct {
	Tools   []described `json:"tools"`
	Files   []string    `json:"files"` // every file of the project that it read
	Unknown []struct {
		place
		Reason string `json:"reason"`
	} `json:"unknown"`
}

type described struct {
	place
	Key         string          `json:"key"` // the name by which any child finds it
	Name        string          `json:"name"`
	Also        []string        `json:"also"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
	Async       bool            `json:"async"`
	Approval    bool            `json:"approval"`
	Problem     *problem        `json:"problem"`
	Warnings    []struct {
		place
		Text string `json:"text"` // follows the tool's name
	} `json:"warnings"`
}

func (d described) tool(p project, code string) *tools.Tool {
	return &tools.Tool{
		Name: d.Name, Also: d.Also, Description: d.Description, Schema: tools.Fixed(d.Schema), Pos: p.pos(d.place),
		Effects: tools.Changes, Queued: !d.Async, NeedsApproval: d.Approval, Code: code,
		Timeout: -1, // a lease keeps the time, from the moment when the call's turn comes
	}
}

// digest changes when any of the files does.
func digest(files []string) (string, error) {
	hash := sha256.New()
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(hash, "%d\n%s", len(text), text)
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// problem is an error in the child. One without a status is a tool's answer.
type problem struct {
	place
	Status  fault.Status `json:"status"`
	Message string       `json:"message"`
	Hint    string       `json:"hint"`
	Module  string       `json:"module"` // the one that is not installed
}

func (p project) explain(e *problem, interpreter string) error {
	pos := p.pos(e.place)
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
