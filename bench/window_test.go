package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"praison/internal/llm/llmtest"
)

// refusalsOn runs 71 replies on a window of 16,000 tokens, with a model that thinks, and returns how many requests were refused.
func refusalsOn(t testing.TB, model, refusal string) int {
	const window = 16_000
	var refused atomic.Int32
	rounds := llmtest.Rounds(70, 1, "execute_command", `{"command":"cat page.txt # $N"}`)
	server := llmtest.Start(t, func(request *llmtest.Request) llmtest.Reply {
		if len(request.Body)/4 > window { // as the stand-in counts
			refused.Add(1)
			return llmtest.Reply{Status: http.StatusBadRequest, Code: "context_length_exceeded", Text: refusal}
		}
		reply := rounds(request)
		reply.Reasoning = "Once more."
		return reply
	})
	p := praison(t, folder(t, catRounds("", "", 0, 0).files), server.URL, "recipe", "run", "./r", "--model", model)
	p.env = append(p.env, "ANTHROPIC_BASE_URL="+server.URL, "ANTHROPIC_API_KEY=stand-in")
	p.output(t)
	if replies := server.Stats().Requests - int(refused.Load()); replies != 71 {
		t.Errorf("the run took %d replies", replies)
	}
	return int(refused.Load())
}

func TestAWindowIsLearntFromOneRefusal(t *testing.T) {
	for model, refusal := range map[string]string{
		"stated":                    "This model's maximum context length is 16000 tokens.",
		"unstated":                  "Your input exceeds the context window of this model.",
		"anthropic/claude-sonnet-5": "prompt is too long: 16500 tokens > 16000 maximum",
	} {
		if refused := refusalsOn(t, model, refusal); refused != 1 {
			t.Errorf("%s: %d requests were refused", model, refused)
		}
	}
}

// firstRequest is B3: it returns the tokens of the first request of an agent whose MCP server has 200 tools.
func firstRequest(t testing.TB, settings string) int {
	tools := sdk.NewServer(&sdk.Implementation{Name: "many"}, nil)
	for i := range 200 {
		schema := fmt.Sprintf(`{"type":"object","properties":{"id":{"type":"string","description":%q}}}`, prose("id", 450))
		tools.AddTool(&sdk.Tool{Name: fmt.Sprintf("update_customer_record_%d", i), Description: prose("tool", 350), InputSchema: json.RawMessage(schema)}, nil)
	}
	mcp := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return tools }, nil))
	defer mcp.Close()
	server := llmtest.Start(t, llmtest.Always(llmtest.Reply{Text: "done"}))
	server.StartBilling()
	dir := folder(t, map[string]string{"r/agents.yaml": strings.NewReplacer("URL", mcp.URL, "SETTINGS", settings).Replace(`
mcp: {servers: {many: {url: "URL"}}}
agents: {clerk: {instructions: You keep records., tools: [many], SETTINGS}}
steps: [{agent: clerk, action: Say done.}]`)})
	p := praison(t, dir, server.URL, "recipe", "run", "./r", "--model", "anthropic/claude-sonnet-5")
	p.env = append(p.env, "ANTHROPIC_BASE_URL="+server.URL, "ANTHROPIC_API_KEY=stand-in")
	p.output(t)
	return server.Bill().Input
}

func TestManyToolsAreSearched(t *testing.T) {
	if searched, listed := firstRequest(t, ""), firstRequest(t, "tool_search: false"); searched > 4500 || listed < 40_000 {
		t.Errorf("the first request has %d tokens, and %d without the search", searched, listed)
	}
}

// BenchmarkManyTools reports the tokens of B3's first request, with the search and without.
func BenchmarkManyTools(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(firstRequest(b, "")), "tokens")
	b.ReportMetric(float64(firstRequest(b, "tool_search: false")), "tokens-listed")
}
