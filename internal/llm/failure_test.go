package llm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"praison/internal/fault"
	"praison/internal/llm/llmtest"
	"praison/internal/llm/openai"
	"praison/internal/llm/wire"
)

func TestWhatMayPassIsTriedAgain(t *testing.T) {
	half := delta(`{"content":"half","tool_calls":[{"id":"x","function":{"name":"f","arguments":"{}"}}]}`)
	for name, test := range map[string]struct {
		model string
		reply llmtest.Reply
		want  string
	}{
		"408":                  {"m", llmtest.Reply{Status: 408}, "HTTP 408"},
		"429":                  {"m", llmtest.Reply{Status: 429}, "rate limited"},
		"Gemini by the minute": {"m", llmtest.Reply{Status: 429, Body: `[{"error":{"message":"You exceeded your current quota, check your billing details."}}]`}, "rate limited"},
		"a proxy's 502":        {"m", llmtest.Reply{Status: 502, Body: "<html>\nBad</html>"}, "HTTP 502: Bad Gateway"},
		"529":                  {"m", llmtest.Reply{Status: 529, Text: "Overloaded"}, "Overloaded"},
		"a reset":              {"m", llmtest.Reply{Reset: true}, "lost its connection"},
		"a reset midway":       {"m", llmtest.Reply{Body: events(half), Reset: true}, "m "},
		"a cut stream":         {"m", llmtest.Reply{Body: events(half)}, "before the reply was finished"},
		"DONE too early":       {"m", llmtest.Reply{Body: events(half, "[DONE]")}, "before the reply was finished"},
		"a broken event":       {"m", llmtest.Reply{Body: events(half, `{"choi`, finish("stop"))}, "broken event"},
		"cut JSON":             {"m", llmtest.Reply{Body: `{"choices":[{"message":{"content":"ha`}, "broken JSON"},
		"an error in a 200":    {"m", llmtest.Reply{Body: events(half, `{"error":{"message":"upstream died"}}`, finish("stop"))}, "upstream died"},
		"an error event":       {"m", llmtest.Reply{Body: events(half) + "event: error\ndata: oh no\n\n"}, "oh no"},
		"an error body":        {"m", llmtest.Reply{Body: `{"error":"no memory"}`}, "no memory"},
		"an error finish":      {"m", llmtest.Reply{Body: events(half, finish("error"), finish("stop"))}, "finish reason error"},
		"an empty answer":      {"m", llmtest.Reply{Text: " \n"}, "empty answer"},
		"only a thought":       {"m", llmtest.Reply{Text: "<think>hm"}, "empty answer"},
		"no calls after all":   {"m", llmtest.Reply{Text: "I will call it", Finish: "tool_calls"}, "sent none"},
		"a bad sample":         {"m", llmtest.Reply{Status: 400, Code: "tool_use_failed"}, "HTTP 400"},
		"a cut response":       {"resp/m", llmtest.Reply{Body: events(`{"type":"response.output_text.delta","delta":"half"}`)}, "before the reply was finished"},
		"a failed response":    {"resp/m", llmtest.Reply{Body: events(`{"type":"response.failed","response":{"error":{"message":"oops"}}}`)}, "oops"},
		"an empty response":    {"resp/m", llmtest.Reply{}, "empty answer"},
	} {
		t.Run(name, func(t *testing.T) {
			r := replying(t, test.reply, llmtest.Reply{Text: "whole"})
			reply := r.answer(test.model)
			if reply.Message.Text != "whole" || reply.Message.Calls != nil || len(r.notices) != 1 ||
				!strings.Contains(r.notices[0], test.want) || !strings.Contains(r.notices[0], "trying again in") {
				t.Errorf("got %+v after %q", reply, r.notices)
			}
			r = newRig(t, llmtest.Always(test.reply), Limits{}, vars{"PRAISON_MODEL_RETRIES": "1"})
			_, err := r.ask(test.model)
			wantError(t, err, fault.Failed, test.want, "attempt")
			if errors.Is(err, ErrFatal) || !errors.Is(err, ErrGaveUp) {
				t.Error("it is not classed as something that may pass")
			}
		})
	}
}

func TestWhatCannotPassIsNotTriedAgain(t *testing.T) {
	for name, test := range map[string]struct {
		model  string
		reply  llmtest.Reply
		status fault.Status
		kind   error
		want   string
	}{
		"a bad key":        {"m", llmtest.Reply{Status: 401, Text: "key-of-openai is wrong"}, fault.MissingDeps, ErrFatal, "[REDACTED] is wrong); check OPENAI_API_KEY"},
		"Gemini's bad key": {"gemini/m", llmtest.Reply{Status: 400, Body: `[{"error":{"message":"API key not valid."}}]`}, fault.MissingDeps, ErrFatal, "check GEMINI_API_KEY"},
		"no quota":         {"m", llmtest.Reply{Status: 429, Code: "insufficient_quota"}, fault.Failed, ErrFatal, "billing"},
		"no balance":       {"deepseek/m", llmtest.Reply{Status: 402}, fault.Failed, ErrFatal, "billing"},
		"a daily quota":    {"gemini/m", llmtest.Reply{Status: 429, Text: "GenerateRequestsPerDayPerProjectPerModel"}, fault.Failed, ErrFatal, "no quota"},
		"a day's wait":     {"m", llmtest.Reply{Status: 429, Headers: vars{"Retry-After": "86400"}}, fault.Failed, ErrFatal, "24h"},
		"an unknown model": {"m", llmtest.Reply{Status: 404, Code: "model_not_found"}, fault.Failed, ErrFatal, "check the model's name"},
		"not pulled":       {"ollama/m", llmtest.Reply{Status: 404, Text: "model 'm' not found"}, fault.Failed, ErrFatal, "ollama pull m"},
		"a wrong path":     {"m", llmtest.Reply{Status: 404}, fault.Failed, ErrFatal, "check OPENAI_BASE_URL"},
		"a web page":       {"m", llmtest.Reply{Body: "<!doctype html>"}, fault.Failed, ErrFatal, "web page"},
		"a redirect":       {"m", llmtest.Reply{Status: 307, Headers: vars{"Location": "/v2/chat/completions"}}, fault.Failed, ErrFatal, "moved to /v2"},
		"no tools":         {"ollama/m", llmtest.Reply{Status: 400, Text: "m does not support tools"}, fault.Failed, ErrFatal, "cannot call tools"},
		"a bad parameter":  {"m", llmtest.Reply{Status: 400, Text: "Unsupported\nparameter"}, fault.Failed, nil, "Unsupported parameter"},
		"length":           {"m", llmtest.Reply{Text: "ha", Calls: []llmtest.Call{{Name: "f"}}, Finish: "length"}, fault.Failed, nil, "max_tokens"},
		"incomplete":       {"resp/m", llmtest.Reply{Text: "ha", Finish: "length"}, fault.Failed, nil, "max_tokens"},
		"a filter":         {"m", llmtest.Reply{Text: "ha", Finish: "content_filter"}, fault.Failed, nil, "content filter"},
		"a filtered item":  {"resp/m", llmtest.Reply{Text: "ha", Finish: "content_filter"}, fault.Failed, nil, "content filter"},
		"a filtered input": {"azure/m", llmtest.Reply{Status: 400, Code: "content_filter"}, fault.Failed, nil, "content filter"},
		"a refusal":        {"m", llmtest.Reply{Body: events(delta(`{"refusal":"I cannot."}`), finish("stop"))}, fault.Failed, nil, "I cannot."},
		"a refusal item": {"resp/m", llmtest.Reply{Body: `{"status":"completed","output":[{"type":"message","content":[{"type":"refusal","refusal":"No."}]}]}`},
			fault.Failed, nil, "refused to answer: No."},
		"too long":           {"m", llmtest.Reply{Status: 400, Code: "context_length_exceeded"}, fault.Failed, ErrTooLong, "larger window"},
		"too long, Claude":   {"anthropic/m", llmtest.Reply{Status: 400, Text: "prompt is too long: 3 > 2"}, fault.Failed, ErrTooLong, "3 > 2"},
		"too long, in a 200": {"resp/m", llmtest.Reply{Body: events(`{"type":"error","code":"context_length_exceeded","message":"m"}`)}, fault.Failed, ErrTooLong, "window"},
		"too long, local":    {"llamacpp/m", llmtest.Reply{Status: 400, Text: "the request exceeds the available context size"}, fault.Failed, ErrTooLong, "--ctx-size"},
		"a full window":      {"llamacpp/m", llmtest.Reply{Text: "ha", Finish: "length"}, fault.Failed, ErrTooLong, "--ctx-size"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := replying(t, test.reply).ask(test.model) // a second request would fail the test
			wantError(t, err, test.status, test.want)
			for _, kind := range []error{ErrFatal, ErrTooLong, ErrGaveUp} {
				if errors.Is(err, kind) != errors.Is(test.kind, kind) {
					t.Errorf("%v is wrongly classed as to %q", err, kind)
				}
			}
		})
	}
}

func TestAToolChoiceThatIsIgnored(t *testing.T) {
	for choice, reply := range map[string]llmtest.Reply{"required": {Text: "ok"}, "g": {Calls: []llmtest.Call{{Name: "f"}}}, "none": {Calls: []llmtest.Call{{}}}} {
		r := newRig(t, llmtest.Always(reply), Limits{}, nil)
		request := r.request()
		request.Tools, request.ToolChoice = []ToolSpec{{Name: "f"}, {Name: "g"}}, choice
		_, err := r.open(Spec{Model: "m"}).Complete(t.Context(), request)
		wantError(t, err, fault.Failed, "did not obey tool_choice: "+choice)
	}
}

func TestARequestHasOneTimeoutAndIsCounted(t *testing.T) {
	for name, filler := range (vars{"silence": "", "keep-alives": ": ping\n\n", "empty chunks": events(delta(`{"content":""}`)), "spaces": events(delta(`{"content":" "}`))}) {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				for sleep(r.Context(), time.Millisecond) == nil {
					if filler != "" {
						fmt.Fprint(w, filler)
						_ = http.NewResponseController(w).Flush()
					}
				}
			}))
			defer server.Close()
			r := newRig(t, nil, Limits{}, vars{"PRAISON_MODEL_TIMEOUT": "0.05", "OPENAI_BASE_URL": server.URL})
			var wasted Usage
			request := r.request(Message{Role: User, Text: strings.Repeat("word", 1000)})
			request.OnWaste = wasted.Add
			_, err := r.open(Spec{Model: "gpt-4o"}).Complete(t.Context(), request)
			wantError(t, err, fault.Failed, "wrote nothing for 50ms", "PRAISON_MODEL_TIMEOUT")
			if !errors.Is(err, ErrGaveUp) || len(r.notices) > 0 || wasted.Input < 1000 || wasted.Cost == 0 {
				t.Errorf("got %v after %q, with %+v", err, r.notices, wasted)
			}
		})
	}
}

func TestAServerThatWasNeverThereFailsAtOnce(t *testing.T) {
	r := replying(t, llmtest.Reply{Text: "ok"})
	r.answer("llamacpp/seen")
	r.pool.Close()
	r.server.Close()
	_, err := r.ask("ollama/m")
	wantError(t, err, fault.Failed, "cannot be reached", "ollama serve")
	if !errors.Is(err, ErrFatal) || len(r.notices) > 0 {
		t.Errorf("got %v after %q", err, r.notices)
	}
	_, err = r.ask("llamacpp/seen")
	wantError(t, err, fault.Failed, "attempt 5 of 5")
}

func TestRetryAfter(t *testing.T) {
	for want, c := range map[time.Duration]*wire.Error{
		2 * time.Second:        {Header: http.Header{"Retry-After": {"2"}}},
		250 * time.Millisecond: {Header: http.Header{"Retry-After": {"1"}, "Retry-After-Ms": {"250"}}},
		0:                      {Header: http.Header{"Retry-After": {"Wed, 21 Oct 2015 07:28:00 GMT"}}},
		11 * time.Second:       {Body: `[{"error":{"details":[{"links":[]},{"retryDelay":"11s"}]}}]`},
	} {
		if got := (openai.Dialect{}).Explain(c).After; got == nil || *got != want {
			t.Errorf("%+v: got %v, want %s", c, got, want)
		}
	}
}

func TestCancellingEndsAWait(t *testing.T) {
	r := replying(t, llmtest.Reply{Status: 429, Headers: vars{"Retry-After": "100"}})
	ctx, cancel := context.WithCancelCause(t.Context())
	request := r.request()
	request.OnNotice = func(text string) { cancel(fault.New(fault.Timeout, "%s", text)) }
	_, err := r.open(Spec{Model: "m"}).Complete(ctx, request)
	wantError(t, err, fault.Timeout, "trying again in")
}

func TestFallback(t *testing.T) {
	r := newRig(t, func(request *llmtest.Request) llmtest.Reply {
		return map[string]llmtest.Reply{"down": {Status: 503}, "gone": {Status: 404}, "up": {Text: "ok"}, "small": {Status: 413}}[request.Model]
	}, Limits{}, nil)
	model := r.open(Spec{Model: "down", Fallback: []Spec{{Model: "groq/gone"}, {Model: "resp/up"}}})
	for range 2 {
		if reply := r.complete(model, r.request()); reply.Model != "resp/up" {
			t.Errorf("%s answered", reply.Model)
		}
	}
	if len(r.requests) != 3+1+2 || !strings.HasSuffix(r.notices[2], "falling back to groq/gone") || !strings.HasSuffix(r.notices[3], "falling back to resp/up") {
		t.Errorf("%d requests, with the notices %q", len(r.requests), r.notices)
	}
	for chain, want := range map[[2]string]error{{"gone", "down"}: nil, {"down", "gone"}: nil, {"gone", "xai/gone"}: ErrFatal, {"small", "up"}: ErrTooLong} {
		_, err := r.open(Spec{Model: chain[0], Fallback: []Spec{{Model: chain[1]}}}).Complete(t.Context(), r.request())
		if err == nil || errors.Is(err, ErrFatal) != errors.Is(want, ErrFatal) || errors.Is(err, ErrTooLong) != errors.Is(want, ErrTooLong) {
			t.Errorf("%s: got %v, want %v", chain, err, want)
		}
	}
}
