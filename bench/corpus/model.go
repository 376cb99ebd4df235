package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"praison/internal/llm/llmtest"
	"praison/internal/recipe"
)

const sampleFile, sampleImage = "sample.csv", "sample.png"

// model calls a tool only when tool_choice demands it, fills in any schema, and otherwise gives one answer.
type model struct {
	answer, page string
	placeholder  *regexp.Regexp
	unfilled     atomic.Pointer[string]
}

func (m *model) reply(request *llmtest.Request) llmtest.Reply {
	var schema gjson.Result
	for _, message := range request.Messages {
		if message.Role != "system" && message.Role != "user" {
			continue
		}
		words, demanded, ok := strings.Cut(message.Text, "Answer with only JSON that fits this schema: ")
		if ok {
			schema = gjson.Parse(demanded)
		}
		if match := m.placeholder.FindStringSubmatch(words); match != nil {
			m.unfilled.Store(&match[1])
		}
	}
	if request.Forced != "" {
		return llmtest.Reply{Calls: []llmtest.Call{m.call(request, request.Forced)}}
	}
	// The format that was sent may wrap the prompt's schema, to meet the provider's rules.
	asked := schema
	if sent := request.Get("response_format.json_schema.schema"); sent.Exists() {
		schema = sent
	}
	if schema.Exists() {
		return llmtest.Reply{Text: encode(filler{schema, asked, m.page}.instance("", schema, 0))}
	}
	return llmtest.Reply{Text: m.answer}
}

// call makes up a call of one of the tools that a request offers.
func (m *model) call(request *llmtest.Request, tool string) llmtest.Call {
	parameters := request.Get(fmt.Sprintf("tools.#(function.name==%q).function.parameters", tool))
	return llmtest.Call{Name: tool, Args: encode(filler{parameters, parameters, m.page}.instance("", parameters, 0))}
}

// filler makes values for a root schema. The one that the prompt asked for has the formats, which a strict one lacks.
type filler struct {
	root, asked gjson.Result
	page        string
}

// instance makes a small value that fits a schema.
func (f filler) instance(name string, schema gjson.Result, depth int) any {
	if ref := schema.Get(`$ref`); ref.Exists() && depth < 20 {
		return f.instance(name, f.root.Get(strings.ReplaceAll(strings.TrimPrefix(ref.Str, "#/"), "/", ".")), depth+1)
	}
	if fixed := schema.Get("[const,enum.0].0"); fixed.Exists() {
		return fixed.Value()
	}
	if choice := schema.Get("[anyOf.0,oneOf.0,allOf.0].0"); choice.Exists() {
		return f.instance(name, choice, depth+1)
	}
	format := cmp.Or(schema.Get("format").Str, f.asked.Get("@dig:"+gjson.Escape(name)+"|@dig:format|0").Str)
	switch kind := schema.Get("[type.0,type].0").Str; {
	case kind == "object" || schema.Get("properties").Exists():
		object := map[string]any{}
		for _, key := range schema.Get("required").Array() {
			object[key.Str] = f.instance(key.Str, schema.Get("properties."+gjson.Escape(key.Str)), depth+1)
		}
		return object
	case kind == "array":
		items := []any{}
		for int64(len(items)) < schema.Get("minItems").Int() || len(items) == 0 && depth < 8 {
			items = append(items, f.instance(name, schema.Get("items"), depth+1))
		}
		return items
	case schema.Get("minimum").Exists():
		return schema.Get("minimum").Value()
	case format == "date-time":
		return "2030-01-02T03:04:05Z"
	case format == "date":
		return "2030-01-02"
	default:
		return sample(name, kind, f.page)
	}
}

// sample returns a harmless value for a variable or a parameter.
func sample(name, kind, page string) any {
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(name), word) })
	}
	switch {
	case kind == "number" || kind == "integer":
		return 1
	case kind == "boolean":
		return true
	case kind == "array":
		return []string{"first", "second"}
	case kind == "object":
		return map[string]any{}
	case has("url"):
		return page
	case has("command"):
		return "true"
	case has("image"):
		return sampleImage
	case has("path", "file"):
		return sampleFile
	}
	return "sample"
}

// answers lists the texts that a recipe may need from a model to finish, the plainest first.
func answers(r *recipe.Recipe) []string {
	all := []string{"A short answer."}
	words := regexp.MustCompile(`[^\s"'{}=<>()]+`)
	var expected []string
	for _, each := range r.WithIncluded() {
		for step := range each.Walk {
			if step.Route != nil {
				expected = append(expected, step.Route.Branches[0].Key)
			} else if step.Repeat != nil && step.Repeat.Until != nil {
				expected = append(expected, words.FindAllString(step.Repeat.Until.Source, -1)...)
			}
		}
	}
	return slices.Concat(all, expected, []string{strings.Join(expected, " ") + ".", `["first", "second"]`})
}

// newWeb starts a search provider whose one result is its own page.
func newWeb() *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/page" {
			fmt.Fprint(w, "A sample page.")
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, encode(map[string]any{"results": []map[string]string{{"title": "Sample", "url": "http://" + r.Host + "/page", "content": "A sample."}}}))
	}))
}

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err) // the values are made here
	}
	return string(text)
}
