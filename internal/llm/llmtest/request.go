package llmtest

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// maxTools is the most tools that OpenAI accepts in one request.
const maxTools = 128

// Request is a request to any of the APIs, in one shape.
type Request struct {
	Path      string
	Header    http.Header
	Body      []byte
	Responses bool // it came to the Responses API
	Claude    bool // it came to Anthropic's Messages API

	Model    string
	Stream   bool
	Messages []Message
	Tools    []string // the names of those offered
	Forced   string   // a tool that tool_choice demands a call of: the one named, or else the first

	usage     bool   // a stream should end with usage
	signed    string // what Claude's thinking in the reply is bound to
	openEnded bool   // the body ends with its list of messages
}

// Message is one turn of a request.
type Message struct {
	Role   string // system, user, assistant or tool
	Text   string
	Images int
	Calls  []Call
	CallID string
}

// Get returns a field of the body, by a gjson path.
func (r *Request) Get(path string) gjson.Result { return gjson.GetBytes(r.Body, path) }

// Prompt is the text of the whole conversation, one message after another.
func (r *Request) Prompt() string { return join(r.Messages) }

// Last is the text of the last message. After several tool calls it is all their results, one a line.
func (r *Request) Last() string {
	first := len(r.Messages) - 1
	for first > 0 && r.Messages[first].Role == "tool" && r.Messages[first-1].Role == "tool" {
		first--
	}
	return join(r.Messages[first:])
}

// Round is the number of turns so far in which the model called tools.
func (r *Request) Round() int {
	rounds := 0
	for _, message := range r.Messages {
		if len(message.Calls) > 0 {
			rounds++
		}
	}
	return rounds
}

func join(messages []Message) string {
	texts := make([]string, len(messages))
	for i, message := range messages {
		texts[i] = message.Text
	}
	return strings.Join(texts, "\n")
}

// fields splits a JSON object in one pass, and refuses a key that the API does not know or that comes twice.
func fields(object gjson.Result, known []string, each func(key string, value gjson.Result)) (err error) {
	if !object.IsObject() {
		return fmt.Errorf("expected an object, but got %.40s", object.Raw)
	}
	var seen uint64
	object.ForEach(func(key, value gjson.Result) bool {
		i := slices.Index(known, key.Str)
		if i < 0 || seen&(1<<i) != 0 {
			err = fmt.Errorf("unknown or repeated parameter: %q", key.Str)
			return false
		}
		seen |= 1 << i
		each(key.Str, value)
		return true
	})
	return err
}

func (r *Request) parse(earlier *Request) error {
	if r.extend(earlier) {
		return nil
	}
	if !gjson.ValidBytes(r.Body) {
		return errors.New("the body is not JSON")
	}
	parse := r.parseChat
	if r.Responses {
		parse = r.parseResponses
	} else if r.Claude {
		parse = r.parseMessages
	}
	if err := parse(gjson.ParseBytes(r.Body)); err != nil {
		return err
	}
	switch {
	case r.Model == "":
		return errors.New("the model is missing")
	case len(r.Messages) == 0:
		return errors.New("there are no messages")
	case len(r.Tools) > maxTools && !r.Claude:
		return fmt.Errorf("there are more than %d tools", maxTools)
	}
	return errors.Join(r.checkCalls(), r.checkCache())
}

// checkCalls holds that each call is answered once, by its id, before the conversation goes on.
func (r *Request) checkCalls() error {
	var open []string
	for i, message := range r.Messages {
		if message.Role == "tool" {
			at := slices.Index(open, message.CallID)
			if at < 0 {
				return fmt.Errorf("message %d answers %q, which is no open tool call", i, message.CallID)
			}
			open = slices.Delete(open, at, at+1)
			continue
		}
		if len(open) > 0 {
			break
		}
		for _, call := range message.Calls {
			if call.ID == "" || slices.Contains(open, call.ID) {
				return fmt.Errorf("message %d has a tool call with an empty or repeated id", i)
			}
			if !validName(call.Name) {
				return fmt.Errorf("message %d calls a tool by the invalid name %q", i, call.Name)
			}
			open = append(open, call.ID)
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("these tool calls have no response message: %s", strings.Join(open, ", "))
	}
	return nil
}

func (r *Request) addTool(function gjson.Result, schemaKey string) error {
	name, schema := function.Get("name").Str, function.Get(schemaKey)
	if !validName(name) || slices.Contains(r.Tools, name) {
		return fmt.Errorf("the tool name %q is repeated, or does not match ^[a-zA-Z0-9_-]{1,64}$", name)
	}
	if (schema.Exists() || r.Claude) && schema.Get("type").Str != "object" {
		return fmt.Errorf("the parameters of %s must be a JSON Schema of type object", name)
	}
	for _, keyword := range []string{"oneOf", "anyOf", "allOf", "enum", "not"} {
		if schema.Get(keyword).Exists() {
			return fmt.Errorf("the parameters of %s must not have %s at the top level", name, keyword)
		}
	}
	for _, property := range schema.Get("properties").ForEach {
		if property.Get("type").Str == "array" && !property.Get("items").Exists() {
			return fmt.Errorf("the parameters of %s have an array without items", name)
		}
	}
	r.Tools = append(r.Tools, name)
	return nil
}

func (r *Request) checkChoice(choice gjson.Result, namePath string) error {
	switch {
	case !choice.Exists():
	case len(r.Tools) == 0:
		return errors.New("tool_choice is only allowed when tools are specified")
	case choice.IsObject() && slices.Contains(r.Tools, choice.Get(namePath).Str):
		r.Forced = choice.Get(namePath).Str
	case choice.Str == "required":
		r.Forced = r.Tools[0]
	case choice.Str != "auto" && choice.Str != "none":
		return fmt.Errorf("invalid tool_choice: %s", choice.Raw)
	}
	return nil
}

// checkFormat holds the rules of structured output: a name, an object at the root, and more when it is strict.
func checkFormat(format gjson.Result) error {
	schema := format.Get("schema")
	if !validName(format.Get("name").Str) || schema.Get("type").Str != "object" {
		return errors.New("a response format needs a name and a schema of type object")
	}
	if format.Get("strict").Bool() {
		return checkStrict(schema)
	}
	return nil
}

func checkStrict(schema gjson.Result) error {
	for _, keyword := range []string{"allOf", "oneOf", "not", "if", "dependentRequired", "patternProperties", "uniqueItems"} {
		if schema.Get(keyword).Exists() {
			return fmt.Errorf("%s is not permitted in a strict schema", keyword)
		}
	}
	kind, properties := schema.Get("type").Raw, schema.Get("properties")
	switch {
	case kind == "" && !schema.Get("anyOf").Exists() && !schema.Get("$ref").Exists():
		return errors.New("a strict schema must have a type")
	case strings.Contains(kind, "array") && !schema.Get("items").Exists():
		return errors.New("an array in a strict schema must have items")
	case strings.Contains(kind, "object") && schema.Get("additionalProperties").Raw != "false":
		return errors.New("additionalProperties must be false in a strict schema")
	case len(properties.Map()) != len(schema.Get("required").Array()):
		return errors.New("every property of a strict schema must be required")
	}
	var errs []error
	if items := schema.Get("items"); items.Exists() {
		errs = append(errs, checkStrict(items))
	}
	for _, group := range []gjson.Result{properties, schema.Get("anyOf"), schema.Get("$defs")} {
		for _, child := range group.ForEach {
			errs = append(errs, checkStrict(child))
		}
	}
	return errors.Join(errs...)
}

// readContent reads a string, or a list of parts whose types are textType and imageType.
func (m *Message) readContent(content gjson.Result, textType, imageType, urlPath string) error {
	if !content.IsArray() {
		m.Text = content.Str
		if content.Type != gjson.String {
			return fmt.Errorf("the content of a %s message must be a string or a list of parts", m.Role)
		}
		return nil
	}
	for _, part := range content.ForEach {
		switch kind := part.Get("type").Str; {
		case kind == textType:
			m.Text += part.Get("text").Str
		case kind == "thinking" && m.Role == "assistant": // Mistral's
		case kind == imageType && strings.HasPrefix(part.Get(urlPath).Str, "data:image/"):
			m.Images++
		default:
			return fmt.Errorf("a %s message cannot have the part %.80s", m.Role, part.Raw)
		}
	}
	return nil
}

func validName(name string) bool {
	return name != "" && len(name) <= 64 && !strings.ContainsFunc(name, func(c rune) bool {
		return c != '_' && c != '-' && (c < '0' || c > '9') && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z')
	})
}
