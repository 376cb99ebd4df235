// Package pyread tells what a CrewAI project's Python would build, without running it or starting Python.
// It follows the code over values that may be unknown, and whatever depends on an unknown is unknown too.
package pyread

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"praison/internal/yamldoc"
)

// The limits of a reading.
const (
	maxFile    = 2 << 20
	maxSteps   = 2_000_000 // each statement, expression, copied item and 16 bytes of text is one
	maxMembers = 5000
	maxDepth   = 2000 // of expressions and calls together
)

// Project is where the code is. Its paths are those of FS.
type Project struct {
	FS      fs.FS
	Roots   []string                // where imports are looked for
	Callers []string                // files that use the crew's own, and are followed before them
	Config  map[string]yamldoc.Node // the crew's YAML files, by path
}

// Crew is one call of Crew(...).
type Crew struct {
	*Value
	Name  string   // its class, variable or function
	Hooks []*Value // its class's @before_kickoff and @after_kickoff methods

	owner    *Value // the object of a @CrewBase class
	program  string // the file that was being followed
	declared bool   // a @crew method returned it
	started  bool   // it is a copy, made at a kickoff
	replaced bool   // by such a copy, or by a true call where this one was guessed
}

// Problem is why a file could not be read to its end.
type Problem struct {
	File, Why string
	Line      int
}

// Reading is what the code builds.
type Reading struct {
	Crews    []*Crew
	Members  []*Value          // every Agent(...) and Task(...)
	Sources  map[string]string // the text of each file that was read
	Builders []string          // the files that make CrewAI's objects, and so cannot be imported whole without it
	Problems []Problem
	Hook     *Value // the first hook on model or tool calls, if any

	project Project
	modules map[string]*Value
	memo    map[[2]any]*Value // what an object's @agent or @task method returned
	called  map[*node]bool    // by definition
	active  map[*node]int     // how many calls of it are under way
	guesses map[*node][]*Crew // what a guessed call of a definition built
	environ *Value            // what the code has put into os.environ; replaced, never changed
	running string            // the file that is being followed as a program
	frame   *frame
	steps   int
	depth   int
	clock   int
	since   int // when the innermost code that may not run began; what is older cannot be changed for certain
	reach   int // when the latest guessed call began; its unknown arguments are taken to be nothing older
}

// Read follows each of the files as a program. Where that builds no crew, it calls all that the file defines.
func Read(project Project, files []string) *Reading {
	r := &Reading{Sources: map[string]string{}, Builders: slices.Clone(project.Callers), project: project, modules: map[string]*Value{},
		memo: map[[2]any]*Value{}, called: map[*node]bool{}, active: map[*node]int{}, guesses: map[*node][]*Crew{}, environ: &Value{Kind: Dict}}
	for _, file := range slices.Concat(project.Callers, files) {
		r.within(file, func() { r.program(file) })
	}
	if len(r.Crews) > 0 {
		r.within(r.Crews[0].File, func() { r.Crews = r.distinct() })
	}
	programs, taken := map[string]string{}, map[string]int{}
	for _, crew := range r.Crews {
		crew.Name = cmp.Or(crew.Name, crew.File+":"+strconv.Itoa(crew.Line))
		if programs[crew.Name] = cmp.Or(programs[crew.Name], crew.program); programs[crew.Name] != crew.program {
			programs[crew.Name] = "several"
		}
	}
	for _, crew := range r.Crews {
		if programs[crew.Name] != crew.program {
			crew.Name += "@" + crew.program
		}
		if taken[crew.Name]++; taken[crew.Name] > 1 {
			crew.Name += "_" + strconv.Itoa(taken[crew.Name])
		}
	}
	return r
}

// within runs f as code of a file. If that passes a limit, no crew is left, for any of them may be half built.
func (r *Reading) within(file string, f func()) {
	r.frame, r.depth, r.since, r.reach = &frame{file: file, scope: &Value{}}, 0, 0, 0
	if failed := attempt(f); failed != nil {
		r.Problems = append(r.Problems, Problem{r.frame.file, failed.why, failed.line})
		r.Crews, r.Members, r.steps = nil, nil, maxSteps
	}
}

// Lookup returns what a name in the YAML means: the result of the crew's @tool or @llm method, or else a
// variable of the crew's file or a definition in any other. It is nil if the project has no such name.
func (r *Reading) Lookup(crew *Crew, name string) (found *Value) {
	if crew != nil && crew.owner != nil {
		if method := r.inherited(crew.owner.Callee, name); method != nil && method.Kind == Function && method.decorated("tool", "llm") {
			found = &Value{File: method.File, Line: method.Line}
			r.within(method.File, func() { found = r.call(r.attribute(crew.owner, name, method.def), &Value{}, method.def) })
			return found
		}
	}
	if crew != nil {
		if found = r.modules[crew.File].Get(name); found != nil && found.Kind != module && found.Kind != External {
			return found
		}
	}
	found = nil
	for file, m := range r.modules {
		if v := m.Get(name); v != nil && v.Home != nil && v.File == file && (found == nil || file < found.File) {
			found = v
		}
	}
	return found
}

// config returns the crew's YAML file that a path names, however the path's folder was computed.
func (r *Reading) config(v *Value, at *node) *Value {
	r.spend(1, at)
	if v.Kind == String {
		beside := path.Join(path.Dir(r.frame.file), v.Text)
		_, err := fs.Stat(r.project.FS, beside)
		for file, root := range r.project.Config {
			if beside == file || err != nil && path.Base(strings.ReplaceAll(v.Text, `\`, "/")) == path.Base(file) {
				r.spend(1000, at)
				loaded := FromYAML(root, yamldoc.Node{})
				r.date(loaded, at)
				return loaded
			}
		}
	}
	if v.Kind != Call {
		return nil
	}
	defer r.deeper(at)()
	for _, part := range append(slices.Clone(v.Items), v.Callee) {
		if found := r.config(part, at); found != nil {
			return found
		}
	}
	return nil
}

// date marks a value and its parts as made now.
func (r *Reading) date(v *Value, at *node) {
	r.spend(1, at)
	v.born = r.clock
	for _, item := range v.Items {
		r.date(item, at)
	}
	for _, key := range v.Keys {
		v.put(key, v.Get(key), r.clock)
		r.date(v.Get(key), at)
	}
}
