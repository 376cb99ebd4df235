package lua

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"praison/internal/fault"
)

// parser reads a LuaLS type from the start of text, and leaves the rest there.
// After the first error it reads nothing more, and its methods return schemas that mean nothing.
type parser struct {
	*types
	text string
	err  *fault.Error
}

func (p *parser) fail(err *fault.Error) []*jsonschema.Schema {
	if p.err == nil {
		p.err = err
	}
	p.text = ""
	return nil
}

// peek returns the next character that is no space, or 0 at the end.
func (p *parser) peek() byte {
	if rest := strings.TrimLeft(p.text, " \t"); rest != "" {
		return rest[0]
	}
	return 0
}

func (p *parser) eat(token string) bool {
	rest, ok := strings.CutPrefix(strings.TrimLeft(p.text, " \t"), token)
	if ok {
		p.text = rest
	}
	return ok
}

// attached is eat for a token that no space may precede, since a description may start the same way.
func (p *parser) attached(token string) (ok bool) {
	p.text, ok = strings.CutPrefix(p.text, token)
	return ok
}

func (p *parser) expect(token string) {
	if !p.eat(token) {
		p.fail(fault.New(fault.Invalid, "the type lacks a %q", token))
	}
}

func (p *parser) name() string {
	text := strings.TrimLeft(p.text, " \t")
	p.text = strings.TrimLeftFunc(text, func(r rune) bool {
		return r == '_' || r == '.' || r == '-' || r > 127 || '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z'
	})
	return text[:len(text)-len(p.text)]
}

func (p *parser) union() (schema *jsonschema.Schema, optional bool) { return unite(p.alternatives()) }

func (p *parser) alternatives() []*jsonschema.Schema {
	var all []*jsonschema.Schema
	for more := true; more; more = p.eat("|") {
		forms := p.primary()
		for p.attached("[]") && p.spend() {
			items, _ := unite(forms)
			forms = []*jsonschema.Schema{{Type: "array", Items: items}}
		}
		all = append(all, forms...)
		if p.attached("?") {
			all = append(all, &jsonschema.Schema{Type: "null"})
		}
	}
	return all
}

func (p *parser) spend() bool {
	if p.budget--; p.budget < 0 {
		p.fail(fault.New(fault.Invalid, "the arguments hold more than %d types", maxTypes))
	}
	return p.err == nil
}

func one(schema *jsonschema.Schema) []*jsonschema.Schema { return []*jsonschema.Schema{schema} }

func (p *parser) primary() []*jsonschema.Schema {
	switch {
	case !p.spend():
		return nil
	case p.eat("("):
		defer p.expect(")")
		return p.alternatives()
	case p.eat("{"):
		return one(p.record())
	case p.eat("["):
		return one(p.tuple())
	case p.peek() == '"', p.peek() == '\'':
		return one(&jsonschema.Schema{Type: "string", Enum: []any{p.quoted()}})
	}
	name := p.name()
	switch name {
	case "":
		return p.fail(fault.New(fault.Invalid, "a type is missing").WithHint("write ---@param name string What it is"))
	case "string", "number", "integer", "boolean":
		return one(&jsonschema.Schema{Type: name})
	case "nil":
		return one(&jsonschema.Schema{Type: "null"})
	case "any", "unknown":
		return one(anything())
	case "true", "false":
		return one(&jsonschema.Schema{Type: "boolean", Enum: []any{name == "true"}})
	case "table":
		return one(p.table())
	case "fun", "function", "thread", "userdata":
		return p.fail(fault.New(fault.Invalid, "a model cannot pass a %s", name).
			WithHint("if this function is no tool, make it local or start its name with _"))
	}
	if whole, err := strconv.ParseInt(name, 10, 64); err == nil {
		return one(&jsonschema.Schema{Type: "integer", Enum: []any{whole}})
	}
	if number, err := strconv.ParseFloat(name, 64); err == nil && strings.Contains(name, ".") {
		return one(&jsonschema.Schema{Type: "number", Enum: []any{number}})
	}
	return p.reference(name)
}

func (p *parser) reference(name string) []*jsonschema.Schema {
	if p.named[name] != nil {
		forms, err := p.expand(name)
		if err != nil {
			return p.fail(asFault(err, fault.Invalid))
		}
		return forms
	}
	err := fault.New(fault.Invalid, "unknown type %q", name).
		WithHint("use string, number, integer, boolean, T[], table, or the name of a ---@class or ---@alias").
		Suggest(name, append([]string{"string", "number", "integer", "boolean", "table"}, slices.Sorted(maps.Keys(p.named))...))
	return p.fail(err)
}

func (p *parser) quoted() string {
	quote := string(p.peek())
	p.eat(quote)
	text, rest, closed := strings.Cut(p.text, quote)
	p.text = rest
	if !closed {
		p.fail(fault.New(fault.Invalid, "the type lacks a closing %s", quote))
	}
	if quote == "'" && len(text) > 1 && text[0] == '"' && text[len(text)-1] == '"' {
		return text[1 : len(text)-1] // the older spelling, '"fast"'
	}
	return text
}

// table reads what may follow the word: <string, V> for an object, <integer, V> for a list.
func (p *parser) table() *jsonschema.Schema {
	if !p.attached("<") {
		return &jsonschema.Schema{Type: "object"}
	}
	key, _ := p.union()
	p.expect(",")
	value, _ := p.union()
	p.expect(">")
	if key.Type == "integer" || key.Type == "number" {
		return &jsonschema.Schema{Type: "array", Items: value}
	}
	return &jsonschema.Schema{Type: "object", AdditionalProperties: value}
}

// key reads a field's name, as name or ["name"]. A key such as [string] stands for all others, and has no name.
func (p *parser) key() (name string, named bool) {
	if !p.eat("[") {
		return p.name(), true
	}
	defer p.expect("]")
	if p.peek() == '"' || p.peek() == '\'' {
		return p.quoted(), true
	}
	p.union()
	return "", false
}

func (p *parser) record() *jsonschema.Schema {
	schema := object()
	for more := true; more && p.peek() != '}'; more = p.eat(",") {
		name, named := p.key()
		marked := p.eat("?")
		p.expect(":")
		if value, optional := p.union(); named {
			setProperty(schema, name, value, marked || optional)
		} else {
			schema.AdditionalProperties = value
		}
	}
	p.expect("}")
	return schema
}

// tuple is a list of fixed length, since few providers take prefixItems.
func (p *parser) tuple() *jsonschema.Schema {
	var forms []*jsonschema.Schema
	length := 0
	for more := true; more; more = p.eat(",") {
		forms = append(forms, p.alternatives()...)
		length++
	}
	p.expect("]")
	items, _ := unite(slices.CompactFunc(forms, func(a, b *jsonschema.Schema) bool {
		return a.Type == b.Type && a.Enum == nil && b.Enum == nil && slices.Contains([]string{"string", "number", "integer", "boolean"}, a.Type)
	}))
	return &jsonschema.Schema{Type: "array", Items: items, MinItems: &length, MaxItems: &length}
}
