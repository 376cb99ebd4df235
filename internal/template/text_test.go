package template

import (
	"fmt"
	"strings"
	"testing"
)

func sample(name string) (Value, bool, error) {
	value, ok := map[string]Value{
		"x": {Text: "X"}, "名前": {Text: "N"}, "my-agent_output": {Text: "O"}, "sly": {Text: "{{x}} <<x>> {x}"},
		"row":    {Text: `{"title": "T", "n": 1.50, "tags": ["a", {"b": null}]}`, JSON: true},
		"fenced": {Text: "Sure.\n```json\n{\"a\": 1}\n```"},
	}[name]
	return value, ok, nil
}

func TestRender(t *testing.T) {
	for source, want := range map[string]string{
		"{{x}} {{ x }} <<x>> << x >> {x}":                     "X X X X X",
		"{{名前}} {{my-agent_output}}":                          "N O",
		"{{row.title}} {{row.n}} {{row.tags.0}} <<fenced.a>>": "T 1.50 a 1",
		"{{ x | lower }} {{row.title|lower|trim | upper}}":    "x T",
		"{{row.tags[1].b}}":                                   "null",
		"{{sly}}":                                             "{{x}} <<x>> {x}",
		`{"a":{{x}}} {{{x}}} <<<x>>> costs ${{x}}`:            `{"a":X} {X} <X> costs $X`,
		`{{"{{x}}"}} {{ '<<' }}x>> {{"{"}}x}`:                 "{{x}} <<x>> {x}",
	} {
		if got, err := (Text{Source: source}).Render(sample); got != want || err != nil {
			t.Errorf("%s: got %q, %v", source, got, err)
		}
	}
}

func TestPlainText(t *testing.T) {
	for _, source := range []string{
		"cat <<EOF\nx\nEOF", "cat <<EOF >> log", "a << 2", "a << 2 >> 1", "${{ secrets.X }}", "${{secrets.X}}", "${{ x }}",
		`{"a": {"b": 1}}`, `{{"a": 1}}`, "{unknown} { x } {} {1} ${HOME}", "{{", "{{x", "{{x.}}", "{{x y}}", "{{ x || y }}", "${{ x | lower }}", `{{"`, "<<",
	} {
		if got, err := (Text{Source: source}).Render(sample); got != source || err != nil {
			t.Errorf("%s: got %q, %v", source, got, err)
		}
	}
}

func TestWhatIsMissingIsAnErrorAndStaysInAPreview(t *testing.T) {
	for text, want := range map[Text]string{
		{Source: "{{ y }}"}:             "{{ y }} has no value; pass --var y=VALUE",
		{Source: "{y}", Syntax: Strict}: "{y} has no value",
		{Source: "{{row.titel}}"}:       `row has no field "titel", only ["title" "n" "tags"]`,
		{Source: "{{row.tags.2}}"}:      `row.tags has no item "2": it is a list of 2`,
		{Source: "{{x.a}}"}:             `it is not a JSON object but "X"`,
	} {
		if _, err := text.Render(sample); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text.Source, err)
		}
		source := text.Source
		if text.Source += " {{x}}"; text.Preview(sample) != source+" X" {
			t.Errorf("%s: preview is %s", source, text.Preview(sample))
		}
	}
}

func TestValue(t *testing.T) {
	for text, want := range map[Text]Value{
		{Source: "{{row.n}}"}:            {Text: "1.50", JSON: true},
		{Source: "{{row.n}} "}:           {Text: "1.50 "},
		{Source: "{{y}}", Else: "other"}: {Text: "other"},
		Literal("{{x}}"):                 {Text: "{{x}}"},
		{}:                               {},
	} {
		if got, err := text.Value(sample); got.Text != want.Text || got.JSON != want.JSON || err != nil {
			t.Errorf("%s: got %v, %v", text.Source, got, err)
		}
	}
}

func TestBare(t *testing.T) {
	for text, want := range map[string]string{
		" 1.50\n": "1.50 true",
		"Sure.\n```JSON\n[1]\n```\nAnything else?": "[1] true",
		"```\n\"yes\"\n```":                        `"yes" true`,
		"````json\n{\"a\": \"```go```\"}\n````":    "{\"a\": \"```go```\"} true",
		"Here: {\"a\": \"```[1]```\"}":             "{\"a\": \"```[1]```\"} true",
		"```json\n{\"a\": }\n```":                  `{"a": } false`,
		"```\n[1]\n``` or ```\n[2]\n```":           "[1]\n``` or ```\n[2] false",
		"see [1]":                                  "see [1] false",
	} {
		if got, valid := (Value{Text: text}).Bare(); fmt.Sprint(got, " ", valid) != want {
			t.Errorf("%q: got %q, %v", text, got, valid)
		}
	}
}

func TestItems(t *testing.T) {
	for text, want := range map[string]string{
		`["a", 1.0, {"b": 2}]`:                 `["a",1.0,{"b": 2}]`,
		"```json\n[\"a\"]\n```":                `["a"]`,
		`Topics: ["a"]`:                        `["a"]`,
		`{"n": 1, "topics": ["a"]}`:            `["a"]`,
		"a, b\r\n\r\n c \n":                    `["a, b","c"]`,
		"[x] done\nsee [1]":                    `["[x] done","see [1]"]`,
		" ":                                    `[]`,
		"Two:\n\n1. a\n2. b\n   - c\n\nEnjoy!": `["a","b\n   - c"]`,
		"- a\r\n\r\n- b":                       `["a","b"]`,
		"- a\nb\n- c":                          `["- a","b","- c"]`,
		"a\n- b":                               `["a","- b"]`,
		`["a", "b`:                             "not valid JSON",
		`{"a": [], "b": []}`:                   "2 lists",
	} {
		items, err := Value{Text: text}.Items()
		if got := fmt.Sprint(List(items).Text, err); err == nil && List(items).Text != want || !strings.Contains(got, want) {
			t.Errorf("%q: got %s", text, got)
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add(`a {{x}} <<row.tags[0] >> {y} ${{ z }} {{'{{'}}`, "{{x}}")
	f.Fuzz(func(t *testing.T, source, value string) {
		text := Text{Source: source}
		for _, ref := range text.Refs() {
			if !strings.HasPrefix(source[ref.Offset:], ref.Raw) || !IsName(ref.Name) {
				t.Fatalf("%+v is not in the source", ref)
			}
		}
		if got := text.Preview(None); !strings.ContainsAny(source, `"'`) && got != source {
			t.Fatalf("with no variables and no escapes, got %q", got)
		}
		got, _ := Text{Source: "[{{v}}]"}.Render(func(string) (Value, bool, error) { return Value{Text: value}, true, nil })
		if got != "["+value+"]" {
			t.Fatalf("the value became %q", got)
		}
		_, _ = Value{Text: value}.Items()
		_, _ = Value{Text: value}.Field(source)
	})
}
