package llm

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/llm/llmtest"
	"praison/internal/tools"
)

func agreeable(t *testing.T) *rig {
	return newRig(t, llmtest.Always(llmtest.Reply{Text: "ok"}), Limits{}, nil)
}

func TestDescribe(t *testing.T) {
	pool := NewPool(Config{Providers: map[string]Provider{
		"my-lab": {BaseURL: "http://user:hidden@lab.test/v1/?key=hidden", APIKey: "${LAB}"},
		"groq":   {APIKeyEnv: "WORK_GROQ"},
	}}, Limits{})
	for _, test := range []struct {
		spec Spec
		env  vars
		want string
	}{
		{Spec{}, vars{"OPENAI_API_KEY": "hidden"}, "openai gpt-6-luna https://api.openai.com/v1 responses OPENAI_API_KEY"},
		{Spec{}, vars{"PRAISON_MODEL": "a", "OPENAI_MODEL_NAME": "b", "OPENAI_API_BASE": "http://x.test/v1/"}, "openai a http://x.test/v1 chat "},
		{Spec{Model: "meta/llama"}, vars{"OPENAI_BASE_URL": "http://x.test/v1/chat/completions"}, "openai meta/llama http://x.test/v1 chat "},
		{Spec{Model: "openai/m"}, vars{"OPENAI_BASE_URL": "https://eu.api.openai.com/v1", "OPENAI_API_KEY": "hidden"}, "openai m https://eu.api.openai.com/v1 responses OPENAI_API_KEY"},
		{Spec{Model: "openrouter/openai/m"}, vars{"OPENROUTER_API_KEY": "hidden"}, "openrouter openai/m https://openrouter.ai/api/v1 chat OPENROUTER_API_KEY"},
		{Spec{Model: "azure/d"}, vars{"AZURE_OPENAI_ENDPOINT": "https://r.test/", "AZURE_API_KEY": "hidden"}, "azure d https://r.test/openai/v1 chat AZURE_API_KEY"},
		{Spec{Model: "Ollama/q:8b"}, vars{"OPENAI_API_KEY": "hidden", "OPENAI_BASE_URL": "http://x.test"}, "ollama q:8b http://127.0.0.1:11434/v1 chat "},
		{Spec{}, vars{"MODEL_NAME": "ollama_chat/llama3", "OPENAI_MODEL_NAME": "b"}, "ollama llama3 http://127.0.0.1:11434/v1 chat "},
		{Spec{Model: "lm_studio/m"}, vars{"OPENAI_API_KEY": "hidden"}, "lm_studio m http://127.0.0.1:1234/v1 chat "},
		{Spec{Model: "google/gemini-3"}, vars{"GEMINI_API_KEY": "hidden"}, "gemini gemini-3 https://generativelanguage.googleapis.com/v1beta/openai chat GEMINI_API_KEY"},
		{Spec{Model: "claude-x"}, vars{"OPENAI_BASE_URL": "http://x.test/v1"}, "openai claude-x http://x.test/v1 chat "},
		{Spec{Model: "my-lab/m"}, vars{"LAB": "hidden"}, "my-lab m http://lab.test/v1 chat config.yaml"},
		{Spec{Model: "groq/m"}, vars{"WORK_GROQ": "hidden"}, "groq m https://api.groq.com/openai/v1 chat WORK_GROQ"},
		{Spec{Model: "m", BaseURL: "https://notapi.openai.com"}, vars{"OPENAI_API_KEY": "hidden"}, "openai m https://notapi.openai.com chat "},
		{Spec{Model: "my-lab/m", BaseURL: "http://x.test"}, vars{"LAB": "hidden"}, "my-lab m http://x.test chat "},
	} {
		d, err := pool.Describe(test.spec, guard.NewEnv(test.env))
		if got := fmt.Sprint(d.Provider, " ", d.Model, " ", d.Address, " ", d.API, " ", d.KeyFrom); err != nil || got != test.want || strings.Contains(fmt.Sprint(d), "hidden") {
			t.Errorf("got %+v (%v), want %s", d, err, test.want)
		}
	}
	for _, test := range []struct {
		model  string
		env    vars
		status fault.Status
		want   string
	}{
		{"", nil, fault.MissingDeps, "set OPENAI_API_KEY, or use a local model"},
		{"", vars{"ANTHROPIC_API_KEY": "k"}, fault.MissingDeps, "--model anthropic/MODEL"},
		{"antropic/m", vars{"OPENAI_API_KEY": "k"}, fault.Invalid, "did you mean anthropic/m?"},
		{"cohere/command-r", vars{"OPENAI_API_KEY": "k"}, fault.Invalid, "not one of OpenAI's"},
		{"llama3", vars{"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": "https://api.openai.com:443/v1"}, fault.Invalid, "write PROVIDER/llama3"},
		{"openai/qwen3", vars{"OPENAI_API_KEY": "k"}, fault.Invalid, "OPENAI_BASE_URL"},
		{"gpt-oss-20b", vars{"OPENAI_API_KEY": "k"}, fault.Invalid, "not one of OpenAI's"},
		{"", vars{"OPENAI_API_KEY": "k", "MODEL_NAME": "resnet"}, fault.Invalid, "from MODEL_NAME"},
		{"claude-sonnet-5", vars{"OPENAI_API_KEY": "k"}, fault.MissingDeps, "set ANTHROPIC_API_KEY"},
		{"hosted_vllm/m", vars{"OPENAI_API_KEY": "k"}, fault.MissingDeps, "set HOSTED_VLLM_API_BASE"},
		{"xai/m", vars{"OPENAI_API_KEY": "k"}, fault.MissingDeps, "set XAI_API_KEY"},
		{"azure/d", nil, fault.MissingDeps, "set AZURE_OPENAI_ENDPOINT"},
		{"my-lab/m", nil, fault.MissingDeps, "needs LAB"},
		{"", vars{"OPENAI_API_KEY": "a\nb"}, fault.MissingDeps, "line break"},
		{"ollama/", nil, fault.Invalid, "no model"},
		{"m", vars{"OPENAI_BASE_URL": "localhost:8000"}, fault.Invalid, "from OPENAI_BASE_URL"},
		{"ollama/m", vars{"PRAISON_MODEL_TIMEOUT": "soon"}, fault.Invalid, "PRAISON_MODEL_TIMEOUT"},
	} {
		_, err := pool.Open(Spec{Model: test.model}, guard.NewEnv(test.env))
		wantError(t, err, test.status, test.want)
	}
	if !pool.ProviderKey("OPENAI_API_KEY") || !pool.ProviderKey("WORK_GROQ") || pool.ProviderKey("TAVILY_API_KEY") {
		t.Error("ProviderKey is wrong")
	}
}

func TestSecrets(t *testing.T) {
	config := Config{Providers: map[string]Provider{
		"a": {APIKey: "one", Headers: vars{"authorization": "Bearer two", "x-title": "public"}},
		"b": {APIKeyEnv: "ODD"},
	}}
	got := config.Secrets(guard.NewEnv(vars{"ODD": "three", "X": "four"}).Get, Spec{Fallback: []Spec{{APIKey: "${X}"}}})
	if !slices.Equal(got, []string{"Bearer two", "four", "one", "three", "two"}) {
		t.Errorf("got %q", got)
	}
}

func TestAKeyGoesOnlyToItsProvider(t *testing.T) {
	r := agreeable(t)
	for i, row := range builtinProviders() {
		r.answer(row.name + "/m")
		header := r.requests[i].Header
		if got := strings.TrimPrefix(header.Get("Authorization"), "Bearer ") + header.Get("Api-Key") + header.Get("X-Api-Key"); got != "key-of-"+row.name {
			t.Errorf("%s got the key %q", row.name, got)
		}
	}
	for key, want := range (vars{"": "", "${XAI_API_KEY}": "Bearer key-of-xai"}) {
		r.complete(r.open(Spec{Model: "m", BaseURL: r.server.URL, APIKey: key}), r.request())
		if got := r.requests[len(r.requests)-1].Header.Get("Authorization"); got != want {
			t.Errorf("a recipe's own server got %q, not %q", got, want)
		}
	}
}

func TestAnAddressKeepsItsPasswordAndQuery(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "of-the-process") // which the SDK would read
	var got string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		got = user + " " + password + " " + r.RequestURI
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	r := agreeable(t)
	_, err := r.open(Spec{Model: "m", BaseURL: strings.Replace(server.URL, "//", "//me:word@", 1) + "/a%20b?api-version=1"}).Complete(t.Context(), r.request())
	wantError(t, err, fault.MissingDeps, "HTTP 401")
	if got != "me word /a%20b/chat/completions?api-version=1" {
		t.Errorf("got %s", got)
	}
}

func TestOnlyParametersThatWereSetAreSent(t *testing.T) {
	r := newRig(t, llmtest.Rounds(0, 0, "", ""), Limits{}, nil)
	r.answer("m")
	r.sent("@keys", `["model","stream","stream_options","messages"]`)
	r.answer("resp/gpt-4o")
	r.sent("@keys", `["model","stream","store","input"]`)

	request := r.request()
	request.Tools, request.ToolChoice = []ToolSpec{{Name: "f", Schema: json.RawMessage(`{"type":"object"}`)}}, "f"
	spec := Spec{Model: "m", Temperature: new(0.0), TopP: new(0.5), MaxTokens: 7, ReasoningEffort: "low"}
	r.complete(r.open(spec), request)
	r.sent("temperature", "0", "top_p", "0.5", "max_tokens", "7", "reasoning_effort", `"low"`, "tools.0.function.parameters.properties", "{}")
	spec.Model = "azure/m"
	r.complete(r.open(spec), request)
	r.sent("max_tokens", "", "max_completion_tokens", "7", "tool_choice.function.name", `"f"`)
	spec.Model = "resp/m"
	r.complete(r.open(spec), request)
	r.sent("max_output_tokens", "7", "reasoning.effort", `"low"`, "tool_choice.name", `"f"`)
}

func TestAServerThatKnowsNoStreamOptions(t *testing.T) {
	r := newRig(t, func(request *llmtest.Request) llmtest.Reply {
		if request.Get("stream_options").Exists() {
			return llmtest.Reply{Status: 422, Text: "stream_options: extra inputs are not permitted"}
		}
		return llmtest.Reply{Text: "ok"}
	}, Limits{}, vars{"PRAISON_MODEL_RETRIES": "0"})
	model := r.open(Spec{Model: "m"})
	r.complete(model, r.request())
	r.complete(model, r.request())
	if len(r.requests) != 3 || len(r.notices) != 1 {
		t.Errorf("%d requests, with the notices %q", len(r.requests), r.notices)
	}
}

func TestImages(t *testing.T) {
	image := []tools.Image{{MIME: "image/png", Data: []byte("png")}}
	history := []Message{
		{Role: User, Text: "look", Images: image},
		{Role: Assistant, Calls: []Call{{ID: "a", Name: "f", Args: "{}"}, {ID: "b", Name: "f", Args: "{}"}}},
		{Role: Tool, CallID: "a", Images: image},
		{Role: Tool, CallID: "b", Text: "text"},
	}
	const url = `"data:image/png;base64,cG5n"`
	r := agreeable(t)
	r.answer("m", history...)
	r.sent("messages.1.content.1.image_url.url", url, "messages.5.content.1.image_url.url", url)
	r.answer("mistral/m", history...)
	r.sent("messages.#.role", `["user","user","assistant","tool","tool","assistant","user"]`)
	r.answer("resp/m", history...)
	r.sent("input.1.content.1.image_url", url, "input.4.output.0.image_url", url)
}

func TestEachRequestStartsWithTheLastOverOneConnection(t *testing.T) {
	for _, name := range []string{"m", "resp/m"} {
		r := newRig(t, llmtest.Rounds(5, 2, "f", `{"n":$N}`), Limits{}, nil)
		model, request := r.open(Spec{Model: name}), r.request(Message{Role: User, Text: "<é\x00\xff\"\u2028"})
		request.Tools = []ToolSpec{{Name: "f"}}
		for range 6 {
			request.Messages = append(request.Messages, answered(t, r.complete(model, request))...)
		}
		for i, next := range r.requests[1:] {
			if last := r.requests[i].Body; !bytes.HasPrefix(next.Body, last[:len(last)-len("]}")]) {
				t.Fatalf("%s\ndoes not go on from\n%s", next.Body, last)
			}
		}
		if got := r.requests[0].Last(); got != "<é\x00\ufffd\"\u2028" || r.server.Stats().Connections != 1 {
			t.Errorf("sent %q, with %+v", got, r.server.Stats())
		}
	}
}
