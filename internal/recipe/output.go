package recipe

import (
	"encoding/json"
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/template"
	"praison/internal/tools"
	"praison/internal/yamldoc"
)

// outputFormat reads output_json, which is a schema or a class's name, and output_pydantic.
func (d *decoder) outputFormat(task *Task, schema, class yamldoc.Node) {
	task.Pydantic = d.name(class)
	if schema.IsScalar() && schema.IsOff() || !schema.Exists() {
		return
	}
	if task.Pydantic.Name != "" {
		_ = schema.Errorf("a step takes output_json or output_pydantic, not both")
		return
	}
	if schema.IsScalar() {
		text := strings.TrimSpace(schema.Text())
		if on, _ := yamldoc.ParseBool(text); on {
			task.Schema = json.RawMessage(`{"type":"object"}`)
			return
		}
		if template.IsName(text) {
			task.Pydantic = d.name(schema)
			return
		}
		// A schema in a string is read as a file of its own, and its mistakes are placed at the string.
		doc, err := yamldoc.Parse(schema.Key(), []byte(text))
		if err == nil {
			task.Schema = outputSchema(doc.Root())
			err = doc.Err()
		}
		if err != nil {
			_ = schema.Errorf("output_json is not a valid JSON Schema: %w", fault.Split(err)[0])
		}
		return
	}
	task.Schema = outputSchema(schema)
}

// outputSchema reads a JSON Schema, or the short form {title: string, words: int}.
func outputSchema(n yamldoc.Node) json.RawMessage {
	if !n.IsMap() {
		_ = n.Want("a JSON Schema, such as {type: object, properties: {title: {type: string}}}")
		return nil
	}
	entries := n.Entries()
	isShort := !slices.ContainsFunc(entries, func(e yamldoc.Node) bool { return !e.IsScalar() || typeNamed(e.Text()) == "" })
	if isShort && len(entries) > 0 && (len(entries) > 1 || entries[0].Key() != "type") {
		var properties, required []string
		for _, entry := range entries {
			key := template.Value{Text: entry.Key()}.Raw()
			properties = append(properties, key+`:{"type":"`+typeNamed(entry.Text())+`"}`)
			required = append(required, key)
		}
		return json.RawMessage(`{"type":"object","properties":{` + strings.Join(properties, ",") + `},"required":[` + strings.Join(required, ",") + `]}`)
	}
	if !checkSchema(n) {
		return nil
	}
	raw := n.JSON()
	if _, err := tools.NewChecker(raw); err != nil {
		_ = n.Errorf("output_json is not a valid JSON Schema: %w", err)
		return nil
	}
	return raw
}

func schemaKeywords() []string {
	return strings.Fields(`type properties required items description title enum const default examples format pattern
		additionalProperties minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength
		minItems maxItems uniqueItems prefixItems additionalItems contains minContains maxContains unevaluatedItems
		minProperties maxProperties patternProperties propertyNames dependentRequired dependentSchemas dependencies
		unevaluatedProperties anyOf oneOf allOf not if then else $ref $defs definitions $schema $id $anchor $comment
		$dynamicRef $dynamicAnchor deprecated readOnly writeOnly contentEncoding contentMediaType contentSchema example`)
}

// checkSchema reports what a validator would pass over in silence, such as a misspelt keyword.
func checkSchema(n yamldoc.Node) bool {
	if !n.IsMap() {
		if raw := string(n.JSON()); raw == "true" || raw == "false" {
			return true
		}
		_ = n.Want("a schema, such as {type: string}")
		return false
	}
	ok := true
	for _, entry := range n.Entries() {
		var nested []yamldoc.Node
		switch key := entry.Key(); key {
		case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
			nested = entry.Entries()
		case "items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not", "if", "then", "else", "contains":
			nested = entry.List()
		case "type":
			for _, kind := range entry.List() {
				if types := append(variableTypes(), "null"); !slices.Contains(types, kind.Text()) {
					_ = kind.Want("one of "+strings.Join(types, ", ")).Suggest(typeNamed(kind.Text()), types).Suggest(kind.Text(), types)
					ok = false
				}
			}
		case "required":
			ok = checkRequired(entry, n.Fields().Peek("properties")) && ok
		case "$schema":
			if version := entry.Text(); !strings.Contains(version, "draft-07") && !strings.Contains(version, "2020-12") {
				_ = entry.Errorf("only drafts 7 and 2020-12 of JSON Schema are supported").WithHint("remove $schema")
			}
		default:
			if !slices.Contains(schemaKeywords(), key) && !strings.HasPrefix(key, "x-") {
				_ = entry.Errorf("JSON Schema has no keyword %q", key).At(entry.KeyPos()).
					WithHint("the fields of an object go under properties").Suggest(key, schemaKeywords())
				ok = false
			}
		}
		for _, schema := range nested {
			ok = checkSchema(schema) && ok
		}
	}
	return ok
}

func checkRequired(required, properties yamldoc.Node) bool {
	if !required.IsList() {
		_ = required.Want("a list of field names, beside properties")
		return false
	}
	var fields []string
	for _, entry := range properties.Entries() {
		fields = append(fields, entry.Key())
	}
	for _, item := range required.List() {
		if name := item.Text(); fields != nil && !slices.Contains(fields, name) {
			_ = item.Errorf("%q is required, but is not among the properties", name).Suggest(name, fields)
		}
	}
	return true
}
