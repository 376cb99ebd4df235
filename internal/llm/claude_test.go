package llm

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/llm/anthropic"
	"praison/internal/llm/llmtest"
	"praison/internal/llm/wire"
	"praison/internal/tools"
)

const sonnet = "anthropic/claude-sonnet-5"

var oneTool = []ToolSpec{{Name: "look", Description: "Looks.", Schema: json.RawMessage(`{"type":"object"}`)}}

func TestClaudeRequest(t *testing.T) {
	r := replying(t, llmtest.Reply{Text: `{"n":3,"tags":null}`})
	image := []tools.Image{{MIME: "image/png", Data: []byte("png")}}
	request := r.request()
	request.Messages = []Message{{Role: System, Text: "Be brief."}, {Role: User, Text: "What is it?", Images: image},
		{Role: Assistant, Text: " ", Calls: []Call{{ID: "a.b", Name: "look", Args: `{"n":1}`}, {ID: "c", Name: "look", Args: "broken"}}},
		{Role: Tool, CallID: "a.b", Images: image}, {Role: Tool, CallID: "c"}, {Role: User, Text: "Well?"}}
	request.Tools = oneTool
	request.Schema = json.RawMessage(`{"type":"object","required":["n"],"properties":{"n":{"type":"integer","minimum":1},"tags":{"type":"array","minItems":2,"items":{"type":"string"}}}}`)
	reply := r.complete(r.open(Spec{Model: sonnet, ReasoningEffort: "minimal"}), request)
	if reply.Message.Text != `{"n":3}` || r.shown.Len() == 0 {
		t.Errorf("got %q, and %q was shown", reply.Message.Text, &r.shown)
	}
	r.sent("system.0.text", `"Be brief."`, "max_tokens", "64000", "thinking", `{"type":"adaptive"}`, "output_config.effort", `"low"`,
		"output_config.format.schema.properties.n", `{"type":"integer"}`, "messages.#.role", `["user","assistant","user"]`,
		"messages.0.content.1.source.data", `"cG5n"`, "messages.1.content.#.type", `["tool_use","tool_use"]`,
		"messages.2.content.#.type", `["tool_result","tool_result","text"]`, "messages.2.content.0.content.0.type", `"image"`)
}

func TestClaudeToolChoice(t *testing.T) {
	for choice, want := range (vars{"required": `{"type":"any"}`, "look": `{"type":"tool","name":"look"}`, "none": `{"type":"none"}`}) {
		r := newRig(t, llmtest.Rounds(0, 0, "", ""), Limits{}, nil)
		request := r.request()
		request.Tools, request.ToolChoice = oneTool, choice
		r.complete(r.open(Spec{Model: sonnet}), request)
		r.sent("tool_choice", want, "thinking", "")
	}
}

// The stand-in refuses thinking whose prompt has changed since it was signed.
func TestThinkingGoesBackUnlessWhatCameBeforeItChanged(t *testing.T) {
	r := newRig(t, llmtest.Always(llmtest.Reply{Reasoning: "Hm, <é>.", Text: "Next.", Calls: []llmtest.Call{{Args: `{"n": $N}`}}}), Limits{}, nil)
	model, request := r.open(Spec{Model: sonnet}), r.request()
	request.Tools = oneTool
	round := func(want string) {
		t.Helper()
		request.Messages = append(request.Messages, answered(t, r.complete(model, request))...)
		r.sent(`messages.#(role=="assistant")#.content.0.type`, want)
	}
	round(`[]`)
	round(`["thinking"]`)
	round(`["thinking","thinking"]`)
	request.Messages[2].Text = "(cleared)"
	round(`["thinking","text","text"]`)
	round(`["thinking","text","text","thinking"]`)
	request.Tools = append(slices.Clone(oneTool), ToolSpec{Name: "more"})
	round(`["text","text","text","text","text"]`)
	r.complete(r.open(Spec{Model: "anthropic/claude-opus-5"}), request)
	r.sent("@dig:signature", "[]")
}

func TestAWholeMessageGoesBackBlockForBlock(t *testing.T) {
	const content = `[{"type":"redacted_thinking","data":"x"},{"type":"text","text":"One."},{"type":"thinking","thinking":"","signature":"s"},` +
		`{"type":"tool_use","id":"a","name":"look","input":{"n":1}},{"type":"text","text":"Two."},{"type":"tool_use","id":"b","name":"look","input":{}}]`
	request, draft := &wire.Request{Model: "m", Messages: []Message{{Role: User, Text: "hi"}}}, &wire.Draft{}
	err := anthropic.ReadMessage(gjson.Parse(`{"content":`+content+`,"stop_reason":"tool_use","usage":{"input_tokens":1,"output_tokens":2,"service_tier":"batch",`+
		`"cache_read_input_tokens":10,"cache_creation_input_tokens":100,"cache_creation":{"ephemeral_1h_input_tokens":40}}}`), request, draft)
	if want := (Usage{Input: 111, Output: 2, Cached: 10, CacheWrites: 100}); err != nil || draft.Usage != want || draft.LongWrites != 40 || draft.Tier != "batch" {
		t.Fatalf("got %+v, %v", draft, err)
	}
	reply := Message{Role: Assistant, Text: draft.Text(), Extra: draft.Extra}
	for _, call := range draft.Calls {
		reply.Calls = append(reply.Calls, Call{ID: call.ID, Name: call.Name, Args: string(call.Args)})
	}
	request.Messages = append(request.Messages, reply)
	if body := gjson.ParseBytes(anthropic.Params(request)); body.Get("messages.1.content").Raw != content || body.Get("stream").Exists() {
		t.Errorf("got %s", body.Raw)
	}
}

func TestClaudeIsPromptedOnceAfterAnEmptyReply(t *testing.T) {
	called := []Message{{Role: Assistant, Calls: []Call{{ID: "a", Name: "look", Args: "{}"}}}, {Role: Tool, CallID: "a", Text: "seen"}}
	r := replying(t, llmtest.Reply{}, llmtest.Reply{Text: "done"}, llmtest.Reply{}, llmtest.Reply{})
	r.answer(sonnet, called...)
	r.sent("messages.2.content.0.content", `"seen"`, "messages.2.content.1.type", `"text"`)
	_, err := r.ask(sonnet, called...)
	wantError(t, err, fault.Failed, "empty answer, also when")
}

func TestClaudeFailures(t *testing.T) {
	const start = `{"type":"message_start","message":{"usage":{"input_tokens":7,"output_tokens":1}}}`
	cut := llmtest.Reply{Body: events(start, `{"type":"content_block_start","index":0,"content_block":{"type":"text","text":"`+strings.Repeat("half", 10)+`"}}`)}
	r := replying(t, llmtest.Reply{Status: 529, Code: "overloaded_error"}, cut, llmtest.Reply{Body: events(`{"type":"content_block_delta","index":3}`)},
		llmtest.Reply{Body: "event: error\n" + events(`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`)}, llmtest.Reply{Text: "whole"})
	if reply := r.answer(sonnet); reply.Message.Text != "whole" || reply.Usage.Output < 11 {
		t.Errorf("got %+v", reply)
	}
	for want, reply := range map[string]llmtest.Reply{
		"was cut off":      {Text: "hal", Finish: "length"},
		"no quota":         {Status: 400, Text: "Your credit balance is too low to access the Anthropic API."},
		"answer: Not that": {Body: events(start, `{"type":"message_delta","delta":{"stop_reason":"refusal","stop_details":{"explanation":"Not that."}}}`)},
	} {
		_, err := replying(t, reply).ask(sonnet)
		wantError(t, err, fault.Failed, want)
	}
	for _, reply := range []llmtest.Reply{{Status: 400, Text: "prompt is too long: 9 tokens > 8 maximum"}, {Text: "hal", Finish: "model_context_window_exceeded"}} {
		if _, err := replying(t, reply).ask(sonnet); !errors.Is(err, ErrTooLong) {
			t.Errorf("got %v", err)
		}
	}
}

func TestAnOlderClaudeGetsABudgetForThinking(t *testing.T) {
	r := replying(t, llmtest.Reply{Status: 400, Text: "adaptive thinking is not supported on this model"}, llmtest.Reply{Text: "ok"})
	r.complete(r.open(Spec{Model: "anthropic/claude-haiku-4-5", ReasoningEffort: "high", MaxTokens: 6000}), r.request())
	r.sent("thinking", `{"type":"enabled","budget_tokens":3000}`, "output_config", "")
}

func TestClouds(t *testing.T) {
	env := vars{"AWS_REGION": "eu-west-1", "AWS_BEARER_TOKEN_BEDROCK": "k", "GOOGLE_CLOUD_PROJECT": "p", "VERTEXAI_LOCATION": "us-east5", "VERTEX_AI_ACCESS_TOKEN": "k"}
	pool := NewPool(Config{}, Limits{})
	for model, want := range (vars{
		"bedrock/anthropic.claude-sonnet-5": "messages https://bedrock-mantle.eu-west-1.api.aws/anthropic/v1",
		"bedrock/openai.gpt-oss-120b":       "chat https://bedrock-mantle.eu-west-1.api.aws/v1",
		"vertex_ai/claude-sonnet-5":         "messages https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5",
		"vertex_ai/gemini-3.5-flash":        "chat https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5/endpoints/openapi",
	}) {
		if d, err := pool.Describe(Spec{Model: model}, guard.NewEnv(env)); err != nil || d.API+" "+d.Address != want || isClaude(model) && !d.Priced {
			t.Errorf("%s: got %+v, %v", model, d, err)
		}
		_, err := pool.Open(Spec{Model: model}, guard.NewEnv(nil))
		wantError(t, err, fault.MissingDeps, "has no address")
	}
	r := newRig(t, llmtest.Always(llmtest.Reply{Text: "ok"}), Limits{}, nil)
	for i, test := range [][3]string{
		{"bedrock/anthropic.claude-sonnet-5", "/v1/messages", `"anthropic.claude-sonnet-5"`},
		{"vertex_ai/claude-sonnet-5", "/v1/publishers/anthropic/models/claude-sonnet-5:streamRawPredict", ""},
		{"vertex_ai/gemini-3.5-flash", "/v1/chat/completions", `"google/gemini-3.5-flash"`},
	} {
		r.answer(test[0])
		r.sent("model", test[2])
		if got := r.requests[i]; got.Path != test[1] || !strings.HasPrefix(got.Header.Get("Authorization"), "Bearer key-of-") {
			t.Errorf("%s went to %s with %v", test[0], got.Path, got.Header)
		}
	}
}

func TestAGatewayForClaude(t *testing.T) {
	for _, path := range []string{"/anthropic", "/anthropic/v1/", "/anthropic/v1/messages"} {
		r := replying(t, llmtest.Reply{Text: "ok"})
		r.vars["ANTHROPIC_BASE_URL"], r.vars["ANTHROPIC_API_KEY"] = strings.TrimSuffix(r.server.URL, "/v1")+path, "sk-ant-oat01-x"
		r.answer(sonnet)
		if got := r.requests[0]; got.Path != "/anthropic/v1/messages" || got.Header.Get("Authorization") != "Bearer sk-ant-oat01-x" || got.Header.Get("X-Api-Key") != "" {
			t.Errorf("%s became %s, with %v", path, got.Path, got.Header)
		}
	}
}

func TestExtraBody(t *testing.T) {
	r := newRig(t, llmtest.Always(llmtest.Reply{Text: "ok"}), Limits{}, nil)
	r.complete(r.open(Spec{Model: sonnet, ReasoningEffort: "low", ExtraBody: `{"top_k":5,"thinking":{"display":"omitted"},"output_config":null,"metadata":{"a.b":1}}`}), r.request())
	r.sent("top_k", "5", "thinking", `{"type":"adaptive","display":"omitted"}`, "output_config", "", "metadata", `{"a.b":1}`)
	for _, model := range []string{"groq/m", "resp/m"} {
		r.complete(r.open(Spec{Model: model, Temperature: new(1.0), ExtraBody: `{"temperature":0.5}`}), r.request())
		r.sent("temperature", "0.5")
	}
}
