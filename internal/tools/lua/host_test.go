package lua

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"praison/internal/fault"
	"praison/internal/testenv"
	"praison/internal/tools"
)

// serve starts a server, and a run that may reach it and knows it as env.URL.
func (r *rig) serve(handler http.HandlerFunc, hosts ...string) *httptest.Server {
	server := httptest.NewServer(handler)
	r.Cleanup(server.Close)
	r.newRun(map[string]string{"URL": server.URL}, append(hosts, server.Listener.Addr().String())...)
	return server
}

func echo(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	fmt.Fprintf(w, "%s %s|%s|%s|%s", req.Method, req.URL, req.Header.Get("Content-Type"), req.Header.Get("X-Key"), body)
}

func TestHTTP(t *testing.T) {
	r := newRig(t, `
function get() return http.get(env.URL .. "/" .. http.escape("a/b c") .. "?x=1", { query = { q = "a&b", n = { 1, 2 } }, headers = { ["x-key"] = "k" } }).body end
function post() return http.post(env.URL, { json = { a = json.object() } }).body end
function form() return http.request("put", env.URL, { form = { a = "1 2" } }).body end
function missing() local res = http.get(env.URL .. "/missing"); return { res.ok, res.status, res.headers["x-why"], res:json().n } end
function slow() return http.get(env.URL .. "/slow", { timeout = 0.02 }) end
function moved() return http.get(env.URL .. "/moved", { headers = { ["X-Key"] = "k" } }).body end
function two() return http.post(env.URL, { json = 1, body = "" }) end`)
	other := httptest.NewServer(http.HandlerFunc(echo))
	defer other.Close()
	server := r.serve(func(w http.ResponseWriter, req *http.Request) {
		switch req.URL.Path {
		case "/missing":
			w.Header().Set("X-Why", "gone")
			http.Error(w, `{"n": 1}`, http.StatusNotFound)
		case "/slow":
			<-req.Context().Done()
		case "/moved":
			http.Redirect(w, req, other.URL, http.StatusFound)
		default:
			echo(w, req)
		}
	}, other.Listener.Addr().String())
	r.expect("get", "", "GET /a%2Fb%20c?x=1&n=1&n=2&q=a%26b||k|")
	r.expect("post", "", `POST /|application/json||{"a":{}}`)
	r.expect("form", "", "PUT /|application/x-www-form-urlencoded||a=1+2")
	r.expect("missing", "", `[false,404,"gone",1]`)
	r.expect("moved", "", "GET /|||")
	r.expectError("slow", "", fault.Failed, "no answer within 20ms")
	r.expectError("two", "", fault.Failed, "json and body")

	r.newRun(map[string]string{"URL": server.URL})
	r.expectError("get", "", fault.Denied, "--allow-host")
}

// TestCallsWaitTogether has a server that answers nobody until all have asked.
func TestCallsWaitTogether(t *testing.T) {
	const calls = 8
	r := newRig(t, `
local order = ""
function fetch(n) order = order .. n; return select(2, pcall(http.get, env.URL)).body end
function began() return order end`)
	var arrived sync.WaitGroup
	arrived.Add(calls)
	r.serve(func(w http.ResponseWriter, _ *http.Request) {
		arrived.Done()
		arrived.Wait()
		fmt.Fprint(w, "all here")
	})
	tool := r.tool("fetch")
	var wg sync.WaitGroup
	for i := range calls {
		started := make(chan struct{})
		ctx := tools.WithStarted(t.Context(), sync.OnceFunc(func() { close(started) }))
		wg.Go(func() {
			if result, err := r.run.Call(ctx, tool, fmt.Appendf(nil, `{"n":%d}`, i)); err != nil || result.Text != "all here" {
				t.Errorf("got %q, %v", result.Text, err)
			}
		})
		<-started
	}
	wg.Wait()
	r.expect("began", "", "01234567")
}

func TestSh(t *testing.T) {
	testenv.Need(t, "sh")
	r := newRig(t, `
function run(value) return sh.run({ "sh", "-c", 'cat; printf "%s|$A|$SHOP_KEY" "$1"; echo no >&2; exit 3', "sh", value }, { stdin = "in|", env = { A = 1 } }) end
function line() return sh.run("ls -l") end
function hole(a) return sh.run({ "echo", nil, a }) end
function slow() return sh.run({ "sh", "-c", "sleep 100" }, { timeout = 0.05 }) end`)
	r.expect("run", `{"value":"$(date); *"}`, `{"ok":false,"code":3,"stdout":"in|$(date); *|1|","stderr":"no\n",`+
		`"note":"commands do not get $SHOP_KEY; permissions.env in the recipe passes a variable on"}`)
	r.expectError("line", "", fault.Failed, "list of arguments")
	r.expectError("hole", `{"a":"x"}`, fault.Failed, "holds a nil value")
	r.expectError("slow", "", fault.Failed, "timed out")
	if !r.run.Guard.Private() {
		t.Error("a command's output does not count as private")
	}
}

// tape answers a request that it has seen.
type tape map[string]json.RawMessage

func (t tape) Exchange(_ context.Context, name string, _ tools.Effects, request json.RawMessage, do func() (json.RawMessage, error)) (reply json.RawMessage, err error) {
	key := name + string(request)
	if t[key] == nil {
		t[key], err = do()
	}
	return t[key], err
}

func TestARecordingAnswersHostCalls(t *testing.T) {
	testenv.Need(t, "sh")
	r := newRig(t, `function both()
  local res = http.get(env.URL, { headers = { Authorization = env.SHOP_KEY } })
  return { res.body:byte(1, -1) }
end
function once() return sh.run({ "sh", "-c", "echo x >> runs; cat runs" }).stdout end`)
	server := r.serve(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Set-Cookie", "session=1")
		fmt.Fprint(w, "\xff\x00")
	})
	recording := tape{}
	r.run.Tape = recording
	for range 2 {
		r.expect("both", "", "[255,0]")
		r.expect("once", "", "x\n")
		server.Close()
	}
	for _, unwanted := range []string{"sk-0123", "session", "date"} {
		if text := fmt.Sprintf("%s", recording); strings.Contains(text, unwanted) {
			t.Errorf("the recording holds %s: %s", unwanted, text)
		}
	}
}

// TestDefinitionsMatchTheModules holds the editor's view to what a state has.
func TestDefinitionsMatchTheModules(t *testing.T) {
	r := newRig(t, `function compare(text)
  local defined, count = {}, 0
  assert(load(text, "definitions", "t", defined))()
  for name, value in pairs(defined) do
    assert(type(_G[name]) == type(value), name)
    if type(value) == "table" then
      for key in pairs(value) do assert(rawget(_G[name], key), name .. "." .. key .. " does not exist") end
      for key in pairs(_G[name]) do assert(text:find(name .. "." .. key, 1, true), name .. "." .. key .. " is not defined") end
    end
    count = count + 1
  end
  return count
end`)
	args, err := json.Marshal(map[string]string{"text": Definitions()})
	must(t, err)
	r.expect("compare", string(args), "12")
}
