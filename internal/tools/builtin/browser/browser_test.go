package browser

import (
	"bytes"
	"fmt"
	"html"
	"image/png"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/testenv"
	"praison/internal/tools"
	"praison/internal/tools/builtin/web/webtest"
)

type args = webtest.Args

func TestMain(m *testing.M) { webtest.WithoutDNS(m) }

func newRun(t *testing.T, hosts ...string) *webtest.Run {
	vars := map[string]string{"PATH": os.Getenv("PATH"), pathVariable: os.Getenv(pathVariable), "SOME_API_KEY": "0123456789abcdef"}
	if _, err := Find(guard.NewEnv(vars)); err != nil {
		testenv.Missing(t, err.Error())
	}
	return webtest.NewRun(t, Tools(), vars, hosts...)
}

func site(t *testing.T, pages map[string]string) *httptest.Server {
	return webtest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		switch body, ok := pages[r.URL.Path]; {
		case ok:
			fmt.Fprint(w, body)
		case r.URL.Path == "/echo":
			_ = r.ParseForm()
			fmt.Fprintf(w, "<p>%s %s</p>", r.Method, html.EscapeString(fmt.Sprint(r.Form)))
		case r.URL.Path == "/slow":
			time.Sleep(300 * time.Millisecond)
			fmt.Fprint(w, "late words")
		case r.URL.Path == "/go":
			http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
		case r.URL.Path == "/file":
			w.Header().Set("Content-Disposition", "attachment")
			fmt.Fprint(w, "data")
		case r.URL.Path == "/busy":
			http.Error(w, "slow down", http.StatusTooManyRequests)
		default:
			http.NotFound(w, r)
		}
	})
}

func open(url string) args           { return args{"action": "open", "url": url} }
func click(target any) args          { return args{"action": "click", "target": target} }
func write(target, text string) args { return args{"action": "type", "target": target, "text": text} }

func TestUsingPages(t *testing.T) {
	t.Parallel()
	s := site(t, map[string]string{
		"/": `<title>Shop</title><h1>Order</h1><p hidden>unseen</p><p id=late></p>
			<form action=/echo method=post>
			<label>Name <input name=who value=old></label><input type=password name=pin placeholder=PIN>
			<select name=size><option>Small<option value=l>Large</select><input type=checkbox name=gift>
			<input type=date name=day><button>Send</button></form>
			<a href=/second target=_blank>More</a><div id=host></div>
			<script>fetch("/slow").then(r => r.text()).then(text => late.textContent = text)
			host.attachShadow({mode: "open"}).innerHTML = "<button onclick='this.textContent=confirm(1+1)'>Shade</button>"</script>`,
		"/second":  `<h1>Second</h1><button onclick="window.close()">Done</button>`,
		"/covered": `<button>Under</button><div style="position:fixed;inset:0">Cookie wall</div>`,
	})
	r := newRun(t, s.URL)
	r.WantError("browser", click(1), fault.Failed, "no page is open")
	first := r.Want("browser", open(s.URL), "Title: Shop", "# Order", "late words", `[1] (text Name: "old")`,
		"[3] (list size: Small (chosen) / Large)", "[6] (button) Send", "[7] [More]("+s.URL+"/second)")
	if strings.Contains(first.Text, "unseen") || !r.Guard.Vouched(s.URL+"/second") {
		t.Errorf("hidden text was shown, or the link was not vouched for:\n%s", first.Text)
	}
	r.Want("browser", write("1", "Zoë 你好"), `"Zoë 你好"`)
	r.Want("browser", write("[name=pin]", "1234"), "(password PIN: filled)")
	r.Want("browser", write("3", "large"), "Large (chosen)")
	r.WantError("browser", write("3", "huge"), "", "no such option")
	r.WantError("browser", write("5", "tomorrow"), "", "standard form")
	r.Want("browser", write("5", "2030-01-02"))
	r.Want("browser", click(4), "gift: checked")
	r.Want("browser", click(8), `dialog, which was accepted: "2"`, "(button) true")
	r.WantError("browser", click(99), "", "not on the page")
	r.WantError("browser", click("input"), "", "matches 4 elements")
	r.Want("browser", click(7), "# Second")
	r.Want("browser", click(1), "# Order")

	shot := r.Want("browser", args{"action": "screenshot", "target": "h1"})
	if size, err := png.DecodeConfig(bytes.NewReader(shot.Images[0].Data)); err != nil || size.Width != windowWidth {
		t.Errorf("screenshot: %v, %v", size, err)
	}
	r.Want("browser", args{"action": "type", "target": 2, "text": "42", "submit": true},
		"POST map[day:[2030-01-02] gift:[on] pin:[42] size:[l] who:[Zoë 你好]]")

	r.Want("browser", open(s.URL+"/covered"))
	r.WantError("browser", click(1), "", "covered", "Cookie wall")
	r.WantError("browser", open(s.URL+"/none"), "", "404")
	r.WantError("browser", open(s.URL+"/busy"), fault.Failed, "429")
	r.WantError("browser", open(s.URL+"/file"), "", "download")
}

func TestStepsKeepTheirPages(t *testing.T) {
	t.Parallel()
	s := site(t, map[string]string{"/a": "page A<script>document.cookie = 'in=A'</script>", "/b": "<script>document.write('B ' + document.cookie)</script>"})
	r := newRun(t, s.URL)
	for _, c := range []struct{ step, args, want string }{
		{"each[1]/open", `{"action": "open", "url": "` + s.URL + `/a"}`, "page A"},
		{"each[2]/open", `{"action": "open", "url": "` + s.URL + `/b"}`, "B in=A"},
		{"each[1]/open", `{"action": "read"}`, "page A"},
		{"each[2]/read", `{"action": "read"}`, "B in=A"},
		{"last", `{"action": "read"}`, "B in=A"},
	} {
		got, err := r.Call(journal.At(t.Context(), journal.Addr{Step: c.step}), Tools()[0], []byte(c.args))
		if !strings.Contains(got.Text, c.want) {
			t.Errorf("%s: got %q, %v", c.step, got.Text, err)
		}
	}
}

func TestHostRules(t *testing.T) {
	t.Parallel()
	closed := webtest.Serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was reached", r.URL) })
	udp, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer udp.Close()
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()
	file := filepath.Join(t.TempDir(), "note.txt")
	if err := os.WriteFile(file, []byte("private"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := site(t, map[string]string{
		"/": strings.NewReplacer("HOST", closed.Listener.Addr().String(), "UDP", udp.LocalAddr().String()).Replace(
			`<a href="http://HOST/link">Away</a><img src="http://HOST/image"><iframe src="http://HOST/frame"></iframe><script>
			fetch("http://HOST/fetch"); new WebSocket("ws://HOST/socket"); navigator.sendBeacon("http://HOST/beacon")
			new Worker(URL.createObjectURL(new Blob(['fetch("http://HOST/worker")'])))
			const peer = new RTCPeerConnection({iceServers: [{urls: "stun:UDP"}]})
			peer.createDataChannel("x"); peer.setLocalDescription()</script>`),
	})
	r := newRun(t, s.URL, untrusted.URL)
	hint := "--allow-host " + closed.Listener.Addr().String()

	if got := r.Want("browser", open(s.URL), "Note: a part of the page was not loaded"); got.Incomplete == "" || strings.Contains(got.Text, "Note:") {
		t.Errorf("a step would take this for the whole page: %+v", got)
	}
	if !strings.Contains(r.Notices(), hint) {
		t.Errorf("the user was told %q", r.Notices())
	}
	r.WantError("browser", click(1), fault.Denied, hint)
	r.WantError("browser", open(closed.URL), fault.Denied, hint)
	r.WantError("browser", open(strings.Replace(closed.URL, "http", "https", 1)), fault.Denied, hint)
	r.WantError("browser", open(s.URL+"/go?to="+closed.URL), fault.Denied, hint)
	r.WantError("browser", open(s.URL+"/go?to=file://"+file), fault.Failed, "UNSAFE_REDIRECT")
	r.WantError("browser", open("file://"+file), "", "not an http or https URL")
	r.WantError("browser", open(untrusted.URL), fault.Failed, "CERT")

	_ = udp.SetReadDeadline(time.Now().Add(time.Millisecond))
	if _, from, err := udp.ReadFrom(make([]byte, 1)); err == nil {
		t.Errorf("a packet came from %s", from)
	}
}

func TestAfterPrivateData(t *testing.T) {
	t.Parallel()
	form := site(t, map[string]string{"/": `<input><a href="/next">Next</a>`, "/next": "next page"})
	named := site(t, nil)
	// A rule for the address lets localhost be reached without allowing it by name.
	r := newRun(t, form.URL, named.URL)
	address := strings.Replace(form.URL, "127.0.0.1", "localhost", 1)
	r.Want("browser", open(address))
	r.Guard.SawPrivate()
	r.WantError("browser", write("1", "secret"), fault.Denied, "may not send text")
	r.WantError("browser", open(address+"/next?secret"), fault.Denied, "private data")
	r.Want("browser", open(address+"/next"), "next page")

	r.Want("browser", open(named.URL+"/echo?x="+address+"/secret"), address+"/secret")
	r.WantError("browser", open(address+"/secret"), fault.Denied, "private data")
}

func TestLifetime(t *testing.T) {
	t.Parallel()
	s := site(t, map[string]string{"/": `<button onclick="for(;;);">Hang</button>`})
	r := newRun(t, s.URL)
	running := func() *chromium {
		found, _ := tools.State[*session](r.Run, sessionKey{}, nil)
		return found.chromium
	}
	r.Want("browser", open(s.URL))
	first := running()
	r.Timeout = 300 * time.Millisecond
	r.WantError("browser", click(1), fault.Failed, "timed out")
	r.Timeout = 0
	r.Want("browser", open(s.URL), "Hang")
	second := running()
	if err := r.Guard.Close(); err != nil {
		t.Fatal(err)
	}
	for _, c := range []*chromium{first, second} {
		if _, err := os.Stat(c.dir); err == nil || !c.lost() {
			t.Errorf("%s, or its browser, is left", c.dir)
		}
	}
}

func TestFind(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems have places that do not depend on PATH")
	}
	dir := t.TempDir()
	program := filepath.Join(dir, "google-chrome")
	if err := os.WriteFile(program, []byte("#!/bin/sh\necho \"no luck$SOME_API_KEY.\" >&2; exit 1"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, vars := range []map[string]string{{"PATH": dir}, {pathVariable: program}} {
		vars["SOME_API_KEY"] = "key"
		webtest.NewRun(t, Tools(), vars).WantError("browser", open("localhost"), fault.Failed, "cannot start "+program, "no luck.")
	}
	for _, vars := range []map[string]string{{}, {"PATH": dir, pathVariable: program + "x"}} {
		webtest.NewRun(t, Tools(), vars).WantError("browser", open("localhost"), fault.MissingDeps, pathVariable)
	}
}
