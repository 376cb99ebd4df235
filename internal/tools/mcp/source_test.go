package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/tools"
)

const pass = "open sesame/4321"

func command(name, mode string, args ...string) Server {
	self, _ := os.Executable()
	return Server{Name: name, Command: self, Args: args, Env: map[string]string{"STAND_IN": mode}}
}

func registry(t *testing.T, servers ...Server) *tools.Registry {
	r := tools.NewRegistry(New(Options{Servers: servers, Dir: t.TempDir(), Taken: func(name string) bool { return name == "read_file" },
		Env: guard.NewEnv(map[string]string{"PASS": pass, "OPENAI_API_KEY": "for-the-model", "GIVEN_TOKEN": "given"})}))
	t.Cleanup(func() { r.Close() })
	return r
}

func call(ctx context.Context, r *tools.Registry, name string) (tools.Result, error) {
	found, err := r.Open(ctx, []string{name})
	if err != nil {
		return tools.Result{}, err
	}
	if len(found[name]) != 1 {
		return tools.Result{}, errors.New("no single tool is named " + name)
	}
	return found[name][0].Call(ctx, nil, json.RawMessage(`{"n":9007199254740993}`))
}

// says checks a call's text, or its error after "error: ", against a pattern, and returns it.
func says(t *testing.T, r *tools.Registry, name, pattern string) string {
	t.Helper()
	result, err := call(t.Context(), r, name)
	if err != nil {
		result.Text = "error: " + err.Error()
	}
	if !regexp.MustCompile(pattern).MatchString(result.Text) || strings.Contains(result.Text, "sesame") && name != "a.env" {
		t.Errorf("%s gives %q, want %s and no password", name, result.Text, pattern)
	}
	return result.Text
}

func TestNames(t *testing.T) {
	r := registry(t, command("a", "plain"), command("echo", "plain"))
	found, err := r.Open(t.Context(), []string{"a", "echo", "read_file"})
	if err != nil || len(found["a"]) != 14 || len(found["echo"]) != 14 || found["read_file"] != nil {
		t.Fatalf("want every page of both servers, and no built-in's name; got %v, %v", found, err)
	}
	seen := map[string]bool{}
	for _, tool := range append(found["a"], found["echo"]...) {
		if seen[tool.Name] || !regexp.MustCompile(`^[A-Za-z_][\w-]{0,63}$`).MatchString(tool.Name) {
			t.Errorf("a provider would refuse %q", tool.Name)
		}
		seen[tool.Name] = true
		if changes := tool.Effects&tools.Changes != 0; changes == strings.HasSuffix(tool.Name, "pid") {
			t.Errorf("%s has effects %b", tool.Name, tool.Effects)
		}
	}
	for name, own := range map[string]string{"a_read_file": "read_file", "a.read_file": "read_file", "files_read": "files_read",
		"files.read": "files.read", "a_files_read": "files.read", "_3d_model": "3d/model", "a_echo": "echo", "echo.echo": "echo"} {
		says(t, r, name, "^"+own+` {"n":9007199254740993}$`)
	}
}

func TestResults(t *testing.T) {
	server := command("a", "plain")
	server.Env["MINE"] = "${GIVEN_TOKEN}:${UNSET:-default}:$${KEPT}:$PLAIN"
	r := registry(t, server)
	if _, err := call(t.Context(), r, "refuse"); err == nil || err.Error() != "no such order" || tools.Broken(err) {
		t.Errorf("an error result gives %v, want an answer", err)
	}
	if got, _ := call(t.Context(), r, "structured"); got.Text != `{"id":9007199254740993}` || !got.JSON {
		t.Errorf("structured content gives %+v", got)
	}
	found, _ := r.Open(t.Context(), []string{"echo"})
	if got := found["echo"][0].Instructions; got != "The MCP server a says of its tools:\nCall pid first." {
		t.Errorf("the instructions are %q", got)
	}
	if _, err := found["echo"][0].Call(t.Context(), nil, []byte(`{"text":"key: [REDACTED]"}`)); fault.StatusOf(err) != fault.Denied {
		t.Errorf("writing the mask back gives %v", err)
	}
	got, _ := call(t.Context(), r, "media")
	if note := "[image: image/png, 3 bytes]\n[audio: audio/wav, 4 bytes, which cannot be shown]\n" +
		"[resource x:text]\n[resource x:blob: binary, 1 bytes, which cannot be shown]"; got.Text != "[notes](file:///notes)\ninside" ||
		got.Note != note || got.Incomplete == "" || len(got.Images) != 1 {
		t.Errorf("media give %+v", got)
	}
	if env := says(t, r, "a.env", `MINE=given:default:\$\{KEPT\}:\$PLAIN`); strings.Contains(env, "for-the-model") {
		t.Errorf("the server got a secret that the recipe did not give it: %s", env)
	}
}

func TestStructuredContent(t *testing.T) {
	c := newClient(Server{}, &Options{Env: guard.NewEnv(nil)})
	defer c.close()
	for _, test := range []struct {
		texts      []string
		structured string
		want       tools.Result
	}{
		{[]string{"Found 2 rows."}, `{"rows":[1,2]}`, tools.Result{Text: `{"rows":[1,2]}`, JSON: true, Note: "Found 2 rows.", NoteFirst: true}},
		{[]string{`{"b": 2, "a": 1}`}, `{"a":1,"b":2}`, tools.Result{Text: `{"b": 2, "a": 1}`, JSON: true}},
		{[]string{"12"}, `{"result":"12"}`, tools.Result{Text: "12"}},
		{[]string{"12"}, `{"result":12}`, tools.Result{Text: "12"}},
		{[]string{"a", `{"b": 1}`}, `{"result":["a",{"b":1}]}`, tools.Result{Text: `{"result":["a",{"b":1}]}`, JSON: true, NoteFirst: true}},
		{[]string{"a"}, `{"result":["a"]}`, tools.Result{Text: `{"result":["a"]}`, JSON: true, NoteFirst: true}},
		{[]string{"Done."}, `null`, tools.Result{Text: "Done."}},
	} {
		reply := &sdk.CallToolResult{StructuredContent: json.RawMessage(test.structured)}
		for _, text := range test.texts {
			reply.Content = append(reply.Content, &sdk.TextContent{Text: text})
		}
		if got, err := c.result(reply); err != nil || !reflect.DeepEqual(got, test.want) {
			t.Errorf("%q with %s gives %+v, %v", test.texts, test.structured, got, err)
		}
	}
}

func TestOnlyServersInUseStartAndTogether(t *testing.T) {
	r := registry(t, command("a", "meet", "a", "b"), command("b", "meet", "b", "a"), command("unused", "crash", "${UNSET}"))
	if catalog, err := r.Catalog(t.Context(), false); err != nil || catalog.Doubt("unused.x").Group != "unused" {
		t.Errorf("listing gives %v, %v", catalog, err)
	}
	defer says(t, r, "a.ecoh", `^error: the MCP server a has no tool "ecoh"; did you mean "a.echo"`)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	if found, err := r.Open(ctx, []string{"a.echo", "b"}); err != nil || len(found) != 2 {
		t.Errorf("got %v, %v", found, err)
	}
}

func TestServerInheritsNoSecret(t *testing.T) {
	const key = "sk-made-up-0123456789"
	env := guard.NewEnv(map[string]string{"LANG": "C", "OPENAI_API_KEY": key, "AUTH_HEADER": "Bearer " + key, "MY_LLM": "listed-in-config",
		"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "http.extraheader", "GIT_CONFIG_VALUE_0": "Authorization: Basic abc"}, "listed-in-config")
	c := newClient(Server{Env: map[string]string{"GIVEN": "${OPENAI_API_KEY}"}}, &Options{Env: env})
	defer c.close()
	if got, want := strings.Join(c.environ(), " "), "LANG=C GIVEN="+key; got != want {
		t.Errorf("the server gets %s, want %s", got, want)
	}
}

func TestOldAndNewHandshakes(t *testing.T) {
	r := registry(t, command("old", "old"), command("new", "new"))
	says(t, r, "old.echo", "^echo")
	says(t, r, "new.echo", "^echo")
}

func TestFailedStarts(t *testing.T) {
	for want, c := range map[string]struct {
		Server
		status fault.Status
	}{
		"did not start: it ended with exit status 3, after printing:\n  cannot log in with ${PASS}": {command("a", "crash", "${PASS}"), fault.Failed},
		"does not end":                {command("a", "endless"), fault.Failed},
		"needs the variable UNSET":    {command("a", "plain", "${UNSET}"), fault.MissingDeps},
		`needs the program "${PASS}"`: {Server{Name: "a", Command: "${PASS}"}, fault.MissingDeps},
		"its arguments go in args":    {Server{Name: "a", Command: "npx -y server"}, fault.MissingDeps},
		`the url "${PASS}"`:           {Server{Name: "a", URL: "${PASS}"}, fault.Invalid},
	} {
		if _, err := call(t.Context(), registry(t, c.Server), "a"); fault.StatusOf(err) != c.status || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v (%v), want %q", err, fault.StatusOf(err), want)
		}
	}
}

func TestStartCanBeInterrupted(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := call(ctx, registry(t, command("a", "mute")), "a"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestServerOutlivesAHangAndComesBackAfterADeath(t *testing.T) {
	t.Parallel()
	r := registry(t, command("a", "linger"))
	first := says(t, r, "pid", `^\d+$`)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := call(ctx, r, "hang"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a hang gives %v", err)
	}
	says(t, r, "pid", "^"+first+"$")
	says(t, r, "die", `(?s)^error: the MCP server a failed: it ended with exit status 7.*out of luck`)
	second := says(t, r, "pid", `^\d+$`)
	r.Close()
	pid, _ := strconv.Atoi(second)
	if process, err := os.FindProcess(pid); first == second || err == nil && process.Signal(syscall.Signal(0)) == nil {
		t.Errorf("server %s, after %s, must be new and must end with the source", second, first)
	}
}

func TestHTTP(t *testing.T) {
	var handler atomic.Pointer[sdk.StreamableHTTPHandler]
	var goodbyes atomic.Int32
	restart := func() {
		server := standIn("plain")
		handler.Store(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	}
	restart()
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the headers went to another address") }))
	defer elsewhere.Close()
	mux := http.NewServeMux()
	mux.Handle("/moved", http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	mux.Handle("/sse", sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return standIn("plain") }, nil))
	mux.Handle("/events", sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return standIn("plain") }, nil))
	var requests atomic.Int32
	mux.HandleFunc("/busy/sse", func(w http.ResponseWriter, r *http.Request) { // streamable, and refuses every other request
		if requests.Add(1)%2 == 1 {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		handler.Load().ServeHTTP(w, r)
	})
	mux.HandleFunc("/spent", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+pass {
			http.Error(w, "refused "+r.URL.RawQuery, http.StatusUnauthorized)
			return
		}
		if r.Method == http.MethodDelete {
			goodbyes.Add(1)
		}
		handler.Load().ServeHTTP(w, r)
	})
	web := httptest.NewServer(mux)
	defer web.Close()
	headers := map[string]string{"Authorization": "Bearer ${PASS}"}
	r := registry(t,
		Server{Name: "a", URL: web.URL + "/mcp", Headers: headers},
		Server{Name: "legacy", URL: web.URL + "/sse"},
		Server{Name: "events", URL: web.URL + "/events"},
		Server{Name: "busy", URL: web.URL + "/busy/sse"},
		Server{Name: "spent", URL: web.URL + "/spent"},
		Server{Name: "keyless", URL: web.URL + "/mcp"},
		Server{Name: "lost", URL: web.URL + "/nothing/${PASS}"},
		Server{Name: "moved", URL: web.URL + "/moved", Headers: headers})
	defer r.Close()
	says(t, r, "a.header", `^Bearer \[REDACTED\]$`)
	restart()
	says(t, r, "a.echo", "^echo")
	says(t, r, "legacy.echo", "^echo")
	says(t, r, "events.echo", "^echo")
	says(t, r, "busy.echo", `^echo {"n":9007199254740993}$`)
	says(t, r, "spent", "429 Too Many Requests")
	says(t, r, "keyless", "401 Unauthorized; check its headers")
	if _, err := call(t.Context(), r, "keyless"); !errors.Is(err, fault.ErrFatal) || fault.StatusOf(err) != fault.MissingDeps {
		t.Errorf("a bad key does not stop a batch: %v", err)
	}
	says(t, r, "lost", "404 Not Found; check its url")
	says(t, r, "moved", "redirects to")
	brief := registry(t, Server{Name: "a", URL: web.URL + "/mcp", Headers: headers})
	says(t, brief, "a.echo", "^echo")
	if before := goodbyes.Load(); brief.Close() != nil || goodbyes.Load() != before+1 {
		t.Error("closing the source did not end the session")
	}
	web.Listener.Close()
	web.CloseClientConnections()
	if _, err := call(t.Context(), r, "a.echo"); !tools.Broken(err) {
		t.Errorf("a server that is gone gives %v", err)
	}
}

func TestSchemaOf(t *testing.T) {
	for given, want := range map[string]string{
		`null`: `{"properties":{},"type":"object"}`,
		`{"type":"object","properties":null,"required":null}`:                                                                            `{"properties":{},"type":"object"}`,
		`{"$schema":"http://json-schema.org/draft-04/schema#","properties":{"n":{"type":"number","minimum":0,"exclusiveMinimum":true}}}`: `{"properties":{"n":{"type":"number"}},"type":"object"}`,
		`{"properties":{"to":{"type":"array","items":{"type":"string","pattern":"^(?!x)"}}},"required":["to"]}`:                          `{"properties":{"to":{"items":{"type":"string"},"type":"array"}},"required":["to"],"type":"object"}`,
		`{"properties":{"id":{"pattern":"^a"}}}`:                                                                                         `{"properties":{"id":{"pattern":"^a"}},"type":"object"}`,
	} {
		var remote any
		if err := json.Unmarshal([]byte(given), &remote); err != nil {
			t.Fatal(err)
		}
		if got := string(schemaOf(remote)); got != want {
			t.Errorf("%s\n got %s\nwant %s", given, got, want)
		}
	}
}
