package llm

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"praison/internal/llm/llmtest"
	"praison/internal/llm/wire"
)

func TestToolCallsAsServersSendThem(t *testing.T) {
	const both = `f{"a":1} g{"b":2}`
	for name, test := range map[string]struct {
		parts []string
		want  string
	}{
		"interleaved": {[]string{`{"index":0,"id":"x","function":{"name":"f","arguments":"{\"a\""}}`, `{"index":1,"id":"y","function":{"name":"g"}}`,
			`{"index":0,"function":{"arguments":":1}"}}`, `{"index":1,"function":{"arguments":"{\"b\":2}"}}`}, both},
		"no index": {[]string{`{"id":"x","function":{"name":"f","arguments":"{\"a\""}}`, `{"function":{"arguments":":1}"}}`,
			`{"id":"y","function":{"name":"g","arguments":"{\"b\":2}"}}`}, both},
		"interleaved by id": {[]string{`{"id":"x","function":{"name":"f"}}`, `{"id":"y","function":{"name":"g"}}`,
			`{"id":"x","function":{"arguments":"{\"a\":1}"}}`, `{"id":"y","function":{"arguments":"{\"b\":2}"}}`}, both},
		"index 0 for all": {[]string{`{"index":0,"id":"x","function":{"name":"f","arguments":"{\"a\":1}"}}`, `{"index":0,"id":"y","function":{"name":"g"}}`,
			`{"index":0,"function":{"arguments":"{\"b\":2}"}}`}, both},
		"one tool twice, with no id": {[]string{`{"index":0,"function":{"name":"f","arguments":"{\"a\":1}"}}`,
			`{"index":0,"function":{"name":"f","arguments":"{\"a\":2}"}}`}, `f{"a":1} f{"a":2}`},
		"one id for all": {[]string{`{"index":0,"id":"x","function":{"name":"f","arguments":"{\"a\":1}"}}`,
			`{"index":1,"id":"x","function":{"name":"g"}}`, `{"index":1,"id":"x","function":{"arguments":"{\"b\":2}"}}`}, both},
		"several in a chunk": {[]string{`{"function":{"name":"f"}},{"function":{"name":"f"}}`}, `f{} f{}`},
		"the name in each piece": {[]string{`{"index":0,"id":"x","function":{"name":"f","arguments":"{\"a\":"}}`, `{"index":0,"id":"x","function":{"name":"f","arguments":"{}"}}`,
			`{"index":0,"id":"x","function":{"name":"f","arguments":"}"}}`, `{"index":0,"id":"x","function":{"name":"f","arguments":""}}`}, `f{"a":{}}`},
		"a new id in each piece": {[]string{`{"index":0,"id":"x","function":{"name":"f"}}`, `{"index":0,"id":"y","function":{"arguments":"{\"a\":1}"}}`}, `f{"a":1}`},
		"empty arguments":        {[]string{`{"index":0,"id":"x","function":{"name":"f","arguments":""}}`}, `f{}`},
		"an object":              {[]string{`{"index":0,"id":"x","function":{"name":"f","arguments":{"a":1}}}`}, `f{"a":1}`},
		"broken":                 {[]string{`{"index":0,"id":"x","function":{"name":"functions.f","arguments":"{a"}}`}, `functions.f{a`},
	} {
		t.Run(name, func(t *testing.T) {
			var chunks []string
			for _, part := range test.parts {
				chunks = append(chunks, calls(part))
			}
			body := llmtest.Reply{Body: events(append(chunks, finish("stop"))...)}
			r := replying(t, body, body, llmtest.Reply{Text: "ok"})
			reply := r.answer("m")
			var got []string
			for _, call := range reply.Message.Calls {
				got = append(got, call.Name+call.Args)
			}
			if strings.Join(got, " ") != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
			if again := r.answer("m"); fmt.Sprint(again.Message) != fmt.Sprint(reply.Message) {
				t.Errorf("the ids vary: %v and %v", reply.Message, again.Message)
			}
			r.answer("m", answered(t, reply)...) // the stand-in refuses bad ids and names
		})
	}
}

func TestAnswersAsServersSendThem(t *testing.T) {
	he, llo, stop := delta(`{"content":"he"}`), delta(`{"content":"llo"}`), finish("stop")
	for name, reply := range map[string]llmtest.Reply{
		"comments":               {Body: ": ping\n\n" + events(he) + ": ping\n\nevent: ping\ndata: x\n\n" + events(llo, stop, "[DONE]")},
		"CRLF":                   {Body: strings.ReplaceAll(events(he, llo, stop, "[DONE]"), "\n", "\r\n")},
		"empty choices":          {Body: events(`{"choices":[]}`, he, `{"choices":null,"error":null}`, llo, stop, "[DONE]")},
		"no DONE":                {Body: events(he, llo, stop)},
		"no last blank line":     {Body: strings.TrimSpace(events(he, llo, stop))},
		"a reset at the end":     {Body: events(he, llo, stop), Reset: true},
		"left open after DONE":   {Body: events(he, llo, stop, "[DONE]"), Hang: true},
		"plain JSON":             {Body: `{"choices":[{"message":{"content":"hello"},"finish_reason":"stop"}]}`},
		"mislabelled JSON":       {Body: "\n\n" + `{"choices":[{"message":{"content":"hello"}}]}`},
		"parts":                  {Body: events(delta(`{"content":[{"type":"thinking","thinking":[]},{"type":"text","text":"hello"}]}`), stop)},
		"a thought":              {Body: events(delta(`{"content":"\n<th"}`), delta(`{"content":"ink>hm</thi"}`), delta(`{"content":"nk>\n\nhe"}`), llo, stop)},
		"a message beside delta": {Body: events(he, `{"choices":[{"delta":{"content":"llo"},"message":{"content":"hello"},"finish_reason":"stop"}]}`)},
	} {
		t.Run(name, func(t *testing.T) {
			r := replying(t, reply)
			got := r.answer("m")
			if got.Message.Text != "hello" || r.shown.String() != "hello" || !got.Usage.Estimated || got.Usage.Output == 0 {
				t.Errorf("got %+v, and showed %q", got, r.shown.String())
			}
		})
	}
}

func TestAModelsOwnFieldsGoBackToItAlone(t *testing.T) {
	const signature = `{"google":{"thought_signature":"sig"}}`
	r := newRig(t, llmtest.Always(llmtest.Reply{Body: events(
		delta(`{"reasoning_content":"a <","reasoning_details":[{"type":"reasoning.text","index":0,"text":"a ","signature":null}]}`),
		delta(`{"reasoning_content":" b","reasoning_details":[{"type":"reasoning.text","index":0,"text":"b"}]}`),
		delta(`{"reasoning_details":[{"type":"reasoning.text","index":0,"signature":"s"},{"type":"reasoning.encrypted","data":"d"}]}`),
		calls(`{"id":"call_long_name","function":{"name":"f"},"extra_content":`+signature+`}`), finish("tool_calls"))}), Limits{}, nil)
	history := answered(t, r.answer("m"))
	r.answer("m", history...)
	r.sent("messages.1.tool_calls.0.extra_content", signature, "messages.1.reasoning_details",
		`[{"index":0,"signature":"s","text":"a b","type":"reasoning.text"},{"data":"d","type":"reasoning.encrypted"}]`)
	if got := r.requests[1].Get("messages.1.reasoning_content").Str; got != "a < b" {
		t.Errorf("reasoning_content is %q", got)
	}

	r.answer("groq/m", history...)
	r.sent("messages.1.@keys", `["role","tool_calls"]`, "messages.1.tool_calls.0.extra_content", "")
	r.answer("gemini/m", history...)
	r.sent("messages.1.tool_calls.0.extra_content.google.thought_signature", `"skip_thought_signature_validator"`)
	r.answer("deepseek/m", history...)
	r.sent("messages.1.reasoning_content", `" "`)
	r.answer("mistral/m", history...)
	r.sent("messages.2.tool_call_id", `"`+wire.ShortID("call_long_name")+`"`, "stream_options", "")
}

func TestEncryptedReasoningGoesBackBeforeItsCall(t *testing.T) {
	r := replying(t, llmtest.Reply{Reasoning: "sealed", Calls: []llmtest.Call{{Name: "f"}, {Name: "g"}}},
		llmtest.Reply{Reasoning: "more", Text: "ok"}, llmtest.Reply{Text: "ok"}, llmtest.Reply{Text: "ok"})
	history := answered(t, r.answer("resp/m"))
	r.sent("store", "false", "include", `["reasoning.encrypted_content"]`)
	history = append(append(history, answered(t, r.answer("resp/m", history...))...), Message{Role: User, Text: "and?"})
	if r.shown.String() != "ok" {
		t.Errorf("showed %q", r.shown.String())
	}
	r.answer("resp/m", history...)
	r.sent("input.#.type", `["reasoning","function_call","function_call","function_call_output","function_call_output","reasoning"]`,
		"input.#.encrypted_content", `["sealed","more"]`, "input.7.content", `"ok"`)
	r.answer("m", history...)
	r.sent("messages.1.@keys", `["role","tool_calls"]`)
}

func TestCommentaryIsNotTheAnswer(t *testing.T) {
	message := `{"type":"message","phase":%q,"content":[{"type":"output_text","text":%q}]}`
	r := newRig(t, llmtest.Always(llmtest.Reply{Body: fmt.Sprintf(`{"status":"completed","error":null,"output":[`+message+`,`+message+`]}`,
		"commentary", "Let me see.", "final_answer", "42")}), Limits{}, nil)
	r.answer("resp/m", answered(t, r.answer("resp/m"))...)
	r.sent("input.1", `{"role":"assistant","content":"42","phase":"final_answer"}`)
}

func FuzzReply(f *testing.F) {
	f.Add(events(calls(`{"index":0,"function":{"name":"f","arguments":"{"}}`), delta(`{"reasoning_details":[{"type":"reasoning.text"}]}`), finish("stop")))
	f.Add(`{"status":"completed","output":[{"type":"reasoning","encrypted_content":"x"},{"type":"function_call","name":"f"}]}`)
	f.Add(events(`{"error":{"code":429}}`))
	f.Add(events(`{"type":"content_block_start","content_block":{"type":"thinking"}}`, `{"type":"content_block_delta","index":0,"delta":{"signature":"s"}}`,
		`{"type":"content_block_start","content_block":{"type":"text","text":"é"}}`, `{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`))
	f.Add(`{"stop_reason":"tool_use","content":[{"type":"redacted_thinking","data":"x"},{"type":"tool_use","name":"f","input":{}}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, api := range []string{ChatAPI, ResponsesAPI, MessagesAPI} {
			c, request := &client{endpoint: &endpoint{Description: Description{API: api}}, learnt: &learnt{}}, &Request{Tools: []ToolSpec{{Name: "f"}}}
			a := c.prepare(request)
			if c.read(strings.NewReader(body), a) != nil {
				continue
			}
			if message, err := c.message(a, request); err == nil {
				if message.Text == "" && len(message.Calls) == 0 {
					t.Fatal("an empty reply passed")
				}
				a.request.Messages = answered(t, &Reply{Message: message})
				if _, next := a.format.Encode(a.request); !json.Valid(next) {
					t.Fatalf("the next request is %s", next)
				}
			}
		}
	})
}
