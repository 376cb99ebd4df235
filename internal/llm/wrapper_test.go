package llm

import (
	"strings"
	"testing"

	"praison/internal/llm/llmtest"
)

func TestACallWrittenAsTextIsNoAnswer(t *testing.T) {
	for text, call := range map[string]bool{
		`<tool_call>{"name": "write_file", "arguments": {}}</tool_call>`:                 true,
		"I will write it. <function=write_file>\n<parameter=path>a":                      true,
		"Let me see.\n<tool_call>{\"name\": \"made_up\"}":                                true,
		`[TOOL_CALLS]write_file[ARGS]{}`:                                                 true,
		"```json\n{\"name\": \"write_file\", \"arguments\": {\"a\": 1}}\n```":            true,
		`[{"type":"function","function":{"name":"write_file","arguments":"{}"}}]`:        true,
		`{"name": "write_file", "parameters": {"path": "a"}}`:                            true,
		"Sure!\n```json\n{\"name\": \"write_file\", \"arguments\": {}}\n```":             true,
		"I will call it:\n{\"name\": \"write_file\", \"parameters\": {}}":                true,
		`[write_file(path="a", content="b")]`:                                            true,
		"```tool_code\nprint(default_api.write_file(path='a'))\n```":                     true,
		"Thought: save it\nAction: write_file\nAction Input: {}":                         true,
		"Action: call Ann\nAction Input: her number":                                     false,
		"write_file(path) needs a path.":                                                 false,
		"It takes\n```\n{\"name\": \"write_file\", \"arguments\": {}}\n```\nand writes.": false,
		"Qwen writes `<tool_call>` before a call of write_file.":                         false,
		"An example:\n```\n<tool_call>{\"name\": \"write_file\"}\n```":                   false,
		"The parser looks for <tool_call> tags.":                                         false,
		`{"name": "Ann", "arguments": ["for", "against"]}`:                               false,
	} {
		r := replying(t, llmtest.Reply{Text: text}, llmtest.Reply{Calls: []llmtest.Call{{}}})
		request := r.request()
		request.Tools = []ToolSpec{{Name: "write_file"}}
		got := r.complete(r.open(Spec{Model: "m"}), request).Message
		if last := r.requests[len(r.requests)-1].Last(); (got.Text != text) != call || strings.Contains(last, "make a real tool call") != call {
			t.Errorf("%q gives %+v, after the prompt %q", text, got, last)
		}
	}
}

func TestAThoughtWithOnlyItsClosingTag(t *testing.T) {
	for text, want := range (vars{
		"thinking…\n</think>\n\nbilling":     "billing",
		"It is about money.</think>billing":  "billing",
		"</think>billing":                    "billing",
		"Cut the text at </think> and trim.": "",
		"Cut the text at `</think>`.":        "",
		"```\n</think>\n```":                 "",
		"Use <think>a\n</think>\n":           "",
	}) {
		if got := replying(t, llmtest.Reply{Text: text}).answer("m").Message.Text; want != "" && got != want || want == "" && got != text {
			t.Errorf("%q gives %q", text, got)
		}
	}
	const log = "a\n</think>\nb"
	if got := replying(t, llmtest.Reply{Text: log}).answer("m", Message{Role: User, Text: "Repeat: " + log}).Message.Text; got != log {
		t.Errorf("a quoted tag gives %q", got)
	}
}

func TestACallInAnImperfectWrapper(t *testing.T) {
	for _, call := range []llmtest.Call{
		{Name: "functions.f", Args: `"{\"a\":1}"`},
		{Name: "f<|channel|>commentary", Args: "```json\n{\"a\":1}\n```"},
	} {
		r := replying(t, llmtest.Reply{Calls: []llmtest.Call{call}})
		request := r.request()
		request.Tools = []ToolSpec{{Name: "f"}}
		if got := r.complete(r.open(Spec{Model: "m"}), request).Message.Calls[0]; got.Name+got.Args != `f{"a":1}` {
			t.Errorf("%+v gives %+v", call, got)
		}
	}
}
