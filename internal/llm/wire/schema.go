package wire

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// wrapper is the one property of the object that stands for an answer which is not an object.
const wrapper = "result"

// Output is a request's schema in the form that providers take: an object at the root and, to be enforced, strict.
// A strict object is closed and has no optional property, so an optional one becomes one that may be null.
// The form need not say all that the schema does, because the caller validates the answer against the original.
type Output struct {
	original gjson.Result
	Schema   string // empty asks for any JSON object
	Strict   bool
	Wrapped  bool // the answer is no object, and stands in one
}

// NewOutput returns nil if the schema has no such form.
func NewOutput(original []byte) *Output {
	schema := gjson.ParseBytes(original)
	if !schema.IsObject() {
		return nil
	}
	o := &Output{original: schema, Wrapped: typeOf(schema) != `"object"` || schema.Get("anyOf").Exists() || schema.Get("oneOf").Exists()}
	root := schema
	if o.Wrapped {
		inner, outer := new(Body).Raw("{"), new(Body).Raw("{")
		for key, value := range schema.ForEach {
			if key.Str == "$defs" || key.Str == "definitions" { // references count from the root
				outer.Next(key.Raw).Raw(":").Raw(value.Raw)
			} else {
				inner.Next(key.Raw).Raw(":").Raw(value.Raw)
			}
		}
		if slices.ContainsFunc(schema.Get("@dig:$ref").Array(), func(ref gjson.Result) bool { return !toDefinition(ref.Str) }) {
			return nil
		}
		outer.Next(`"type":"object","required":["` + wrapper + `"],"properties":{"` + wrapper + `":`).Raw(string(inner.Bytes)).Raw("}}}")
		root = gjson.ParseBytes(outer.Bytes)
	}
	b := new(Body)
	if o.Strict = b.strictSchema(root); o.Strict {
		o.Schema = string(b.Bytes)
	} else if o.Schema = root.Get("@ugly").Raw; !root.Get("type").Exists() {
		o.Schema = `{"type":"object",` + o.Schema[1:]
	}
	return o
}

func toDefinition(ref string) bool {
	return strings.Count(ref, "/") == 2 && (strings.HasPrefix(ref, "#/$defs/") || strings.HasPrefix(ref, "#/definitions/"))
}

// typeOf returns a schema's type as JSON, or the one that a loose schema implies.
func typeOf(schema gjson.Result) string {
	values := append(schema.Get("enum").Array(), schema.Get("[const]").Array()...)
	switch kind := schema.Get("type"); {
	case kind.Exists():
		return kind.Raw
	case schema.Get("properties").Exists():
		return `"object"`
	case schema.Get("items").Exists():
		return `"array"`
	case len(values) > 0 && !slices.ContainsFunc(values, func(value gjson.Result) bool { return value.Type != gjson.String }):
		return `"string"`
	}
	return ""
}

// strictSchema writes the strict form of a schema, or reports that each strict form would forbid a valid answer's content.
func (b *Body) strictSchema(schema gjson.Result) bool {
	if ref := schema.Get("$ref"); ref.Exists() { // it may have no neighbours
		b.Raw(`{"$ref":`).Str(strings.Replace(ref.Str, "#/definitions/", "#/$defs/", 1)).Raw("}")
		return ref.Str == "#" || toDefinition(ref.Str)
	}
	b.Raw("{")
	kind := typeOf(schema)
	if kind != "" {
		b.Raw(`"type":`).Raw(kind)
	}
	choice := schema.Get("anyOf").Exists() != schema.Get("oneOf").Exists()
	ok := schema.IsObject() && (kind != "") != choice &&
		(!strings.Contains(kind, "array") || schema.Get("items").IsObject()) &&
		(!strings.Contains(kind, "object") || len(schema.Get("properties").Map()) > 0)
	for key, value := range schema.ForEach {
		switch key.Str {
		case "description", "enum", "const", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minItems", "maxItems":
			b.Next(key.Raw).Raw(":").Raw(value.Raw)
		case "items":
			ok = ok && b.Next(`"items":`).strictSchema(value)
		case "anyOf", "oneOf":
			b.Next(`"anyOf":[`)
			for _, option := range value.ForEach {
				ok = ok && b.Next("").strictSchema(option)
			}
			b.Raw("]")
		case "$defs", "definitions":
			b.Next(`"$defs":{`)
			for name, definition := range value.ForEach {
				ok = ok && b.Next(name.Raw).Raw(":").strictSchema(definition)
			}
			b.Raw("}")
		case "properties":
			ok = ok && b.strictProperties(schema)
		case "additionalProperties":
			ok = ok && value.Type == gjson.False
		case "allOf", "patternProperties", "prefixItems", "if", "dependentSchemas", "dependentRequired", "minProperties":
			ok = false
		}
	}
	b.Raw("}")
	return ok
}

func (b *Body) strictProperties(schema gjson.Result) bool {
	var names []string
	required := requiredBy(schema)
	b.Next(`"properties":{`)
	for name, property := range schema.Get("properties").ForEach {
		names = append(names, name.Raw)
		b.Next(name.Raw).Raw(":")
		optional := !required[name.Str]
		delete(required, name.Str)
		if optional {
			b.Raw(`{"anyOf":[`)
		}
		if !b.strictSchema(property) {
			return false
		}
		if optional {
			b.Raw(`,{"type":"null"}]}`)
		}
	}
	b.Raw(`},"required":[`).Raw(strings.Join(names, ",")).Raw(`],"additionalProperties":false`)
	return len(required) == 0
}

func requiredBy(schema gjson.Result) map[string]bool {
	required := map[string]bool{}
	for _, name := range schema.Get("required").Array() {
		required[name.Str] = true
	}
	return required
}

// Undo turns an answer to this form into one to the original schema. Any other text stays as it is.
func (o *Output) Undo(text string) string {
	if o == nil || !o.Strict && !o.Wrapped || !gjson.Valid(text) {
		return text
	}
	answer := gjson.Parse(text)
	if o.Wrapped && answer.IsObject() && len(answer.Map()) == 1 && answer.Get(wrapper).Exists() {
		answer = answer.Get(wrapper)
	}
	if !o.Strict {
		return answer.Raw
	}
	b := new(Body)
	o.withoutNulls(b, answer, o.options(nil, o.original))
	return string(b.Bytes)
}

// options adds the schemas that a value may follow, behind any references and choices.
func (o *Output) options(found []gjson.Result, schema gjson.Result) []gjson.Result {
	if !schema.IsObject() || slices.ContainsFunc(found, func(seen gjson.Result) bool { return seen.Raw == schema.Raw }) {
		return found
	}
	found = append(found, schema)
	if ref := schema.Get("$ref").Str; ref != "" {
		found = o.options(found, resolve(o.original, ref))
	}
	for _, option := range append(schema.Get("anyOf").Array(), schema.Get("oneOf").Array()...) {
		found = o.options(found, option)
	}
	return found
}

// withoutNulls writes a value without the nulls that stand for properties left out.
func (o *Output) withoutNulls(b *Body, value gjson.Result, schemas []gjson.Result) {
	within := func(path string) (inner []gjson.Result) {
		for _, schema := range schemas {
			inner = o.options(inner, schema.Get(path))
		}
		return inner
	}
	switch {
	case len(schemas) == 0 || value.Type != gjson.JSON || !strings.Contains(value.Raw, "null"):
		b.Raw(value.Raw)
	case value.IsArray():
		items := within("items")
		b.Raw("[")
		for _, item := range value.ForEach {
			o.withoutNulls(b.Next(""), item, items)
		}
		b.Raw("]")
	default:
		b.Raw("{")
		for key, member := range value.ForEach {
			inner := within("properties." + gjson.Escape(key.Str))
			nullable := slices.ContainsFunc(inner, func(schema gjson.Result) bool { return strings.Contains(schema.Get("type").Raw, "null") })
			if member.Type != gjson.Null || nullable || len(inner) == 0 {
				o.withoutNulls(b.Next(key.Raw).Raw(":"), member, inner)
			}
		}
		b.Raw("}")
	}
}
