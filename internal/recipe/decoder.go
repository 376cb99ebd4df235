package recipe

import (
	"errors"
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/llm"
	"praison/internal/template"
	"praison/internal/yamldoc"
)

// decoder builds one Recipe from its files. Its methods are the parts that dialects share.
type decoder struct {
	loader *loader
	source source
	recipe *Recipe
	docs   []*yamldoc.Doc
	nested []error // of included recipes

	syntax       template.Syntax
	model        llm.Spec  // for agents that name none
	defaultTools []Name    // for agents that have no tools key
	abilities    []ability // of every agent
	agents       map[string]*Agent
	loopVar      string // of the loop whose first step is being read
}

func newDecoder(l *loader, src source) *decoder {
	recipe := &Recipe{Name: src.name(), Folder: src.Folder, declared: map[string]*Variable{}}
	return &decoder{loader: l, source: src, recipe: recipe, agents: map[string]*Agent{}}
}

// finish checks what only the whole recipe can show, and returns it or every mistake.
func (d *decoder) finish() (*Recipe, error) {
	d.loadCalled()
	d.check()
	d.checkCode()
	var errs []error
	for _, doc := range d.docs {
		errs = append(errs, doc.Err())
	}
	if err := errors.Join(append(errs, d.nested...)...); err != nil {
		return nil, err
	}
	return d.recipe, nil
}

// errorAt records a mistake and returns it, so that a hint can be added.
func (d *decoder) errorAt(pos fault.Pos, format string, args ...any) *fault.Error {
	return d.docs[0].Report(fault.New(fault.Invalid, format, args...).At(pos))
}

// warn records a warning, once.
func (d *decoder) warn(pos fault.Pos, hint, format string, args ...any) {
	warning := fault.New(fault.Invalid, format, args...).At(pos).WithHint("%s", hint)
	same := func(each *fault.Error) bool { return each.Pos == pos && each.Error() == warning.Error() }
	if len(d.recipe.Warnings) < 100 && !slices.ContainsFunc(d.recipe.Warnings, same) {
		d.recipe.Warnings = append(d.recipe.Warnings, warning)
	}
}

// find moves a text's position on to the line that holds a part of it.
func (d *decoder) find(from fault.Pos, part string) fault.Pos {
	for _, doc := range d.docs {
		from = doc.Find(from, part)
	}
	return from
}

// done reports the keys of a construct that nothing asked for.
func (d *decoder) done(f *yamldoc.Fields, what string) {
	if d.loader.onKeys != nil {
		d.loader.onKeys(what, f.Known())
	}
	f.Done(what)
}

// text reads a text with placeholders.
func (d *decoder) text(n yamldoc.Node) template.Text {
	if !n.Exists() {
		return template.Text{}
	}
	text := template.Text{Source: n.Text(), Syntax: d.syntax, Pos: n.Pos()}
	for _, ref := range text.Refs() {
		if _, err := ref.Filter(template.Value{}); err != nil && !ref.Optional {
			_ = d.errorAt(d.find(text.Pos, ref.Raw), "%w", err).WithHint("a default goes under variables; %s", escapeHint)
		}
	}
	for _, code := range text.Expressions() {
		d.recipe.code = append(d.recipe.code, templateCode{code, d.find(text.Pos, code.Raw)})
		if d.isVariable(code.Name) {
			_ = d.docs[0].Report(d.recipe.code[len(d.recipe.code)-1].refusal())
		}
	}
	return text
}

// isVariable reports whether a name is sure to be a variable's, in a place where it might be plain text.
func (d *decoder) isVariable(name string) bool {
	return d.recipe.declared[name] != nil || slices.Contains([]string{topicName, inputName, previousOutput}, name) || name == d.loopVar
}

// fixed reads a text that is needed before a run has variables.
func (d *decoder) fixed(n yamldoc.Node) string {
	text := template.Text{Source: strings.TrimSpace(n.Text())}
	for _, ref := range text.Refs() {
		if !ref.Optional {
			_ = n.Errorf("%s cannot hold a placeholder such as %s", n.Key(), ref.Raw).
				WithHint("it is read before the run has variables")
			return ""
		}
	}
	return text.Source
}

// name reads a name, which may be absent.
func (d *decoder) name(n yamldoc.Node) Name {
	if !n.Exists() {
		return Name{}
	}
	return Name{d.fixed(n), n.Pos()}
}

// names reads a list of names, or names with commas between them, without the empty and the repeated.
func (d *decoder) names(n yamldoc.Node) []Name {
	var names []Name
	seen := map[string]bool{"": true}
	for _, item := range n.List() {
		for name := range strings.SplitSeq(d.fixed(item), ",") {
			if name = strings.TrimSpace(name); !seen[name] {
				seen[name], names = true, append(names, Name{name, item.Pos()})
			}
		}
	}
	return names
}

func plainNames(names []Name) []string {
	var plain []string
	for _, name := range names {
		plain = append(plain, name.Name)
	}
	return plain
}

// variableName reads the name of a variable that a step sets.
func (d *decoder) variableName(n yamldoc.Node) string {
	name := strings.TrimSpace(n.Text())
	if name != "" && !template.IsName(name) {
		_ = n.Want("a name of letters, digits, _ and -")
		return ""
	}
	return name
}
