package batch

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"praison/internal/batch/touch"
	"praison/internal/dirtree"
	"praison/internal/document"
	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/plaintext"
	"praison/internal/recipe"
	"praison/internal/rows"
	"praison/internal/runner"
	"praison/internal/template"
	"praison/internal/toolbox"
	"praison/internal/tools/builtin/files"
)

// fileRows is the input of a batch whose rows are files.
type fileRows struct {
	guard *guard.Guard // of the workspace or, if the files are elsewhere, of their folder
	root  string       // what a row's path has before the guard's: empty in the workspace, else that folder as it was typed
	disk  *touch.Disk
	text  rows.Column

	documents *document.Reader

	images      bool // some file is one
	tasks, uses bool // the recipe asks a model, and has a tool or a command
}

// namesFiles reports whether --each is a folder or a glob. A file of rows may have a bracket in its name.
func namesFiles(each string) bool {
	if info, err := os.Stat(each); err == nil {
		return info.IsDir()
	}
	return strings.ContainsAny(each, "*?[{")
}

// newDisk returns the workspace and the recipes' folders as a row's tools see them.
func newDisk(box *toolbox.Toolbox, r *recipe.Recipe) (*touch.Disk, error) {
	g := box.NewRun(toolbox.Owner{}).Guard
	roots := map[string]*guard.Guard{"": g}
	for _, member := range r.WithIncluded() {
		// The name is the same on each machine, wherever the recipe lies.
		if rel, err := filepath.Rel(r.Folder.Dir, member.Folder.Dir); err == nil && member.Folder.Dir != "" {
			env := g.Env
			if member != r {
				if env, err = box.Host.Env(member, g.Env.Vars(), r.WithIncluded(), nil); err != nil {
					return nil, err
				}
			}
			roots["recipe:"+filepath.ToSlash(rel)] = guard.New(guard.Policy{RecipeDir: member.Folder.Dir, OwnDirs: g.Policy.OwnDirs}, env, g.User).RecipeView()
		}
	}
	return touch.NewDisk(roots, box.Host.Documents), nil
}

// openFiles makes a row of each file that --each names.
func (b *Batch) openFiles(ctx context.Context) error {
	s, typed, glob := b.source, b.Each, "**"
	if info, err := os.Stat(typed); err != nil || !info.IsDir() {
		typed, glob = doublestar.SplitPattern(filepath.ToSlash(typed))
	}
	base, err := dirtree.Real(typed)
	if err != nil {
		return flow.NoFiles(b.Each)
	}
	box, err := b.app.Toolbox(b.recipe)
	if err != nil {
		return err
	}
	defer box.Close()
	f, owner := &fileRows{documents: b.app.Documents}, toolbox.Owner{}
	rel, inside := dirtree.Below(b.workspace, base)
	if !inside {
		f.root = strings.TrimSuffix(path.Clean(filepath.ToSlash(typed)), "/") + "/"
		owner.Workspace = base
	} else if rel != "" {
		glob = files.EscapeGlob(filepath.ToSlash(rel)) + "/" + glob
	}
	f.guard = box.NewRun(owner).Guard
	f.disk = touch.NewDisk(map[string]*guard.Guard{f.root: f.guard}, box.Host.Documents)
	paths, err := files.Items(ctx, f.guard, glob)
	if err != nil {
		return fault.New(fault.Invalid, "--each: %w", err)
	}
	for i, name := range paths {
		if !utf8.ValidString(name) {
			return fault.New(fault.Invalid, "--each: the name %q is not UTF-8", name).WithHint("rename the file")
		}
		paths[i], f.images = f.root+name, f.images || flow.NamesImage(name)
	}
	for _, member := range b.recipe.WithIncluded() {
		for step := range member.Walk {
			f.tasks = f.tasks || step.Task != nil
			f.uses = f.uses || len(flow.ToolsOf(step)) > 0 || step.Run != nil || step.Task != nil && len(step.Task.Checks) > 0
		}
	}
	s.files, s.path = f, filepath.Join(f.guard.Policy.Workspace, glob)
	if paths, err = b.withoutOutputs(paths); err != nil {
		return err
	} else if len(paths) == 0 {
		return flow.NoFiles(b.Each)
	}
	s.digest = journal.Hash(paths)
	s.table, f.text, err = rows.OfFiles(paths, s.wanted())
	return err
}

// withoutOutputs leaves out the batch's own results: its --out file, and each file that is the output_file of another.
func (b *Batch) withoutOutputs(paths []string) ([]string, error) {
	var names []template.Text
	for step := range b.recipe.Walk {
		if step.OutputFile.Source != "" {
			names = append(names, step.OutputFile)
		}
	}
	outputs, f := map[string]bool{}, b.source.files
	for _, name := range []string{b.Out, b.EventsFile} {
		if abs, err := dirtree.Real(name); name != "" && err == nil {
			outputs[f.root+f.guard.Rel(abs)] = true
		}
	}
	if names != nil && f.root == "" {
		table, _, err := rows.OfFiles(paths, b.source.wanted())
		if err != nil {
			return nil, err
		}
		for row := range table.All() {
			vars, _ := b.source.input(row.Fields).Bind(b.recipe) // the row reports what is wrong with its variables
			for _, name := range names {
				if output, err := name.Render(vars); err == nil && path.Clean(output) != pathOf(row.Fields) {
					outputs[path.Clean(output)] = true
				}
			}
		}
	}
	return slices.DeleteFunc(paths, func(name string) bool { return outputs[name] }), nil
}

// pathOf returns the file that a row is.
func pathOf(fields []rows.Field) string { return fields[0].Value.Text }

func (f *fileRows) look(ctx context.Context, probes []touch.Probe) ([]touch.Touch, error) {
	return f.disk.Look(ctx, probes)
}

// load gives a row its file's text or image, if the recipe can use that. It returns the state that the file had before,
// or nil if nothing in the recipe could read it.
func (f *fileRows) load(ctx context.Context, r *recipe.Recipe, fields []rows.Field, in *runner.Input) (*touch.Touch, error) {
	shown := pathOf(fields)
	name := strings.TrimPrefix(shown, f.root)
	t := &touch.Touch{Kind: touch.Given, Root: f.root, Name: name, At: time.Now().UnixNano(),
		Used: Uses(r, f.text.Name) || f.tasks && flow.NamesImage(name)}
	if !t.Used && !f.uses {
		return nil, nil
	}
	now, err := f.look(ctx, []touch.Probe{{Kind: t.Kind, Root: t.Root, Name: name}})
	t.Hash, t.Stamp = now[0].Hash, now[0].Stamp
	if err != nil {
		return nil, err
	} else if !t.Used {
		return t, nil
	}
	file, err := f.guard.Open("./" + name)
	if err != nil {
		return t, err
	}
	defer file.Close()
	data, err := plaintext.ReadAtMost(file, shown, flow.MaxFile)
	if err != nil {
		return t, err
	}
	in.Images = slices.Clip(in.Images) // the rows share those of --var-file
	return t, in.SetFromFile(ctx, f.documents, r, f.text.Name, shown, data)
}

// original gives a row that has replaced its own file what it first had of it, or it would work on its own output.
// For any other row it returns what to keep if that happens.
func (b *Batch) original(earlier *history, in *runner.Input) (*touch.Touch, error) {
	name, shared := b.source.files.text.Name, len(b.Input.Images)
	if earlier == nil || earlier.kept == (journal.Span{}) || earlier.reread() {
		return &touch.Touch{Kind: touch.Kept, Text: in.Vars[name].Text, Images: in.Images[shared:]}, nil
	}
	event, err := b.run.file.Event(earlier.kept)
	if err != nil {
		return nil, err
	}
	kept, err := journal.Payload[touch.Touch](event)
	in.Images = append(in.Images[:shared:shared], kept.Images...)
	in.Set(name, template.Value{Text: kept.Text})
	return nil, err
}
