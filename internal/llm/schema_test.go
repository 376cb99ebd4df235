package llm

import (
	"encoding/json"
	"testing"

	"praison/internal/llm/llmtest"
	"praison/internal/llm/wire"
)

func TestSchemasAreAdaptedAndAnswersRestored(t *testing.T) {
	for name, test := range map[string]struct{ schema, strict, answer, want string }{
		"optional properties": {
			`{"properties":{"z":{"type":"string","minLength":1},"a.b":{"enum":["x"]},"n":{"type":["integer","null"]}},"required":["z"]}`,
			"true", `{"z":"null","a.b":null,"n":null}`, `{"z":"null","n":null}`},
		"an array with references": {
			`{"type":"array","items":{"$ref":"#/definitions/T"},"definitions":{"T":{"type":"object","properties":{"n":{"type":"number"},"next":{"$ref":"#/definitions/T"}}}}}`,
			"true", `{"result":[{"n":12345678901234567890,"next":{"n":null,"next":null}}]}`, `[{"n":12345678901234567890,"next":{}}]`},
		"Pydantic's Optional": {
			`{"title":"T","type":"object","properties":{"a":{"anyOf":[{"type":"string"},{"type":"null"}],"default":null}}}`, "true", `{"a":null}`, `{"a":null}`},
		"a choice":                 {`{"oneOf":[{"type":"string"},{"type":"integer"}]}`, "true", `{"result":"a"}`, `"a"`},
		"a constant":               {`{"const":"a"}`, "true", `{"result":"a"}`, `"a"`},
		"a tree":                   {`{"type":"object","properties":{"up":{"$ref":"#"}}}`, "true", `{"up":{"up":null}}`, `{"up":{}}`},
		"a free object":            {`{"type":"object"}`, "false", `{"a":null}`, `{"a":null}`},
		"a map":                    {`{"properties":{"a":{"type":"string"}},"additionalProperties":{"type":"string"}}`, "false", `{"b":"c"}`, `{"b":"c"}`},
		"required, not described":  {`{"properties":{"a":{"type":"string"}},"required":["b"]}`, "false", `{"b":1}`, `{"b":1}`},
		"an array of anything":     {`{"type":"array"}`, "false", `{"result":[1]}`, `[1]`},
		"a format that is ignored": {`{"type":"array","items":{"type":"integer"}}`, "true", "```\n[1]\n```", "```\n[1]\n```"},
		"an array of itself":       {`{"type":"array","items":{"$ref":"#"}}`, "", `[[]]`, `[[]]`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, llmtest.Always(llmtest.Reply{Text: test.answer}), Limits{}, nil) // it refuses a strict schema that is not
			request := r.request()
			request.Schema = json.RawMessage(test.schema)
			for model, path := range (vars{"m": "response_format.json_schema.strict", "resp/m": "text.format.strict"}) {
				if got := r.complete(r.open(Spec{Model: model}), request).Message.Text; got != test.want {
					t.Errorf("got %s, want %s", got, test.want)
				}
				r.sent(path, test.strict)
			}
		})
	}
}

func TestEachProviderGetsTheFormatThatItHas(t *testing.T) {
	r := agreeable(t)
	request := r.request()
	request.Schema = json.RawMessage(`{"properties":{"why":{"type":"string"},"answer":{"type":"string"}}}`)
	for model, want := range (vars{"ollama/m": `"json_schema"`, "deepseek/m": `"json_object"`, "anthropic/m": ""}) {
		r.complete(r.open(Spec{Model: model}), request)
		r.sent("response_format.type", want)
	}
	request.Tools = []ToolSpec{{Name: "f"}}
	for model, want := range (vars{"llamacpp/m": "", "azure/m": `["why","answer"]`}) {
		r.complete(r.open(Spec{Model: model}), request)
		r.sent("response_format.json_schema.schema.properties.@keys", want)
	}
}

func TestAFormatThatIsRefusedIsLeftToThePrompt(t *testing.T) {
	r := replying(t, llmtest.Reply{Status: 400, Text: "This model does not support response format `json_schema`"}, llmtest.Reply{Text: "[1]"})
	request := r.request()
	request.Schema = json.RawMessage(`{"type":"array"}`)
	if got := r.complete(r.open(Spec{Model: "groq/m"}), request).Message.Text; got != "[1]" || len(r.notices) != 1 {
		t.Errorf("got %s after %q", got, r.notices)
	}
	r.sent("response_format", "")
}

func FuzzSchema(f *testing.F) {
	f.Add(`{"type":"array","items":{"$ref":"#/$defs/a"},"$defs":{"a":{"anyOf":[{"$ref":"#/$defs/a"},{"properties":{"b":{"const":"c"}}}]}}}`, `{"result":[{"b":null}]}`)
	f.Fuzz(func(t *testing.T, schema, answer string) {
		if !json.Valid([]byte(schema)) || !json.Valid([]byte(answer)) {
			return
		}
		if b := new(wire.Body).Parameters(ToolSpec{Schema: []byte(schema)}); !json.Valid(b.Bytes) {
			t.Fatalf("as a tool's it is %s", b.Bytes)
		}
		if f := wire.NewOutput([]byte(schema)); f != nil && (!json.Valid([]byte(f.Schema)) || !json.Valid([]byte(f.Undo(answer)))) {
			t.Fatalf("got %s and %s", f.Schema, f.Undo(answer))
		}
	})
}
