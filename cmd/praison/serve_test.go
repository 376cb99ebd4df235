package main

import (
	"context"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/fstest"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"praison/internal/testenv"
)

const postRun = "POST /v1/recipes/run"

func TestServeRunsWhatACallerMayChoose(t *testing.T) {
	s := newSite(t).start("./echo", "./two", "./picky")
	s.want(200, "GET /v1/recipes", "").has("recipes.#.name", `["echo","two","picky"]`, "recipes.0.description", "Says it again.")
	s.want(200, "GET /v1/recipes/echo", "").has("defaults.topic", "tides")
	s.want(200, "GET /v1/recipes/two/schema", "").has("input_schema.required", `["topic"]`)
	s.want(200, postRun, `{"recipe": "echo"}`).has("ok", "true", "output", "tides", "metrics.model_calls", "1")
	s.want(200, postRun, `{"recipe": "echo", "input": "as text"}`).has("output", "as text")
	s.want(200, postRun, "\uFEFF"+`{"recipe": "echo", "input": {"topic": "a"}, "config": {"topic": "b"}, "session_id": "s"}`,
		"traceparent", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01").
		has("output", "b", "trace.session_id", "s", "trace.trace_id", "0af7651916cd43dd8448eb211c80319c")
	s.want(422, postRun, `{"recipe": "picky"}`).has("ok", "false", "status", "rejected", "output", "bad")
	s.want(500, postRun, runOf("echo", "refuse")).has("ok", "false", "status", "failed")
	mustHave(t, s.want(200, "POST /v1/recipes/stream", runOf("echo", "refuse")).body, "event: error\ndata: {\"code\":\"failed\"")

	before := s.requests("")
	s.want(200, postRun, `{"recipe": "echo", "options": {"dry_run": true}}`).has("status", "dry_run")
	s.want(200, "POST /v1/recipes/validate", `{"recipe": "two"}`).has("valid", "true")
	s.want(400, "POST /v1/recipes/validate", `{"recipe": "two", "input": {}}`).has("valid", "false")
	for _, name := range []string{"./asks", "asks", filepath.Join(s.dir, "asks"), "ready:fix"} {
		s.want(404, postRun, runOf(name, "x")).has("error.code", "not_found")
	}
	for body, code := range map[string]string{
		``: "invalid_json", `[]`: "invalid_json", `{"recipe": "echo"} {}`: "invalid_json", "{\"recipe\": \"\xff\"}": "invalid_json",
		`{"recipe": "echo", "input": ` + strings.Repeat("[", 20000): "invalid_json",
		`{}`:                                   "missing_recipe",
		`{"recipe": "two"}`:                    "validation_error",
		`{"recipe": "echo", "input": 3}`:       "validation_error",
		`{"recipe": "echo", "model": "other"}`: "validation_error",
		`{"recipe": "echo", "config": {"model": "other"}}`:               "validation_error",
		`{"recipe": "echo", "options": {"allow_dangerous_tools": true}}`: "validation_error",
	} {
		s.want(400, postRun, body).has("error.code", code)
	}
	s.want(404, "GET /v1/runs/..%2F..%2Fhome", "")
	s.want(405, "GET /v1/recipes/run", "")
	if s.requests("") != before {
		t.Error("a request that was refused, or a dry run, reached the model")
	}
}

func TestServeNeedsItsKey(t *testing.T) {
	s := newSite(t)
	s.env = append(s.env, "PRAISON_SERVE_KEY=")
	key := regexp.MustCompile(`key: (\w{26})\n`).FindStringSubmatch(s.start("./echo").log())[1]
	for _, route := range []string{"GET /v1/recipes", "GET /openapi.json", postRun, "POST /mcp", "GET /v1/runs/x", "GET /nothing", "GET /health/../v1/recipes"} {
		s.want(401, route, "").has("error.code", "unauthorized")
		s.want(401, route, "", "X-API-Key", "", "Authorization", "Bearer ")
	}
	s.want(200, "GET /health", "").has("status", "healthy")
	s.want(200, "GET /v1/recipes", "", "X-API-Key", key)
	if body := s.want(200, postRun, runOf("echo", key), "Authorization", "bearer "+key).body; strings.Contains(body, key) || s.requests(key) > 0 {
		t.Errorf("the key is not kept secret: %s", body)
	}
}

func TestServeKeepsRunsApart(t *testing.T) {
	s := newSite(t).start("./keeps", "./echo", "--max-total-tokens", "1000")
	first := s.want(200, postRun, runOf("keeps", "alpha"))
	if _, err := os.Stat(filepath.Join(s.dir, "home/runs", first.get("run_id"), "workspace/alpha.txt")); err != nil {
		t.Error(err)
	}
	if body := s.want(200, postRun, runOf("keeps", "beta")).body; strings.Contains(body, "alpha") {
		t.Errorf("a run saw another's files or memory: %s", body)
	}
	s.want(200, postRun, runOf("echo", "each uses up a budget"))
	s.want(200, postRun, runOf("echo", "of its own"))

	second, _ := s.command(binary(t), "recipe", "serve", "--port", "0", "./echo").CombinedOutput()
	mustHave(t, string(second), "another process serves")
	s.stop(syscall.SIGTERM)
	s.start("./keeps", "--workspace", t.TempDir()).want(200, postRun, runOf("keeps", "alpha"))
	if next := s.want(200, postRun, runOf("keeps", "beta")); !strings.Contains(next.get("steps.0"), "alpha.txt") || strings.Contains(next.get("steps.1"), "alpha") {
		t.Errorf("with --workspace, runs must share files and no memory: %s", next.body)
	}
	s.stop(syscall.SIGTERM)
	s.start("./echo").want(404, "GET "+first.header.Get("Location"), "")
}

func TestServeEventsCanBePickedUpAgain(t *testing.T) {
	s := newSite(t).start("./two")
	run := s.submit("two", "x")
	stream := s.open("GET "+run+"/events", "")
	if got := eventsOf(stream.Body, "second (a)"); got != "0 started 1 progress 2 progress 3 progress" {
		t.Errorf("the first events are %s", got)
	}
	stream.Body.Close()
	s.reaches(run, "running")
	stream = s.open("GET "+run+"/events", "", "Last-Event-ID", "3")
	defer stream.Body.Close()
	s.release()
	if got := eventsOf(stream.Body, "never"); got != "4 progress output completed" {
		t.Errorf("the rest is %s", got)
	}
	s.want(409, "POST "+run+"/cancel", "")
}

func TestServeLimitsAndCancels(t *testing.T) {
	s := newSite(t).start("./two", "--jobs", "1", "--queue", "1", "--max-body-mb", "1")
	large := runOf("two", strings.Repeat("x", 1<<20))
	s.want(413, postRun, large).has("error.code", "request_too_large")
	s.want(413, postRun, large, "Transfer-Encoding", "chunked")
	first, second := s.submit("two", "first"), s.submit("two", "never")
	if full := s.want(429, postRun, runOf("two", "third"), "Idempotency-Key", "k"); full.header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	s.reaches(second, "queued")
	s.want(200, "POST "+second+"/cancel", "").has("status", "cancelled")
	third := s.submit("two", "third", "Idempotency-Key", "k")
	s.await("the first run is held", func() bool { return s.requests("<first> hold") == 1 })
	s.want(200, "POST "+first+"/cancel", "").has("status", "cancelled", "ok", "false")
	s.release()
	s.reaches(third, "success").has("output", "third")
	s.stop(os.Kill)
	s.start("./two").want(200, "GET "+first, "").has("status", "cancelled")
	if s.requests("never") > 0 {
		t.Error("a run that was cancelled in the queue began")
	}
	if listed, err := s.command(binary(t), "runs", "list").CombinedOutput(); err != nil || !strings.Contains(string(listed), path.Base(third)) {
		t.Errorf("runs list: %v\n%s", err, listed)
	}
}

func TestServeIdempotencyKey(t *testing.T) {
	s := newSite(t).start("./echo", "./two")
	var together sync.WaitGroup
	runs := make([]string, 20)
	for i := range runs {
		together.Go(func() { runs[i] = s.want(200, postRun, runOf("echo", "once"), "Idempotency-Key", "k").get("run_id") })
	}
	together.Wait()
	s.stop(os.Kill)
	s.start("./two", "./echo")
	for _, run := range runs {
		s.want(200, postRun, `{"input":{"topic":"once"},"recipe":"echo"}`, "Idempotency-Key", "k").has("run_id", run, "output", "once")
	}
	if n := s.requests("once"); n != 1 {
		t.Errorf("the model was asked %d times", n)
	}
	s.want(422, postRun, runOf("echo", "other"), "Idempotency-Key", "k").has("error.code", "idempotency_key_reused")
	s.want(422, postRun, runOf("two", "once"), "Idempotency-Key", "k")
	if err := os.RemoveAll(filepath.Join(s.dir, "home/runs", runs[0])); err != nil { // as pruning does
		t.Fatal(err)
	}
	s.want(200, postRun, runOf("echo", "other"), "Idempotency-Key", "k").has("output", "other")
}

func TestServeTakesAnswers(t *testing.T) {
	s := newSite(t).start("./asks")
	waiting := s.want(202, postRun, runOf("asks", "it "+serveKey)).has("ok", "false", "status", "waiting", "waiting.question.text", "Send it?")
	run, other := waiting.header.Get("Location"), s.submit("asks", "other")
	s.reaches(other, "waiting")
	s.stop(os.Kill)
	s.start("./asks").want(400, "POST "+run+"/answer", `{"answer": "perhaps"}`)
	s.want(409, "POST "+run+"/answer", `{"answer": "send", "question": "another"}`)
	s.want(200, "POST "+run+"/answer", `{"answer": "send", "question": "`+waiting.get("waiting.question.id")+`"}`).has("status", "success", "metrics.model_calls", "2")
	s.want(409, "POST "+run+"/answer", `{"answer": "drop"}`)
	s.want(200, "POST "+other+"/cancel", "").has("status", "cancelled", "metrics.model_calls", "1")
	if listed, err := s.command(binary(t), "runs", "list").Output(); err != nil || strings.Contains(string(listed), "waiting") {
		t.Errorf("a cancelled run still waits, so it is never pruned: %s %v", listed, err)
	}
	s.want(409, "POST "+other+"/answer", `{"answer": "send"}`)
	if s.requests("<it ") != 1 || s.requests("<send it ") != 1 {
		t.Errorf("the model was asked: %q", s.asked)
	}
	if left, _ := filepath.Glob(filepath.Join(s.dir, "home/serve/*/requests/*")); left != nil {
		t.Errorf("requests outlast their runs: %s", left)
	}
}

func TestServeEndsEveryAcceptedRunAfterAKill(t *testing.T) {
	s := newSite(t).start("./two", "--jobs", "5")
	var runs []string
	for i := range 20 {
		runs = append(runs, s.submit("two", strconv.Itoa(i)))
	}
	s.await("five runs are at their second step", func() bool { return s.requests("hold") == 5 })
	s.stop(os.Kill)
	s.release()
	s.start("./two", "--jobs", "2", "--queue", "0")
	for i, run := range runs {
		s.reaches(run, "success").has("output", strconv.Itoa(i), "metrics.model_calls", "2")
	}
	if n := s.requests("first <"); n != len(runs) {
		t.Errorf("%d first steps were bought for %d runs", n, len(runs))
	}
}

func TestServeSurvivesKillsAtAnyMoment(t *testing.T) {
	const runs, kills, jobs = 120, 5, 4
	s := newSite(t)
	s.release()
	var accepted []string
	for range kills {
		s.start("./two", "--jobs", strconv.Itoa(jobs))
		for range runs / kills {
			accepted = append(accepted, s.submit("two", strconv.Itoa(len(accepted))))
		}
		s.stop(os.Kill)
	}
	s.start("./two")
	for i, run := range accepted {
		s.reaches(run, "success").has("output", strconv.Itoa(i), "metrics.model_calls", "2")
	}
	if n := s.requests(""); n > 2*runs+kills*jobs {
		t.Errorf("%d requests are more than the runs' own and those that the kills cut off", n)
	}
}

func TestServeGivesARunItsCallersTrace(t *testing.T) {
	const id = "0af7651916cd43dd8448eb211c80319c"
	s := newSite(t).start("./traced", "--no-sandbox")
	mustHave(t, s.want(200, postRun, `{"recipe": "traced"}`, "traceparent", "00-"+id+"-b7ad6b7169203331-01").get("output"), id)
	s.want(200, postRun, `{"recipe": "traced"}`).has("output", "in:")
}

func TestServeDrains(t *testing.T) {
	s := newSite(t).start("./two", "--jobs", "1", "--drain", "50ms")
	cut := s.submit("two", "cut")
	s.await("the run is held", func() bool { return s.requests("hold") == 1 })
	if code := s.stop(syscall.SIGTERM); code != 143 || !strings.Contains(s.log(), "1 run unfinished") {
		t.Errorf("exit %d\n%s", code, s.log())
	}

	s.start("./two", "--jobs", "1", "--drain", "1m")
	stream := s.open("POST /v1/recipes/stream", runOf("two", "queued"))
	defer stream.Body.Close()
	if err := s.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	s.await("it drains", func() bool { return s.want(0, "GET /health", "").get("status") == "draining" })
	s.want(503, postRun, runOf("two", "late"))
	s.release()
	if got, code := eventsOf(stream.Body, "never"), s.stop(nil); !strings.HasSuffix(got, "output completed") || code != 0 {
		t.Errorf("exit %d after %s\n%s", code, got, s.log())
	}
	s.start("./two").want(200, "GET "+cut, "").has("status", "success")
}

func TestServeHoldsToTheDaysCostOverARestart(t *testing.T) {
	s := newSite(t)
	unpriced, _ := s.command(binary(t), "recipe", "serve", "--port", "0", "./echo", "--model", "unheard-of", "--max-cost-per-day", "1").CombinedOutput()
	mustHave(t, string(unpriced), "--max-cost-per-day cannot be kept")
	config := "prices: [{model: dear, input: 10, output: 10}]" // a dollar for each reply
	if err := os.CopyFS(filepath.Join(s.dir, "home"), fstest.MapFS{"config.yaml": {Data: []byte(config)}}); err != nil {
		t.Fatal(err)
	}
	args := []string{"./echo", "./two", "--model", "dear", "--max-cost-per-day", "1.5"}
	s.start(args...).want(200, postRun, runOf("echo", "x"))
	s.stop(os.Kill)
	mustHave(t, s.start(args...).want(500, postRun, runOf("two", "x")).has("status", "timeout").body, "raise --max-cost-per-day")
	s.stop(os.Kill)
	s.start(args...).want(429, postRun, runOf("echo", "x")).has("error.code", "daily_budget_spent")
	if n := s.requests(""); n != 2 {
		t.Errorf("the model was asked %d times", n)
	}
}

// bearer sends the key as MCP clients do.
type bearer struct{}

func (bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+serveKey)
	return http.DefaultTransport.RoundTrip(r)
}

func TestServeOffersMCPTools(t *testing.T) {
	for _, version := range []string{"2025-06-18", "2026-07-28"} {
		t.Run(version, func(t *testing.T) {
			s := newSite(t).start("./echo", "./two", "./asks")
			session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(),
				&sdk.StreamableClientTransport{Endpoint: s.url + "/mcp", HTTPClient: &http.Client{Transport: bearer{}}, MaxRetries: -1}, &sdk.ClientSessionOptions{ProtocolVersion: version})
			if err != nil || session.InitializeResult().ProtocolVersion != version {
				t.Fatal(session, err)
			}
			defer session.Close()
			call := func(ctx context.Context, tool string) (text string) {
				result, err := session.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: map[string]any{"topic": "kelp"}})
				if err != nil {
					return err.Error()
				}
				return result.Content[len(result.Content)-1].(*sdk.TextContent).Text
			}
			mustHave(t, call(t.Context(), "echo"), "kelp")
			_, answer, _ := strings.Cut(call(t.Context(), "asks"), "A person goes on with: ")
			s.want(200, answer, `{"answer": "send"}`).has("output", "send kelp")

			ctx, cancel := context.WithCancel(t.Context())
			var calling sync.WaitGroup
			calling.Go(func() { call(ctx, "two") })
			s.await("the run is held", func() bool { return s.requests("hold") == 1 })
			cancel()
			calling.Wait()
			s.await("the run is cancelled", func() bool { return strings.Contains(s.log(), "two, cancelled") })
			if code := s.stop(syscall.SIGTERM); code != 0 {
				t.Errorf("exit %d\n%s", code, s.log())
			}
		})
	}
}

// praisonAIClient uses each call of the client in PraisonAI's package.
const praisonAIClient = `
import sys
from praisonai.endpoints.providers.recipe import RecipeProvider

url, key = sys.argv[1:]
client = RecipeProvider(base_url=url, api_key=key)
assert client.health().healthy
assert [each.name for each in client.list_endpoints()] == ["echo", "picky"]
assert client.list_endpoints(tags=["video"]) == []
assert client.describe_endpoint("echo").input_schema["properties"]["topic"]["default"] == "tides"
assert client.describe_endpoint("nothing") is None
result = client.invoke("echo", {"topic": "kelp"})
assert (result.ok, result.status, result.data) == (True, "success", "kelp") and result.metadata["run_id"], result
assert not client.invoke("picky").ok
assert client.invoke("nothing").status == "not_found"
assert RecipeProvider(base_url=url, api_key="wrong").invoke("echo").status == "auth_error"
events = list(client.invoke_stream("echo", {"input": "reef"}))
assert [each["event"] for each in events] == ["started", "progress", "progress", "output", "completed"], events
assert events[3]["data"] == {"output": "reef"}, events
`

func TestServeSuitsPraisonAIsClient(t *testing.T) {
	python, packages := testenv.Need(t, "python3"), os.Getenv("PRAISON_TEST_PRAISONAI")
	if packages == "" {
		testenv.Missing(t, "PRAISON_TEST_PRAISONAI names no folder with the praisonai package")
	}
	s := newSite(t).start("./echo", "./picky")
	s.env = append(s.env, "PYTHONPATH="+packages)
	if output, err := s.command(python, "-c", praisonAIClient, s.url, serveKey).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestServeKeepsToItsOpenAPIDescription(t *testing.T) {
	schemathesis := testenv.Need(t, "schemathesis")
	s := newSite(t).start("./echo")
	// The description leaves a recipe's variables to its own schema, so a body that fits it may still be refused.
	output, err := s.command(schemathesis, "run", s.url+"/openapi.json", "--header", "X-API-Key: "+serveKey, "--checks", "all",
		"--exclude-checks", "positive_data_acceptance", "--seed", "1", "--max-examples", "25", "--no-color").CombinedOutput()
	if err != nil || s.requests("") == 0 {
		t.Errorf("%v, after %d requests to the model\n%s", err, s.requests(""), output)
	}
}
