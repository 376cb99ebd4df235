//go:build live

package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"praison/internal/testenv"
)

// startLlama starts llama.cpp's server with the model in PRAISON_LIVE_MODEL, and returns its address.
func startLlama(t *testing.T, window string) string {
	return serveLlama(t, "PRAISON_LIVE_MODEL", "--jinja", "--chat-template-file", cmp.Or(os.Getenv("LLAMA_ARG_CHAT_TEMPLATE_FILE"), "testdata/live/tools.jinja"),
		"--ctx-size", window, "--parallel", "1", "--temp", "0", "--repeat-penalty", "1.1")
}

// serveLlama is startLlama for the model in any variable.
func serveLlama(t *testing.T, variable string, options ...string) string {
	model := os.Getenv(variable)
	if model == "" {
		t.Fatalf("set %s to a .gguf file, or to a Hugging Face repository of them; make test-live gets small ones", variable)
	}
	source := "--hf-repo"
	if strings.HasSuffix(model, ".gguf") {
		source = "--model"
		if !filepath.IsAbs(model) {
			model = filepath.Join("..", "..", model) // from where make runs
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().(*net.TCPAddr)
	listener.Close()

	var log bytes.Buffer
	server := exec.CommandContext(t.Context(), testenv.Need(t, "llama-server"), append(options, source, model, "--port", fmt.Sprint(address.Port))...)
	server.Stderr = &log
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		_ = server.Wait() // it is killed when the test ends
		close(exited)
	}()
	t.Cleanup(func() { <-exited })

	url := "http://" + address.String()
	for {
		if response, err := http.Get(url + "/health"); err == nil {
			response.Body.Close()
			if response.StatusCode == http.StatusOK {
				return url
			}
		}
		select {
		case <-exited:
			t.Fatalf("llama-server ended:\n%s", &log)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func TestLive(t *testing.T) {
	var searches atomic.Int64
	searxng := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/search" || r.FormValue("format") != "json" || r.FormValue("q") == "" {
			http.Error(w, "bad request", http.StatusBadRequest)
			return
		}
		searches.Add(1)
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]any{"query": r.FormValue("q"), "results": []map[string]string{{
			"url": "https://example.com/agents", "title": "AI agents", "content": "An AI agent is a program that uses tools to reach a goal.",
		}}})
	}))
	defer searxng.Close()

	recipe, err := filepath.Abs("testdata/live/recipe")
	if err != nil {
		t.Fatal(err)
	}
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "PRAISON_HOME=" + t.TempDir(),
		"SEARXNG_URL=" + searxng.URL, "LLAMACPP_BASE_URL=" + startLlama(t, "2048"), "PRAISON_MODEL=llamacpp/live"}
	workspace := t.TempDir()
	run := func(args ...string) (gjson.Result, int) {
		var stderr bytes.Buffer
		command := exec.CommandContext(t.Context(), binary(t), append([]string{"recipe", "run", "--json"}, args...)...)
		command.Dir, command.Env, command.Stderr = workspace, env, &stderr
		stdout, _ := command.Output() // the callers judge the exit code
		t.Logf("%s%s", &stderr, stdout)
		return gjson.ParseBytes(stdout), command.ProcessState.ExitCode()
	}

	t.Run("two agents", func(t *testing.T) {
		result, code := run(recipe, "--var", "topic=AI agents")
		brief, _ := os.ReadFile(filepath.Join(workspace, "out", "brief.md"))
		if code != 0 || searches.Load() == 0 || result.Get("metrics.estimated").Bool() ||
			len(brief) == 0 || strings.TrimSpace(string(brief)) != result.Get("output").Str {
			t.Errorf("exit %d after %d searches, with the brief %q", code, searches.Load(), brief)
		}
	})
	t.Run("an array that follows a schema", func(t *testing.T) {
		result, code := run(filepath.Join(recipe, "..", "structured.yaml"))
		if code != 0 || len(result.Get("output.#.name").Array()) != 2 {
			t.Errorf("exit %d with %s", code, result.Get("output"))
		}
	})
	t.Run("a task beyond the window", func(t *testing.T) {
		result, code := run(recipe, "--var", "topic="+strings.Repeat("many words ", 2000))
		if code != 3 || !strings.Contains(result.Get("error").String(), "--ctx-size") {
			t.Errorf("exit %d with %s", code, result.Get("error"))
		}
	})
}

// TestLiveSharedPrefix measures how much of a batch's prompts llama.cpp reuses, when each row of about 200 tokens
// follows the same rubric of about 5,000.
func TestLiveSharedPrefix(t *testing.T) {
	const rows = 20
	table := "answer\n"
	for row := range rows {
		table += strings.Repeat(fmt.Sprintf("%c is a word in this plain and short sentence. ", 'A'+row), 18) + "\n"
	}
	recipe := fmt.Sprintf(`
agents: {grader: {instructions: You grade answers., llm: {model: llamacpp/live, extra_body: {grammar: 'root ::= "pass"'}}}}
steps: [{agent: grader, action: "%s\n\n{{answer}}"}]`, strings.Repeat("A good answer is short and true and also kind. ", 455))
	dir := t.TempDir()
	for name, text := range map[string]string{"rows.csv": table, "r.yaml": recipe} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	env := []string{"HOME=" + t.TempDir(), "PRAISON_HOME=" + t.TempDir(), "LLAMACPP_BASE_URL=" + startLlama(t, "6144")}
	var output []byte
	for _, args := range []string{"recipe run r.yaml --each rows.csv --jobs 50 --out out.jsonl", "runs show last --json"} {
		command := exec.CommandContext(t.Context(), binary(t), strings.Fields(args)...)
		command.Dir, command.Env = dir, env
		var err error
		if output, err = command.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", args, err, output)
		}
	}
	input, cached := gjson.GetBytes(output, "@dig:input_tokens|0").Int(), gjson.GetBytes(output, "@dig:cached_tokens|0").Int()
	t.Logf("%d of %d prompt tokens were reused", cached, input)
	if cached < (rows-1)*5000 {
		t.Error("not every later row reused the rubric")
	}
}

// TestLiveEmbeddings finds passages that have none of the query's words, one of which is beyond the model's window.
func TestLiveEmbeddings(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"r.yaml":    "knowledge: ['*.txt']\nembedding: llamacpp/live\nsteps: [{tool: search_knowledge, args: {query: '{{q}}'}}]",
		"leave.txt": "Everyone has 25 days of paid holiday a year.", "pets.txt": "Dogs may come to the office.",
		"fares.txt": strings.Repeat("train 7:15, £3.20; ", 120),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	env := []string{"HOME=" + t.TempDir(), "PRAISON_HOME=" + t.TempDir(),
		"LLAMACPP_BASE_URL=" + serveLlama(t, "PRAISON_LIVE_EMBEDDER", "--embeddings", "--threads", "1")}
	for query, want := range map[string]string{"vacation allowance": "leave.txt", "puppy": "pets.txt", "railway ticket prices": "fares.txt"} {
		command := exec.CommandContext(t.Context(), binary(t), "recipe", "run", "r.yaml", "--json", "--var", "q="+query)
		command.Dir, command.Env = dir, env
		output, err := command.Output()
		if result := gjson.ParseBytes(output); err != nil || result.Get("output.0.file").Str != want ||
			result.Get("metrics.input_tokens").Int() == 0 || result.Get("metrics.estimated").Bool() {
			t.Errorf("%s: %v\n%s", query, err, output)
		}
	}
}
