// Package recipetest runs the cases in a recipe's tests folder, each in a scratch workspace.
// Unless it is asked to go live, a case reaches no model, no host and no command.
package recipetest

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"praison/internal/document"
	"praison/internal/fault"
	"praison/internal/recipe"
	"praison/internal/runner"
	"praison/internal/template"
	"praison/internal/yamldoc"
)

// Dir is the folder of a recipe that holds its cases.
const Dir = "tests"

// Case is one run of a recipe, or one call of a tool, and what must come of it.
type Case struct {
	Name string // its file's, without the extension, then a slash and its key if the file has several
	Pos  fault.Pos

	input runner.Input
	env   map[string]string
	Scene

	tool recipe.Name // if set, only this is called
	args string

	scripted  bool
	replies   []reply
	offline   bool   // its replies stand even in a live run
	recording string // in the recipe's folder; it need not exist

	expect expectation
}

// Load reads a recipe's cases, and reports all their mistakes at once. Having none is one.
func Load(ctx context.Context, documents *document.Reader, r *recipe.Recipe) ([]*Case, error) {
	dir := path.Join(r.Folder.Label, Dir)
	entries, err := fs.ReadDir(r.Folder.FS, Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.Invalid, "%s cannot be read: %w", dir, err)
	}
	var cases []*Case
	var errs []error
	for _, entry := range entries {
		name, ext := entry.Name(), path.Ext(entry.Name())
		if entry.IsDir() || name[0] == '.' || !strings.EqualFold(ext, ".yaml") && !strings.EqualFold(ext, ".yml") {
			continue
		}
		doc, err := yamldoc.Read(r.Folder.FS, path.Join(Dir, name), path.Join(dir, name))
		if err == nil {
			cases = append(cases, reader{recipe: r, ctx: ctx, documents: documents}.file(strings.TrimSuffix(name, ext), doc.Root())...)
			err = doc.Err()
		}
		errs = append(errs, err)
	}
	if err := errors.Join(append(errs, clashes(cases))...); err != nil {
		return nil, err
	}
	if len(cases) == 0 {
		return nil, fault.New(fault.Invalid, "there are no cases in %s", dir).
			WithHint("write one as %s/NAME.yaml; praison recipe init DIR makes a recipe with examples", dir)
	}
	return cases, nil
}

// clashes refuses two cases that would write one recording, on a file system that ignores letter case too.
func clashes(cases []*Case) error {
	var errs []error
	owners := map[string]*Case{}
	for _, c := range cases {
		key := strings.ToLower(c.recording)
		if owner := owners[key]; owner != nil {
			errs = append(errs, fault.New(fault.Invalid, "this case and the one at %s would share the recording %s", owner.Pos, c.recording).
				At(c.Pos).WithHint("rename one"))
		}
		owners[key] = c
	}
	return errors.Join(errs...)
}

// Pick returns the cases that the patterns name: a case, a file of cases, or a glob. With none it returns all.
func Pick(cases []*Case, patterns []string) ([]*Case, error) {
	if len(patterns) == 0 {
		return cases, nil
	}
	var names []string
	for _, c := range cases {
		names = append(names, c.Name)
	}
	var errs []error
	for _, pattern := range patterns {
		if !slices.ContainsFunc(cases, func(c *Case) bool { return c.named(pattern) }) {
			errs = append(errs, fault.New(fault.Invalid, "there is no case %q", pattern).
				WithHint("the cases are: %s", strings.Join(names, ", ")).Suggest(pattern, names))
		}
	}
	return slices.DeleteFunc(slices.Clone(cases), func(c *Case) bool { return !slices.ContainsFunc(patterns, c.named) }), errors.Join(errs...)
}

func (c *Case) named(pattern string) bool {
	if strings.HasSuffix("/"+c.Pos.File, "/"+path.Clean(pattern)) {
		return true
	}
	file, key, _ := strings.Cut(c.Name, "/")
	return slices.ContainsFunc([]string{c.Name, file, key}, func(name string) bool {
		fits, _ := path.Match(pattern, name) // a malformed glob can still be a name
		return name != "" && (fits || name == pattern)
	})
}

// reader reads the cases of one recipe. Its methods leave mistakes in the node's document.
type reader struct {
	recipe *recipe.Recipe

	ctx       context.Context // with documents, for var_files
	documents *document.Reader
}

func (r reader) file(name string, root yamldoc.Node) []*Case {
	fields := root.Fields()
	if !fields.Peek("cases").Present() {
		return []*Case{r.one(name, fields)}
	}
	var cases []*Case
	for _, entry := range fields.Need("cases").Entries() {
		if key := entry.Key(); key == "" || strings.ContainsAny(key, `/\:*?"<>|`) {
			_ = entry.Errorf("a case's name must be fit for a file's name")
		}
		cases = append(cases, r.one(name+"/"+entry.Key(), entry.Fields()))
	}
	fields.Done("a file with cases")
	return cases
}

func (r reader) one(name string, f *yamldoc.Fields) *Case {
	c := &Case{Name: name, Pos: f.Pos(), recording: path.Join(Dir, strings.ReplaceAll(name, "/", ".")+".jsonl")}
	f.Accept("description")
	c.env, c.Scene = f.Get("env").TextMap(), *ReadScene(r.recipe, f)
	what := "a case"
	if f.Get("tool").Present() || f.Peek("args").Present() {
		what = "a case of one tool"
		c.tool, c.args = nameAt(f.Need("tool")), arguments(f.Get("args"))
	} else {
		r.input(c, f)
		replies, live := f.Get("replies"), f.Get("live")
		c.scripted, c.replies, c.offline = replies.Present(), readReplies(replies), live.Exists() && !live.Bool()
		if c.offline && !c.scripted {
			_ = live.Errorf("live: false is for a case with replies")
		}
		if r.recipe.File == "" {
			_ = f.Errorf("%s has tools but no recipe, so a case needs a tool", r.recipe.Folder.Label)
		}
	}
	c.expect = readExpectation(f, c)
	f.Done(what)
	return c
}

// input reads what --input, --var and --var-file would give.
func (r reader) input(c *Case, f *yamldoc.Fields) {
	c.input.Text = f.Get("input").Text()
	for _, entry := range f.Get("vars", "variables").Entries() {
		if entry.IsMap() || entry.IsList() {
			c.input.Set(entry.Key(), template.FromJSON(entry.JSON()))
		} else {
			c.input.Set(entry.Key(), template.Value{Text: entry.Text()})
		}
	}
	for _, entry := range f.Get("var_files").Entries() {
		if data, ok := r.read(entry); ok {
			if err := c.input.SetFromFile(r.ctx, r.documents, r.recipe, entry.Key(), entry.Text(), data); err != nil {
				_ = entry.Errorf("%w", err)
			}
		}
	}
	if r.recipe.File != "" {
		for _, warning := range c.input.Unused(r.recipe) {
			_ = f.Errorf("%s", warning)
		}
	}
}

// fixturePath returns the path in the recipe's folder that a case means, which starts from its own folder.
func (r reader) fixturePath(n yamldoc.Node) (string, bool) {
	name := path.Join(Dir, slashed(n.Text()))
	if !n.IsScalar() || path.IsAbs(slashed(n.Text())) || !fs.ValidPath(name) {
		_ = n.Want("a path in the recipe's folder, starting from " + Dir)
		return "", false
	}
	return name, true
}

// read returns the content of the file that a node names.
func (r reader) read(n yamldoc.Node) ([]byte, bool) {
	name, ok := r.fixturePath(n)
	if !ok {
		return nil, false
	}
	data, err := fs.ReadFile(r.recipe.Folder.FS, name)
	if err != nil {
		_ = n.Errorf("%w", err)
	}
	return data, err == nil
}

func slashed(name string) string { return strings.ReplaceAll(name, `\`, "/") }

func nameAt(n yamldoc.Node) recipe.Name { return recipe.Name{Name: n.Text(), Pos: n.Pos()} }

// arguments reads a call's arguments: a map, or text that goes out as it is, so that broken JSON can be tried.
func arguments(n yamldoc.Node) string {
	switch {
	case n.IsScalar():
		return n.Text()
	case n.Exists():
		return string(n.JSON())
	}
	return "{}"
}
