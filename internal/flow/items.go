package flow

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/plaintext"
	"praison/internal/recipe"
	"praison/internal/rows"
	"praison/internal/template"
	"praison/internal/tools/builtin/files"
)

// maxItemsFile is the size of the largest file that a loop goes over, in bytes. Larger ones are for --each.
const maxItemsFile = 32 << 20

// MaxFile is the size of the largest file whose text can be a row's or an item's, in bytes.
const MaxFile = 64 << 20

// items returns what a loop goes over. Of files it returns the paths, which open completes.
func (w *walker) items(ctx context.Context, s *scope, loop *recipe.Loop) ([]template.Value, error) {
	if loop.Files.Source != "" {
		return w.paths(ctx, s, loop.Files)
	}
	if loop.OverFile.Source == "" {
		w.guard.Vouch(loop.Over.Preview(w.trusted))
		over, err := loop.Over.Value(s.lookup(w.vars))
		if err != nil {
			return nil, failed(err)
		}
		items, err := over.Items()
		if err != nil {
			return nil, fault.New(fault.Failed, "cannot loop over %s: %w", loop.Over.Source, err).At(loop.Over.Pos)
		}
		return items, nil
	}
	name, err := loop.OverFile.Render(s.lookup(w.vars))
	if err != nil {
		return nil, failed(err)
	}
	data, err := w.read(name, maxItemsFile)
	if err != nil {
		return nil, fault.New(fault.StatusOf(err), "%w", err).At(loop.OverFile.Pos)
	}
	items, err := fileItems(name, data)
	if !w.guard.Private() { // so no model can have hidden anything in the file's URLs
		for _, item := range items {
			w.guard.Vouch(item.Text)
		}
	}
	w.guard.SawPrivate()
	return items, err
}

// paths returns the files that a glob or a folder stands for.
func (w *walker) paths(ctx context.Context, s *scope, written template.Text) ([]template.Value, error) {
	glob, err := written.Render(s.lookup(w.vars))
	if err != nil {
		return nil, failed(err)
	}
	w.guard.SawPrivate()
	w.guard.NoteSearch(guard.Search{Kind: guard.FindItems, Glob: glob})
	var paths []string
	if glob != "" { // it would stand for the whole workspace
		paths, err = files.Items(ctx, w.guard, glob)
	}
	if err != nil {
		return nil, fault.New(fault.StatusOf(err), "files: %w", err).At(written.Pos)
	} else if paths == nil {
		return nil, NoFiles(glob).At(written.Pos)
	}
	items := make([]template.Value, len(paths))
	for i, path := range paths {
		items[i].Text = path
	}
	return items, nil
}

// NoFiles is the error for a glob or a folder that gives no file.
func NoFiles(glob string) *fault.Error {
	return fault.New(fault.Invalid, "no file matches %q", glob).WithHint("** crosses folders; protected files, and those that .gitignore names, are left out")
}

// NamesImage reports whether a file has the name of an image, which is attached even if no placeholder asks for it.
func NamesImage(name string) bool {
	return slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, strings.ToLower(path.Ext(name)))
}

// openItem returns a round's item, and the walker of that round. A file is read only now, and only if the round can use it.
func (w *walker) openItem(ctx context.Context, at string, loop *recipe.Loop, item template.Value) (*walker, template.Value, error) {
	if loop.Files.Source == "" {
		return w, item, nil
	}
	round, name := *w, item.Text
	fields := []rows.Field{{Name: "path", Value: item}, {Name: "name", Value: template.Value{Text: path.Base(name)}}}
	if used, asks := usesText(loop.Steps, loop.Var, true); used || asks && NamesImage(name) {
		data, err := w.read("./"+name, MaxFile)
		if err != nil {
			return nil, item, err
		}
		text, images, err := w.FileText(ctx, name, data)
		if err != nil {
			return nil, item, err
		}
		w.Journal.Emit(journal.Event{Type: journal.LoopFile, Addr: journal.Addr{Step: at}, Name: name, Hash: journal.Hash(text.Text, images)})
		for _, image := range images {
			image.Unused = !used
			round.looped = append(slices.Clip(round.looped), image)
		}
		fields = append(fields, rows.Field{Name: "text", Value: text})
	}
	return &round, rows.Object(fields), nil
}

// usesText reports whether some steps can see the text of a loop's item, and whether any of them asks a model.
// A task that comes first in its round and does not name the item is shown all of it.
func usesText(steps []*recipe.Step, item string, first bool) (used, asks bool) {
	for _, step := range steps {
		named := false
		for _, ref := range step.Refs() {
			named = named || ref.Name == item
			used = used || ref.Name == item && (len(ref.Path) == 0 || ref.Path[0] == "text")
		}
		inner, innerAsks := usesText(step.Children(), item, first)
		if step.Include != nil {
			inner, innerAsks = step.Include.Recipe.Uses(item), true
		}
		used = used || inner || first && step.Task != nil && !named
		asks = asks || innerAsks || step.Task != nil
		first = first && (step.When != nil || step.Task == nil && step.Tool == nil && step.Run == nil && step.Ask == nil)
	}
	return used, asks
}

// fileItems returns a table's rows as objects, a JSON file's list, or any other file's lines.
func fileItems(name string, data []byte) ([]template.Value, error) {
	var items []template.Value
	if ext := strings.ToLower(path.Ext(name)); ext != ".csv" && ext != ".tsv" && ext != ".xlsx" {
		text, err := plaintext.Decode(name, data)
		if whole := (template.Value{Text: text, JSON: true}); ext == ".json" && err == nil {
			if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
				return nil, fault.New(fault.Invalid, "%s is not valid JSON: %w", name, err).WithHint("if it has one item on each line, name it .jsonl")
			}
			if items, err = whole.Items(); err != nil {
				return nil, fault.New(fault.Invalid, "cannot loop over %s: %w", name, err)
			}
			return items, nil
		}
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); line != "" {
				items = append(items, template.Value{Text: line})
			}
		}
		return items, err
	}
	table, err := rows.Open(bytes.NewReader(data), name, rows.Wanted{})
	if err != nil {
		return nil, err
	}
	for row := range table.All() {
		if row.Err != nil {
			return nil, row.Err
		}
		items = append(items, rows.Object(row.Fields))
	}
	return items, table.Err()
}

// read returns a file that the recipe names: the workspace's or, if that has none, one that ships with the recipe.
func (w *walker) read(name string, limit int64) ([]byte, error) {
	file, err := w.guard.Open(name)
	if own := w.guard.RecipeView(); own != nil && errors.Is(err, fs.ErrNotExist) && filepath.IsLocal(name) {
		if shipped, ownErr := own.Open(name); ownErr == nil {
			file, err = shipped, nil
		}
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return plaintext.ReadAtMost(file, name, limit)
}
