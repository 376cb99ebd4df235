package batch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"praison/internal/batch/touch"
	"praison/internal/fault"
	"praison/internal/recipe"
	"praison/internal/rows"
	"praison/internal/runner"
	"praison/internal/template"
)

func isNull(v template.Value) bool { return v.JSON && v.Text == "null" }

// Uses reports whether a column reaches a recipe's steps. The first row sees input even if no placeholder names it.
func Uses(r *recipe.Recipe, column string) bool { return r.Uses(column) || column == "input" }

// missing splits the errors of an input into the variables that have no value, and the rest.
func missing(err error) (names []string, rest []error) {
	for _, each := range fault.Split(err) {
		if e, ok := errors.AsType[*recipe.MissingError](each); ok {
			names = append(names, e.Name)
		} else {
			rest = append(rest, each)
		}
	}
	return names, rest
}

func (s *source) wanted() rows.Wanted {
	s.declared = map[string]*recipe.Variable{}
	for _, v := range s.recipe.Inputs() {
		s.declared[v.Name] = v
	}
	required, _ := missing(s.Input.Check(s.recipe))
	return rows.Wanted{Required: required, Names: slices.Concat(s.recipe.Used(), []string{"input"}, s.Scoring.columns()), Chosen: s.Columns}
}

// input returns a row's variables over those that all rows share. A null, or an empty cell where text will not do, gives none.
func (s *source) input(fields []rows.Field) runner.Input {
	in := s.Input
	in.Vars, in.Private = maps.Clone(in.Vars), true
	for _, field := range fields {
		v := s.declared[field.Name]
		_, shared := s.Input.Vars[field.Name]
		blank := isNull(field.Value) || v != nil && (v.Type != "string" || v.Choices != nil) && strings.TrimSpace(field.Value.Text) == ""
		if !blank {
			in.Set(field.Name, field.Value)
		} else if !shared && (v == nil || v.Default == nil) {
			in.Set(field.Name, template.Value{})
		}
	}
	return in
}

// load returns all the variables of a row, checked, and the state of the file that it is, if any.
func (s *source) load(ctx context.Context, line int, fields []rows.Field) (in runner.Input, file *touch.Touch, err error) {
	in = s.input(fields)
	if s.files != nil {
		if file, err = s.files.load(ctx, s.recipe, fields, &in); err != nil {
			return in, file, err
		}
	}
	for _, name := range append(s.recipe.Used(), "input") { // a column may be blank in this row, and a file gives variables besides its fields
		_, shared := s.Input.Vars[name]
		if _, set := in.Vars[name]; set && !shared || slices.ContainsFunc(fields, func(field rows.Field) bool { return field.Name == name }) {
			in.Columns = append(in.Columns, name)
		}
	}
	if s.Limit == 1 {
		in.Columns = nil
	}
	return in, file, s.blame(line, in.Check(s.recipe))
}

// blameRow puts a row's number, and its file if it is one, before an error.
func (s *source) blameRow(number int, fields []rows.Field, err error) error {
	if s.files != nil {
		return fmt.Errorf("row %d (%s): %w", number, pathOf(fields), err)
	}
	return fmt.Errorf("row %d: %w", number, err)
}

// blame moves the errors of a row's variables from the recipe's line to the row's.
func (s *source) blame(line int, err error) error {
	causes := fault.Causes(err)
	if causes == nil {
		return nil
	}
	return fault.New(fault.Invalid, "%s", strings.Join(causes, "; ")).At(fault.Pos{File: s.name, Line: line})
}

// check reports what would fail every row.
func (s *source) check(warn func(string)) error {
	if s.table.Columns == nil && s.first == nil {
		return nil
	}
	with, without := s.Input, s.Input
	with.Vars, without.Vars = maps.Clone(s.Input.Vars), maps.Clone(s.Input.Vars)
	var titles, unused []string
	columns := s.table.Columns
	if s.files != nil {
		columns = append(columns, s.files.text)
	}
	for _, column := range columns {
		with.Set(column.Name, template.Value{})
		delete(without.Vars, column.Name)
		titles = append(titles, column.Title)
		if !Uses(s.recipe, column.Name) {
			unused = append(unused, column.Name)
		}
	}
	at, has := fault.Pos{File: s.name, Line: s.table.Header}, fmt.Sprintf("%.40q", titles[:min(len(titles), 30)])
	_, errs := missing(without.Check(s.recipe))
	for _, name := range slices.Sorted(maps.Keys(s.Columns)) {
		if !slices.ContainsFunc(columns, func(c rows.Column) bool { return c.Name == name }) {
			return fault.New(fault.Invalid, "--column %s: there is no column %q, only %s", name, s.Columns[name], has).At(at)
		}
		if !Uses(s.recipe, name) {
			errs = append(errs, fault.New(fault.Invalid, "--column: the recipe does not use the variable %q", name).Suggest(name, s.recipe.Used()))
		}
	}
	errs = append(errs, s.Scoring.check(columns, at)...)
	names, _ := missing(with.Check(s.recipe))
	for _, name := range names {
		errs = append(errs, fault.New(fault.Invalid, "there is no column for the variable %s, only %s", name, has).At(at).
			WithHint("pick one with --column %s=HEADING, or pass --var %s=VALUE for all rows", name, name))
	}
	var defaulted []string
	for _, name := range slices.Sorted(maps.Keys(s.declared)) {
		if _, given := with.Vars[name]; !given && s.declared[name].Default != nil {
			defaulted = append(defaulted, name)
			if near := fault.Nearest(name, unused); near != "" {
				warn(fmt.Sprintf("the recipe does not use the column %s, so %s has its default", near, name))
			}
		}
	}
	if errs == nil && len(unused) == len(titles) && (s.files == nil || !s.files.images) {
		if defaulted != nil && s.Input.Text == "" {
			return fault.New(fault.Invalid, "the recipe uses none of the columns %s, so every row would be the same", has).At(at).
				WithHint("give a column to one of its variables with --column NAME=HEADING: %s", strings.Join(defaulted, ", "))
		}
		warn("the recipe uses none of the columns " + has + ", so every row is the same")
	}
	for _, step := range s.recipe.Steps {
		if file := step.OutputFile; file.Source != "" && len(file.Refs()) == 0 && step.When == nil && s.Scoring == nil {
			errs = append(errs, fault.New(fault.Invalid, "every row would write the output_file %s", file.Source).At(file.Pos).
				WithHint("put a column in its name, as in {{id}}-%s, or remove it and use --out", file.Source))
		}
	}
	if errs == nil && s.table.Skipped > 0 {
		warn(fmt.Sprintf("%s: this line is taken for the header, and those above it for a title", at))
	}
	for _, warning := range s.Input.Unused(s.recipe) {
		warn(warning)
	}
	return errors.Join(errs...)
}
