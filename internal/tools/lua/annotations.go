package lua

import (
	"errors"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"praison/internal/fault"
)

// maxTypes is how many types one tool's schema may hold, with its classes and aliases written out.
const maxTypes = 2000

// types turns LuaLS annotations into JSON Schema.
type types struct {
	chunks map[string]*chunk
	named  map[string][]tag // an @alias, or a @class followed by its fields

	expanding []string
	budget    int
}

func newTypes(chunks []*chunk) *types {
	t := &types{chunks: map[string]*chunk{}, named: map[string][]tag{}}
	for _, c := range chunks {
		t.chunks[c.name] = c
		for _, doc := range c.typeComments() {
			class := ""
			for _, tag := range doc.tags {
				switch tag.name {
				case "class", "alias":
					if strings.HasPrefix(tag.text, "(") { // (exact)
						_, tag.text, _ = strings.Cut(tag.text, ")")
					}
					p := parser{text: tag.text}
					class = p.name()
					tag.text = p.text
					t.named[class] = append(t.named[class], tag)
				case "field":
					if class != "" {
						t.named[class] = append(t.named[class], tag)
					}
				}
			}
		}
	}
	return t
}

func (t *types) commentAbove(pos fault.Pos) comment {
	if c := t.chunks[pos.File]; c != nil {
		return c.commentAbove(pos.Line)
	}
	return comment{}
}

// function returns a function's description and schema, given its comment.
func (t *types) function(name string, doc comment, params []string) (string, *jsonschema.Schema, error) {
	t.budget = maxTypes
	schema := object()
	for _, param := range params {
		setProperty(schema, param, &jsonschema.Schema{Type: "string"}, false)
	}
	var errs []error
	description := []string{doc.text}
	for _, tag := range doc.tags {
		if tag.name != "param" {
			if meant := fault.Nearest(tag.name, []string{"param", "readonly"}); meant != "" && meant != tag.name {
				errs = append(errs, fault.New(fault.Invalid, "unknown annotation @%s", tag.name).At(tag.pos).WithHint("did you mean @%s?", meant))
			}
			description = append(description, tag.more...)
			continue
		}
		p := parser{types: t, text: tag.text}
		if p.eat("...") {
			continue
		}
		param := p.name()
		if !slices.Contains(params, param) {
			errs = append(errs, fault.New(fault.Invalid, "%s has no parameter %q", name, param).At(tag.pos).Suggest(param, params))
			continue
		}
		errs = append(errs, t.property(schema, param, &p, tag))
	}
	return strings.TrimSpace(strings.Join(description, "\n")), schema, errors.Join(errs...)
}

// property reads what follows the name in a @param or a @field.
func (t *types) property(owner *jsonschema.Schema, name string, p *parser, tag tag) error {
	marked := p.eat("?")
	schema, optional, err := t.described(p, tag)
	if err == nil {
		setProperty(owner, name, schema, marked || optional)
	}
	return err
}

// described reads a type, the description after it, and the choices on the lines below.
func (t *types) described(p *parser, tag tag) (schema *jsonschema.Schema, optional bool, err error) {
	var forms []*jsonschema.Schema
	var notes []string
	if len(tag.choices) == 0 || p.peek() != 0 && p.peek() != '#' {
		forms = p.alternatives()
	}
	if note := strings.Join(append([]string{remark(p.text)}, tag.more...), " "); note != "" {
		notes = append(notes, strings.TrimSpace(note))
	}
	for _, choice := range tag.choices {
		p.text = choice
		forms = append(forms, p.alternatives()...)
		if note := remark(p.text); note != "" {
			notes = append(notes, strings.TrimSpace(strings.TrimSuffix(choice, p.text))+": "+note)
		}
	}
	if p.err != nil {
		if p.err.Pos.File == "" {
			p.err.Pos = tag.pos
		}
		return nil, false, p.err
	}
	schema, optional = unite(forms)
	if len(notes) > 0 {
		schema.Description = strings.Join(notes, "\n")
	}
	return schema, optional, nil
}

// remark takes the optional marker off a description.
func remark(text string) string {
	text = strings.TrimSpace(text)
	for _, marker := range [...]string{"#", "@", "--", "- "} {
		text = strings.TrimPrefix(text, marker)
	}
	return strings.TrimSpace(text)
}

// expand writes out a class or an alias. Where one holds itself, any value of its kind is accepted.
func (t *types) expand(name string) ([]*jsonschema.Schema, error) {
	tags := t.named[name]
	isAlias := tags[0].name == "alias"
	if slices.Contains(t.expanding, name) {
		if isAlias {
			return one(anything()), nil
		}
		return []*jsonschema.Schema{{Type: "object"}}, nil
	}
	t.expanding = append(t.expanding, name)
	defer func() { t.expanding = t.expanding[:len(t.expanding)-1] }()
	if isAlias {
		schema, optional, err := t.described(&parser{types: t, text: tags[0].text}, tags[0])
		if optional {
			return []*jsonschema.Schema{schema, {Type: "null"}}, err
		}
		return []*jsonschema.Schema{schema}, err
	}
	schema := object()
	var above []string
	for _, tag := range tags {
		// LuaLS gives the lines under a tag to the next field.
		above, tag.more = tag.more, above
		if err := t.member(schema, tag); err != nil {
			return nil, err
		}
	}
	return []*jsonschema.Schema{schema}, nil
}

// member adds to a class what one of its tags says: its parents' fields, or a field of its own.
func (t *types) member(class *jsonschema.Schema, tag tag) error {
	p := parser{types: t, text: tag.text}
	if tag.name == "field" {
		if scope, rest := cutWord(p.text); scope == "private" || scope == "protected" {
			return nil
		} else if scope == "public" {
			p.text = rest
		}
		if name, named := p.key(); named {
			return t.property(class, name, &p, tag)
		}
		var err error
		class.AdditionalProperties, _, err = t.described(&p, tag)
		return err
	}
	for more := p.eat(":"); more; more = p.eat(",") {
		parent, _ := p.union()
		for _, name := range parent.PropertyOrder {
			setProperty(class, name, parent.Properties[name], !slices.Contains(parent.Required, name))
		}
	}
	if p.err != nil {
		return p.err.At(tag.pos)
	}
	return nil
}

func object() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
}

func setProperty(owner *jsonschema.Schema, name string, schema *jsonschema.Schema, optional bool) {
	if owner.Properties[name] == nil {
		owner.PropertyOrder = append(owner.PropertyOrder, name)
	}
	owner.Properties[name] = schema
	switch i := slices.Index(owner.Required, name); {
	case optional && i >= 0:
		if owner.Required = slices.Delete(owner.Required, i, i+1); len(owner.Required) == 0 {
			owner.Required = nil
		}
	case !optional && i < 0:
		owner.Required = append(owner.Required, name)
	}
}

// unite makes one schema of alternatives: literals of one type become an enum, and nil makes it optional.
func unite(forms []*jsonschema.Schema) (schema *jsonschema.Schema, optional bool) {
	var kept []*jsonschema.Schema
	for _, form := range forms {
		i := slices.IndexFunc(kept, func(other *jsonschema.Schema) bool {
			return other.Type == form.Type && other.Enum != nil && form.Enum != nil
		})
		switch {
		case form.Type == "null":
			optional = true
		case i >= 0:
			kept[i].Enum = append(kept[i].Enum, form.Enum...)
		default:
			kept = append(kept, form)
		}
	}
	switch len(kept) {
	case 0:
		return &jsonschema.Schema{Type: "null"}, true
	case 1:
		return kept[0], optional
	}
	return &jsonschema.Schema{AnyOf: kept}, optional
}

// anything has a description because an empty schema is written as true, which providers refuse.
func anything() *jsonschema.Schema { return &jsonschema.Schema{Description: "Any value"} }
