package llm

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"praison/internal/fault"
	"praison/internal/llm/llmtest"
)

// refusals are what a provider refuses beyond what the stand-in does. Each returns the provider's error, or "".
func refusals() map[string][]func(*llmtest.Request) string {
	when := func(broken func(*llmtest.Request) bool, message string) func(*llmtest.Request) string {
		return func(request *llmtest.Request) string {
			if broken(request) {
				return message
			}
			return ""
		}
	}
	has := func(path string) func(*llmtest.Request) bool {
		return func(request *llmtest.Request) bool { return request.Get(path).Exists() }
	}
	ids := func(pattern string) func(*llmtest.Request) string {
		return when(func(request *llmtest.Request) bool {
			return slices.ContainsFunc(request.Messages, func(m llmtest.Message) bool {
				return m.Role == "tool" && !regexp.MustCompile(pattern).MatchString(m.CallID)
			})
		}, "a call's id must match "+pattern)
	}
	forced := func(request *llmtest.Request) bool { return request.Forced != "" }
	return map[string][]func(*llmtest.Request) string{
		openAI: {when(has("max_tokens"), "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")},
		"azure": {ids(`^.{1,40}$`), when(has("max_tokens"), "max_tokens"),
			when(has("tools.0.function"), "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. "+
				"To use function tools, use /v1/responses or set reasoning_effort to 'none'.")},
		"anthropic": {ids(`^[a-zA-Z0-9_-]+$`), when(forced, `tool_choice: type "tool" and "any" are not supported for this model.`),
			when(has(`messages.#(content=="\n")`), "text content blocks must contain non-whitespace text")},
		"gemini": {when(func(request *llmtest.Request) bool {
			return len(request.Get("messages.#.tool_calls.0.extra_content.google.thought_signature").Array()) < request.Round()
		}, "Function call is missing a thought_signature")},
		"openrouter": {when(forced, "No endpoints found that support the provided 'tool_choice' value.")},
		"groq":       {when(has("messages.#(reasoning_content)"), "property 'reasoning_content' is unsupported")},
		"mistral": {ids(`^[a-zA-Z0-9]{9}$`), when(has("stream_options"), "Extra inputs are not permitted"),
			when(func(request *llmtest.Request) bool {
				return strings.Contains(request.Get("messages.#.role").Raw, `"tool","user"`)
			}, "Unexpected role 'user' after role 'tool'")},
		"deepseek": {when(forced, "Thinking mode does not support this tool_choice"),
			when(func(request *llmtest.Request) bool {
				return len(request.Get(`messages.#(reasoning_content%"?*")#`).Array()) < len(request.Get(`messages.#(role=="assistant")#`).Array())
			}, "The `reasoning_content` in the thinking mode must be passed back to the API.")},
	}
}

// A fallback, a resume or a chat hands each provider what another model wrote, and a crew's manager must call a tool.
func TestEachProviderTakesAnothersConversation(t *testing.T) {
	id := "functions.f:" + strings.Repeat("0", 60)
	history := []Message{
		{Role: Assistant, Text: "Noted."},
		{Role: User, Text: "go on"},
		{Role: Assistant, Text: "\n", Calls: []Call{{ID: id, Name: "f", Args: "{}"}}, Extra: []byte(`{"for":"chat:lab/m","fields":{"reasoning_content":"hm"}}`)},
		{Role: Tool, CallID: id, Text: "result"},
		{Role: User, Text: "again"},
	}
	for _, row := range builtinProviders() {
		t.Run(row.name, func(t *testing.T) {
			r := newRig(t, func(request *llmtest.Request) llmtest.Reply {
				for _, refusal := range refusals()[row.name] {
					if message := refusal(request); strings.HasPrefix(message, "No endpoints") {
						return llmtest.Reply{Status: 404, Text: message}
					} else if message != "" {
						return llmtest.Reply{Status: 400, Text: message}
					}
				}
				if request.Forced != "" && row.name != ollama || strings.HasPrefix(request.Last(), "again\n") && strings.Contains(request.Last(), "calling f") {
					return llmtest.Reply{Calls: []llmtest.Call{{Name: "f"}}}
				}
				return llmtest.Reply{Text: "no call"}
			}, Limits{}, vars{"PRAISON_MODEL_RETRIES": "0"})
			model, request := r.open(Spec{Model: row.name + "/m", MaxTokens: 99}), r.request(history...)
			request.Tools, request.ToolChoice = []ToolSpec{{Name: "f"}}, "f"
			r.complete(model, request)
			if limit := r.requests[len(r.requests)-1].Get("[max_tokens,max_completion_tokens,max_output_tokens]").Raw; limit != "[99]" {
				t.Errorf("the limit on tokens is %s", limit)
			}
			learning := len(r.requests)
			r.complete(model, request)
			if len(r.requests) != learning+1 || len(r.notices) != learning-1 || request.Messages[len(history)].Text != "again" {
				t.Errorf("%d requests, then %d, with the notices %q and the messages %v", learning, len(r.requests), r.notices, request.Messages)
			}
		})
	}
}

func TestOllamaIsOfferedNoToolThatItMustNotCall(t *testing.T) {
	r := newRig(t, llmtest.Rounds(1, 1, "", ""), Limits{}, nil)
	request := r.request()
	request.Tools, request.ToolChoice = []ToolSpec{{Name: "f"}}, "none"
	r.complete(r.open(Spec{Model: "ollama/m"}), request)
	r.sent("tools", "", "tool_choice", "", "messages.0.content", `"hi"`)
}

func TestProvidersOwnErrors(t *testing.T) {
	const quota, again = "has no quota left", "attempt 1 of 1"
	for name, test := range map[string]struct {
		status     int
		body, want string
	}{
		"openai/credit":    {429, `{"error":{"code":"credit_balance_exhausted"}}`, quota},
		"openai/spend":     {429, `{"error":{"code":"project_spend_limit_exceeded"}}`, quota},
		"openai/usage":     {429, `{"error":{"code":"organization_usage_limit_exceeded"}}`, quota},
		"openai/billing":   {429, `{"error":{"code":"billing_not_active"}}`, quota},
		"openai/image":     {200, events(`{"error":{"code":"unsupported_image_media_type"}}`), "refused the request"},
		"anthropic/spend":  {429, `{"error":{"type":"rate_limit_error","message":"You have reached your API usage limits"}}`, quota},
		"anthropic/full":   {400, `{"error":{"message":"input length and max_tokens exceed context limit"}}`, "so long a conversation"},
		"gemini/key":       {400, `[{"error":{"code":400,"message":"Please pass a valid API key","status":"INVALID_ARGUMENT"}}]`, "check GEMINI_API_KEY"},
		"gemini/credit":    {429, `[{"error":{"message":"Your prepayment credits are depleted."}}]`, quota},
		"gemini/spend":     {429, `[{"error":{"message":"Your project has exceeded its monthly spending cap."}}]`, quota},
		"gemini/full":      {400, `[{"error":{"message":"The input token count (9) exceeds the maximum number of tokens allowed (8)"}}]`, "so long a conversation"},
		"groq/spend":       {400, `{"error":{"code":"blocked_api_access"}}`, quota},
		"groq/sample":      {400, `{"error":{"code":"output_parse_failed"}}`, again},
		"groq/echo":        {400, `{"error":{"code":"tool_use_failed","failed_generation":"Your credit balance was flagged."}}`, again},
		"mistral/full":     {400, `{"object":"error","message":"too large for model with 8 maximum context length"}`, "so long a conversation"},
		"deepseek/name":    {400, `{"error":{"message":"The supported API model names are a, b, but you passed name."}}`, "check the model's name"},
		"xai/credit":       {403, `{"error":"Your newly created team doesn't have any credits or licenses yet."}`, quota},
		"xai/name":         {404, `{"code":"not-found","error":"The model name does not exist or your team does not have access to it."}`, "check the model's name"},
		"xai/moderated":    {403, `{"code":"permission-denied","error":"Content violates usage guidelines. Team: t, API key ID: k"}`, "content filter"},
		"hosted_vllm/full": {400, `{"message":"The decoder prompt (length 9) is longer than the maximum model length of 8."}`, "so long a conversation"},
		"hosted_vllm/tgi":  {422, "{\"error\":\"Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8\"}", "so long a conversation"},
		"ollama/full":      {400, `{"error":{"message":"prompt too long; exceeded max context by 3 tokens"}}`, "OLLAMA_CONTEXT_LENGTH"},
		"openrouter/key":   {403, `{"error":{"code":403,"message":"Key limit exceeded (total limit)"}}`, quota},
		"openrouter/day":   {429, `{"error":{"code":429,"message":"Rate limit exceeded: free-models-per-day"}}`, quota},
		"openrouter/busy":  {402, `{"error":{"code":402,"metadata":{"reason":"in_flight_budget_exhausted"}}}`, "lower --rpm or --jobs"},
		"openrouter/tool":  {404, `{"error":{"code":404,"message":"No endpoints found that support tool use."}}`, "cannot call tools"},
		"openrouter/eyes":  {404, `{"error":{"code":404,"message":"No endpoints found that support image input"}}`, "cannot see images"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, llmtest.InOrder(llmtest.Reply{Status: test.status, Body: test.body}), Limits{}, vars{"PRAISON_MODEL_RETRIES": "0"})
			_, err := r.ask(name)
			status := fault.Failed
			if name == "gemini/key" {
				status = fault.MissingDeps
			}
			wantError(t, err, status, test.want)
			if test.want == quota && !errors.Is(err, ErrFatal) {
				t.Error("a batch would go on")
			}
			if name == "xai/moderated" && errors.Is(err, ErrFatal) {
				t.Error("one row would stop a batch")
			}
		})
	}
}
