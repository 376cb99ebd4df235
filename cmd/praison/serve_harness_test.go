package main

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tidwall/gjson"

	"praison/internal/llm/llmtest"
)

const serveKey = "a-key-for-the-tests-0123456789"

// servedRecipes are the recipes that the tests of recipe serve choose from.
func servedRecipes() map[string]string {
	return map[string]string{
		"echo": `
description: Says it again.
variables: {topic: tides}
agents: {a: {instructions: Repeat.}}
steps: [{name: say, agent: a, action: "<{{topic}}>"}]`,
		"two": `
agents: {a: {instructions: Repeat.}}
steps:
  - {name: first, agent: a, action: "first <{{topic}}>"}
  - {name: second, agent: a, action: "second <{{topic}}> hold"}`,
		"asks": `
agents: {a: {instructions: Repeat.}}
steps:
  - {name: draft, agent: a, action: "<{{topic}}>"}
  - {name: verdict, ask: "Send it?", choices: [send, drop]}
  - {name: last, agent: a, action: "<{{verdict_output}} {{topic}}>"}`,
		"picky": `
agents: {a: {instructions: Repeat.}}
steps: [{name: say, agent: a, action: "<bad>"}]
fail_if: "{{say_output}} == bad"`,
		"traced": `steps: [{run: "echo in:$TRACEPARENT"}]`,
		"keeps": `
steps:
  - {name: files, tool: list_files}
  - {name: notes, tool: search_memory, args: {query: lighthouse}}
  - {tool: write_file, args: {path: "{{topic}}.txt", content: x}}
  - {tool: store_memory, args: {content: "lighthouse {{topic}}"}}`,
	}
}

// site is a home, recipes and a model, on which servers are started one after another.
// The model answers with the last text in angle brackets, and keeps a request that says "hold" until release.
type site struct {
	t       *testing.T
	dir     string
	env     []string
	release func()

	mu    sync.Mutex
	asked []string // the last message of each request

	cmd *exec.Cmd
	url string
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s, released := &site{t: t, dir: t.TempDir()}, make(chan struct{})
	s.release = sync.OnceFunc(func() { close(released) })
	model := llmtest.New(func(r *llmtest.Request) llmtest.Reply {
		s.mu.Lock()
		s.asked = append(s.asked, r.Last())
		s.mu.Unlock()
		if strings.Contains(r.Last(), "hold") {
			<-released
		}
		if strings.Contains(r.Last(), "<refuse>") {
			return llmtest.Reply{Status: http.StatusBadRequest, Text: "refused"}
		}
		text := "nothing"
		if found := regexp.MustCompile(`<([^<>]+)>`).FindStringSubmatch(r.Last()); found != nil {
			text = found[1]
		}
		return llmtest.Reply{Text: text, Usage: &llmtest.Usage{Input: 100_000, Output: 1}}
	})
	t.Cleanup(model.Close)
	t.Cleanup(s.release)
	for name, text := range servedRecipes() {
		if err := os.CopyFS(filepath.Join(s.dir, name), fstest.MapFS{"agents.yaml": {Data: []byte(text)}}); err != nil {
			t.Fatal(err)
		}
	}
	home := filepath.Join(s.dir, "home")
	s.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "PRAISON_HOME=" + home, "OPENAI_BASE_URL=" + model.URL, "PRAISON_SERVE_KEY=" + serveKey}
	return s
}

func (s *site) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), program, args...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

// start starts a server, and waits until it listens.
func (s *site) start(args ...string) *site {
	s.t.Helper()
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		s.t.Fatal(err)
	}
	defer log.Close()
	cmd := s.command(binary(s.t), append([]string{"recipe", "serve", "--port", "0"}, args...)...)
	s.cmd, cmd.Stderr = cmd, log
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	s.await("the server listens", func() bool {
		s.url = regexp.MustCompile(`http://127\.0\.0\.1:\d+\n`).FindString(s.log())
		return s.url != "" || strings.Contains(s.log(), "error:")
	})
	if s.url = strings.TrimSpace(s.url); s.url == "" {
		s.t.Fatal(s.log())
	}
	return s
}

// stop sends a signal, if there is one, and returns the server's exit code.
func (s *site) stop(signal os.Signal) int {
	if signal != nil {
		if err := s.cmd.Process.Signal(signal); err != nil {
			s.t.Fatal(err)
		}
	}
	_ = s.cmd.Wait()
	return s.cmd.ProcessState.ExitCode()
}

func (s *site) log() string {
	text, _ := os.ReadFile(filepath.Join(s.dir, "log"))
	return string(text)
}

func (s *site) await(what string, holds func() bool) {
	s.t.Helper()
	for began := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			s.t.Fatalf("waited in vain until %s\n%s", what, s.log())
		}
	}
}

// requests counts those to the model whose last message has the text.
func (s *site) requests(text string) (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, asked := range s.asked {
		if strings.Contains(asked, text) {
			n++
		}
	}
	return n
}

// open sends a request such as "GET /health" with the key, and with headers as names and values in turn.
func (s *site) open(route, body string, headers ...string) *http.Response {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	request.Header.Set("X-API-Key", serveKey)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	if request.Header.Get("Transfer-Encoding") != "" {
		request.ContentLength = -1
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err, s.log())
	}
	return response
}

// answered is a response whose status was the one wanted.
type answered struct {
	t      *testing.T
	header http.Header
	body   string
}

func (s *site) want(status int, route, body string, headers ...string) answered {
	s.t.Helper()
	response := s.open(route, body, headers...)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || status != 0 && response.StatusCode != status {
		s.t.Fatalf("%s %.100s: status %d, want %d: %s %v\n%s", route, body, response.StatusCode, status, text, err, s.log())
	}
	return answered{s.t, response.Header, string(text)}
}

func (a answered) get(path string) string { return gjson.Get(a.body, path).String() }

// has checks paths and values, given in turn.
func (a answered) has(pairs ...string) answered {
	a.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := a.get(pairs[i]); got != pairs[i+1] {
			a.t.Errorf("%s is %q, want %q: %s", pairs[i], got, pairs[i+1], a.body)
		}
	}
	return a
}

func runOf(recipe, topic string) string {
	return `{"recipe": "` + recipe + `", "input": {"topic": "` + topic + `"}}`
}

// submit begins a run without waiting for it, and returns its path.
func (s *site) submit(recipe, topic string, headers ...string) string {
	s.t.Helper()
	return s.want(202, "POST /v1/recipes/run", runOf(recipe, topic), append(headers, "Prefer", "respond-async")...).header.Get("Location")
}

// reaches waits until the run at a path has a status.
func (s *site) reaches(run, status string) (last answered) {
	s.t.Helper()
	s.await(run+" is "+status, func() bool {
		last = s.want(200, "GET "+run, "")
		return last.get("status") == status
	})
	return last
}

// eventsOf returns the lines of a stream's ids and event names, up to the first line that has until.
func eventsOf(stream io.Reader, until string) string {
	var seen []string
	for lines := bufio.NewScanner(stream); lines.Scan(); {
		if field, value, _ := strings.Cut(lines.Text(), ": "); field == "id" || field == "event" {
			seen = append(seen, value)
		}
		if strings.Contains(lines.Text(), until) {
			break
		}
	}
	return strings.Join(seen, " ")
}
