package llm

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const thoughtEnd = "</think>"

// afterThought returns what follows a thought whose opening tag was in the chat template, and so never came.
// A tag that the answer only speaks of stays: one in code or within a sentence, and any that the conversation has too.
func afterThought(text string, messages []Message) string {
	thought, answer, found := strings.Cut(text, thoughtEnd)
	if !found || strings.Contains(thought, "<think>") || inCode(thought) || strings.TrimRight(thought, " \"'") != thought && !strings.HasPrefix(answer, "\n") ||
		slices.ContainsFunc(messages, func(m Message) bool { return strings.Contains(m.Text, thoughtEnd) }) {
		return text
	}
	return strings.TrimSpace(answer)
}

// inCode reports whether what follows a text is inside a Markdown code block or span.
func inCode(before string) bool {
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return strings.Count(before, "```")%2 == 1 || strings.Count(line, "`")%2 == 1
}

// unfenced returns the content of a text that is one code block, and any other text as it is.
func unfenced(text string) string {
	text = strings.TrimSpace(text)
	if _, content, _ := strings.Cut(text, "\n"); strings.HasPrefix(text, "```") && strings.HasSuffix(content, "```") && strings.Count(text, "```") == 2 {
		return strings.TrimSpace(strings.TrimSuffix(content, "```"))
	}
	return text
}

// writesCall reports whether an answer is a call of a tool in some model's own markup, which its server failed to read.
// Such a call is never run, because it cannot be told from one that the model quotes from a page.
func writesCall(text string, request *Request) bool {
	if len(request.Tools) == 0 {
		return false
	}
	text = unfenced(text)
	for _, marker := range []string{"<tool_call>", "<tool_calls>", "<function=", "<function_call", "<invoke name=", "[TOOL_CALLS]", "[TOOL_REQUEST]",
		"<|python_tag|>", "<|tool_call", "<｜tool▁call", "<｜DSML｜", "<|channel|>", "<start_function_call>"} {
		before, after, found := strings.Cut(text, marker)
		namesTool := found && slices.ContainsFunc(request.Tools, func(tool ToolSpec) bool { return strings.Contains(after[:min(len(after), 200)], tool.Name) })
		if found && !inCode(before) && (before == "" || strings.HasSuffix(before, "\n") || namesTool) {
			return true
		}
	}
	if len(request.Schema) > 0 {
		return false
	}
	if before, _, found := strings.Cut(text, "\nAction Input:"); found && !inCode(before) {
		name, isAction := strings.CutPrefix(lastPart(strings.TrimSpace(before)), "Action:")
		return isAction && request.offers(strings.TrimSpace(name))
	}
	return isPythonCall(text, request) || isJSONCall(text, request) || isJSONCall(lastPart(text), request)
}

// lastPart returns the content of the code block that ends a text, or else its last line.
func lastPart(text string) string {
	if rest, fenced := strings.CutSuffix(text, "```"); fenced {
		return unfenced(text[max(0, strings.LastIndex(rest, "```")):])
	}
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// isPythonCall reports whether a text is nothing but a call as Llama, Gemma and Gemini write one: [name(key=value)].
func isPythonCall(text string, request *Request) bool {
	for _, wrapper := range []string{"[", "print(", "default_api."} {
		text = strings.TrimPrefix(text, wrapper)
	}
	name, rest, _ := strings.Cut(text, "(")
	return request.offers(name) && strings.HasSuffix(strings.TrimSuffix(rest, "]"), ")")
}

func isJSONCall(text string, request *Request) bool {
	if !gjson.Valid(text) {
		return false
	}
	call := gjson.Parse(text)
	for _, inner := range []string{"tool_calls", "0", "function"} {
		if found := call.Get(inner); found.Type == gjson.JSON {
			call = found
		}
	}
	arguments := call.Get("arguments").Exists() || call.Get("parameters").IsObject() && !call.Get("description").Exists() // with one, it describes the tool
	return arguments && request.offers(call.Get("name").Str)
}

func (r *Request) offers(name string) bool {
	return slices.ContainsFunc(r.Tools, func(tool ToolSpec) bool { return tool.Name == name })
}

// toolName returns the offered tool that a name means, without what gpt-oss leaves around it.
func toolName(name string, request *Request) string {
	bare, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(name), "functions."), "<|")
	if request.offers(bare) {
		return bare
	}
	return name
}

// arguments returns a call's arguments, taken out of a code block or a JSON string that holds one object.
func arguments(args string) string {
	args = strings.TrimSpace(args)
	if args == "" || args == "null" {
		return "{}"
	}
	inner := unfenced(args)
	if strings.HasPrefix(args, `"`) && gjson.Valid(args) {
		inner = gjson.Parse(args).Str
	}
	if inner != args && strings.HasPrefix(inner, "{") && gjson.Valid(inner) {
		return inner
	}
	return args
}
