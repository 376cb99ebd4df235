package flow

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"praison/internal/fault"
	"praison/internal/plaintext"
	"praison/internal/recipe"
	"praison/internal/rows"
	"praison/internal/template"
)

// maxItemsFile is the size of the largest file that a loop goes over, in bytes. Larger ones are for --each.
const maxItemsFile = 32 << 20

// items returns what a loop goes over.
func (w *walker) items(s *scope, loop *recipe.Loop) ([]template.Value, error) {
	guard := w.runner.Tools.Guard
	if loop.OverFile.Source == "" {
		guard.Vouch(loop.Over.Preview(w.trusted))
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
	if !guard.Private() { // so no model can have hidden anything in the file's URLs
		for _, item := range items {
			guard.Vouch(item.Text)
		}
	}
	guard.SawPrivate()
	return items, err
}

// fileItems returns a table's rows as objects, a JSON file's list, or any other file's lines.
func fileItems(name string, data []byte) ([]template.Value, error) {
	var items []template.Value
	if ext := strings.ToLower(path.Ext(name)); ext != ".csv" && ext != ".tsv" {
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
	guard := w.runner.Tools.Guard
	file, err := guard.Open(name)
	if own := guard.RecipeView(); own != nil && errors.Is(err, fs.ErrNotExist) && filepath.IsLocal(name) {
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
