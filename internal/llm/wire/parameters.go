package wire

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Parameters writes a tool's schema as every provider takes it: the root is an object with properties and no choice,
// and each array has items. One schema of another shape would fail every request. What is written may allow more
// than the original, against which the call is still checked.
func (b *Body) Parameters(tool ToolSpec) *Body {
	root := gjson.ParseBytes(tool.Schema)
	if !root.IsObject() {
		root = gjson.Result{}
	}
	shape := object{root: root, properties: map[string][]string{}}
	required := shape.merge(root, 0)
	b.Raw(`{"type":"object"`)
	for key, value := range root.ForEach {
		switch key.Str {
		case "type", "properties", "required", "oneOf", "anyOf", "allOf", "$ref", "enum", "const", "not":
		case "additionalProperties", "description":
			if len(shape.choices) == 0 {
				b.member(key, value)
			}
		default:
			b.member(key, value)
		}
	}
	if len(shape.choices) > 0 {
		b.Next(`"description":`).Str(strings.TrimSpace(root.Get("description").Str + " Give one of these sets of parameters: " + strings.Join(shape.choices, "; ")))
	}
	b.Next(`"properties":{`)
	for _, name := range shape.names {
		schema := shape.properties[name][0]
		if len(shape.properties[name]) > 1 {
			schema = `{"anyOf":[` + strings.Join(shape.properties[name], ",") + "]}"
		}
		b.Next("").Str(name).Raw(":").withItems(gjson.Parse(schema))
	}
	b.Raw("}")
	if len(required) > 0 {
		b.Next(`"required":[`)
		for _, name := range required {
			b.Next("").Str(name)
		}
		b.Raw("]")
	}
	return b.Raw("}")
}

// object gathers the properties of a schema and of all its alternatives.
type object struct {
	root       gjson.Result
	names      []string
	properties map[string][]string // each schema that a property has in some alternative
	choices    []string            // what each alternative requires, in words
}

// merge adds a schema's properties, and returns those that it requires whichever alternative is taken.
func (o *object) merge(schema gjson.Result, depth int) (required []string) {
	const deepest = 4 // references may form a circle
	if depth > deepest {
		return nil
	}
	for key, value := range schema.ForEach {
		switch key.Str {
		case "properties":
			for name, property := range value.ForEach {
				o.add(name.Str, property.Raw)
			}
		case "required":
			for _, name := range value.Array() {
				required = append(required, name.Str)
			}
		case "$ref":
			required = append(required, o.merge(resolve(o.root, value.Str), depth+1)...)
		case "allOf":
			for _, part := range value.Array() {
				required = append(required, o.merge(part, depth+1)...)
			}
		case "oneOf", "anyOf":
			var common []string
			for i, option := range value.Array() {
				names := o.merge(option, depth+1)
				o.choices = append(o.choices, "("+strings.Join(names, ", ")+")")
				if i == 0 {
					common = names
				}
				common = slices.DeleteFunc(slices.Clone(common), func(name string) bool { return !slices.Contains(names, name) })
			}
			required = append(required, common...)
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(required, func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}

func (o *object) add(name, schema string) {
	if o.properties[name] == nil {
		o.names = append(o.names, name)
	}
	if !slices.Contains(o.properties[name], schema) {
		o.properties[name] = append(o.properties[name], schema)
	}
}

// resolve returns the part of a schema that a reference names.
func resolve(root gjson.Result, ref string) gjson.Result {
	for _, name := range strings.Split(ref, "/")[1:] {
		root = root.Get(gjson.Escape(name))
	}
	return root
}

// withItems writes a schema, or a list of them, and lets an array that does not describe its items hold anything.
func (b *Body) withItems(schema gjson.Result) {
	switch {
	case schema.Type != gjson.JSON || !strings.Contains(schema.Raw, `"array"`):
		b.Raw(schema.Raw)
	case schema.IsArray():
		b.Raw("[")
		for _, each := range schema.ForEach {
			b.Next("").withItems(each)
		}
		b.Raw("]")
	default:
		b.Raw("{")
		for key, value := range schema.ForEach {
			b.member(key, value)
		}
		if strings.Contains(schema.Get("type").Raw, `"array"`) && !schema.Get("items").Exists() {
			b.Next(`"items":{}`)
		}
		b.Raw("}")
	}
}

// member writes one keyword of a schema. Those that hold data, such as a default, stay as they are.
func (b *Body) member(key, value gjson.Result) {
	b.Next(key.Raw).Raw(":")
	switch key.Str {
	case "items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf":
		b.withItems(value)
	case "properties", "patternProperties", "$defs", "definitions":
		b.Raw("{")
		for name, schema := range value.ForEach {
			b.Next("").Str(name.Str).Raw(":").withItems(schema)
		}
		b.Raw("}")
	default:
		b.Raw(value.Raw)
	}
}
