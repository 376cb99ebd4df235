package llm

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"praison/internal/fault"
	"praison/internal/llm/catalog"
	"praison/internal/llm/llmtest"
	"praison/internal/tools"
)

// refusing answers a request that has something at a path with an error, and any other with "ok".
func refusing(t *testing.T, status int, refusals vars) *rig {
	return newRig(t, func(request *llmtest.Request) llmtest.Reply {
		for path, text := range refusals {
			if request.Get(path).Exists() {
				return llmtest.Reply{Status: status, Text: text}
			}
		}
		return llmtest.Reply{Text: "ok"}
	}, Limits{}, vars{"PRAISON_MODEL_RETRIES": "0"})
}

func TestRefusedSamplingIsLeftOutAndSaidOnce(t *testing.T) {
	for model, refusals := range map[string]vars{
		"resp/m":      {"temperature": "Unsupported parameter: 'temperature' is not supported with this model.", "top_p": "Unsupported parameter: 'top_p'"},
		"anthropic/m": {"temperature": "`temperature` is deprecated for this model.", "top_p": "`top_p` is deprecated for this model."},
	} {
		r := refusing(t, 400, refusals)
		for range 3 { // each row of a batch opens its own
			r.complete(r.open(Spec{Model: model, Temperature: new(0.2), TopP: new(0.9)}), r.request())
		}
		if len(r.requests) != 2+3 || len(r.notices) != 2 {
			t.Errorf("%s: %d requests, with the notices %q", model, len(r.requests), r.notices)
		}
	}
	r := refusing(t, 400, vars{"temperature": "Invalid 'temperature': decimal above maximum value."})
	_, err := r.open(Spec{Model: "m", Temperature: new(9.0)}).Complete(t.Context(), r.request())
	wantError(t, err, fault.Failed, "above maximum")
}

func TestGroqIsSentALimitThatItTakes(t *testing.T) {
	r := agreeable(t)
	r.answer("groq/m")
	r.sent("max_completion_tokens", "16384")
	for status, text := range map[int]string{400: "`max_completion_tokens` must be less than or equal to `512`", 413: "Request too large on tokens per minute (TPM)"} {
		r = refusing(t, status, vars{"max_completion_tokens": text})
		r.answer("groq/m")
		_, err := r.open(Spec{Model: "groq/m", MaxTokens: 9000}).Complete(t.Context(), r.request())
		wantError(t, err, fault.Failed, text) // the user's own limit is never dropped
	}
}

func TestReasoningGoesBackAsItCame(t *testing.T) {
	thinking := `{"type":"thinking","thinking":[{"type":"text","text":"hm"}]}`
	for model, test := range map[string][3]string{
		"ollama/m":  {`{"reasoning":"hm"}`, "messages.1.reasoning", `"hm"`},
		"groq/m":    {`{"reasoning":"hm"}`, "messages.1.reasoning", `"hm"`},
		"mistral/m": {`{"content":[` + thinking + `]}`, "messages.1.content", "[" + thinking + "]"},
	} {
		r := replying(t, llmtest.Reply{Body: events(delta(test[0]), calls(`{"function":{"name":"f"}}`), finish("tool_calls"))}, llmtest.Reply{Text: "ok"})
		r.answer(model, answered(t, r.answer(model))...)
		r.sent(test[1], test[2])
	}
	r := refusing(t, 400, vars{"messages.1.reasoning": "property 'reasoning' is unsupported"})
	r.answer("m", Message{Role: Assistant, Text: "a", Extra: []byte(`{"for":"chat:openai/m","fields":{"reasoning":"hm"}}`)}, Message{Role: User, Text: "b"})
	r.sent("messages.1.@keys", `["role","content"]`)
}

func TestAModelWithoutEyesIsToldOfAToolsImage(t *testing.T) {
	image := []tools.Image{{MIME: "image/png", Data: []byte("png")}}
	r := refusing(t, 500, vars{"messages.#(content.#>0)": "image input is not supported"})
	r.answer("m", Message{Role: Assistant, Calls: []Call{{ID: "a", Name: "f", Args: "{}"}}}, Message{Role: Tool, CallID: "a", Images: image})
	if last := r.requests[len(r.requests)-1].Last(); !strings.Contains(last, "you cannot see images") || len(r.notices) != 1 {
		t.Errorf("the model read %q, and the user %q", last, r.notices)
	}
	_, err := r.ask("m", Message{Role: User, Text: "describe", Images: image}) // here the image is the task
	wantError(t, err, fault.Failed, "cannot see images")
}

func TestEveryToolSchemaIsSentInAFormThatIsTaken(t *testing.T) {
	r := agreeable(t)
	for schema, want := range (vars{
		`{"type":"object","properties":{"a":{"type":"string"}},"required":["a"],"additionalProperties":false}`: `{"type":"object","additionalProperties":false,"properties":{"a":{"type":"string"}},"required":["a"]}`,

		`{"properties":{"a":{"type":"array","default":{"type":"array"}},"b":{"anyOf":[{"type":["array","null"]}]}}}`: `{"type":"object","properties":{"a":{"type":"array","default":{"type":"array"},"items":{}},"b":{"anyOf":[{"type":["array","null"],"items":{}}]}}}`,

		`{"oneOf":[{"properties":{"k":{"const":1},"a":{}},"required":["k","a"]},{"properties":{"k":{"const":2}},"required":["k"]}]}`: `{"type":"object","description":"Give one of these sets of parameters: (k, a); (k)","properties":{"k":{"anyOf":[{"const":1},{"const":2}]},"a":{}},"required":["k"]}`,

		`{"allOf":[{"$ref":"#/$defs/A"},{"$ref":"#"}],"$defs":{"A":{"properties":{"a":{}},"required":["a"]}}}`: `{"type":"object","$defs":{"A":{"properties":{"a":{}},"required":["a"]}},"properties":{"a":{}},"required":["a"]}`,
	}) {
		request := r.request()
		request.Tools = []ToolSpec{{Name: "f", Schema: []byte(schema)}}
		r.complete(r.open(Spec{Model: "m"}), request)
		r.sent("tools.0.function.parameters", want)
	}
}

func TestLlamaCppThatWouldDropTheTools(t *testing.T) {
	for model, requests := range map[string]int{"llamacpp/m": 0, "behind-OPENAI_BASE_URL": 1} {
		r := agreeable(t)
		r.server.PlayLlamaCpp(`{"chat_template_caps":{"supports_tools":false}}`)
		request := r.request()
		request.Tools = []ToolSpec{{Name: "f"}}
		_, err := r.open(Spec{Model: model}).Complete(t.Context(), request)
		wantError(t, err, fault.Failed, "cannot call tools", "--chat-template-file")
		if !errors.Is(err, ErrFatal) || len(r.requests) != requests {
			t.Errorf("%s: got %v after %d requests", model, err, len(r.requests))
		}
		r.answer(model) // with no tools
		r.server.PlayLlamaCpp(`{"chat_template_caps":{"supports_tools":true}}`)
		r.complete(r.open(Spec{Model: model}), request)
	}
}

func TestARetiredModelIsNamed(t *testing.T) {
	now := time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)
	for model, want := range (vars{"gpt-5-2025-08-07": "2026-12-11", "gpt-4o": "", "gpt-4o-2024-05-13": "2026-10-23", DefaultModel: ""}) {
		listed, _ := catalog.Find(openAI + "/" + model)
		if got := retired(listed, now); got != want {
			t.Errorf("%s: got %q, want %q", model, got, want)
		}
	}
	r := replying(t, llmtest.Reply{Text: "from another model"}, llmtest.Reply{Status: 404, Code: "model_not_found"})
	row := r.pool.providers()["deepseek"]
	row.address = r.server.URL
	r.pool.providers()["deepseek"] = row
	r.answer("deepseek/deepseek-chat")
	_, err := r.ask("deepseek/deepseek-chat")
	wantError(t, err, fault.Failed, "was retired on 2026-07-24")
	if len(r.notices) != 1 || !strings.Contains(r.notices[0], "was retired on 2026-07-24") {
		t.Errorf("the notices are %q", r.notices)
	}
}

func TestStray429sHoldNobodyElseBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, start := &gate{}, time.Now()
		for range 5 {
			for range 200 {
				_ = g.enter(t.Context(), perMinute(0))
			}
			for i := range 200 {
				if i < 10 { // refusals come back first
					g.throttle(func(int) time.Duration { return time.Second })
				} else {
					g.accept()
				}
				g.leave()
			}
		}
		if time.Since(start) > 0 || g.limit != 0 {
			t.Errorf("the gate waited %s, and has the limit %d", time.Since(start), g.limit)
		}
	})
}
