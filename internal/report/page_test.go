package report

import (
	"bytes"
	"context"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"praison/internal/agent"
	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/runner"
	"praison/internal/testenv"
	"praison/internal/tools"
)

func TestPageInChromium(t *testing.T) {
	program := testenv.Need(t, "chromium", "chromium-browser", "google-chrome")
	const markup = "\n" + `</pre></title>"'><script>window.ran = 1</script><img src=/leak onerror="window.ran = 1">&amp;`
	var dot bytes.Buffer
	if err := png.Encode(&dot, image.NewGray(image.Rect(0, 0, 3, 3))); err != nil {
		t.Fatal(err)
	}
	runs := journal.Runs(t.TempDir())
	step, round, call := journal.Addr{Step: "s<i>"}, journal.Addr{Step: "s<i>", Round: 1}, journal.Addr{Step: "s<i>", Round: 1, Call: 1}
	appendTo(t, runs,
		journal.Event{Type: journal.RunStart, Version: 1, Name: markup},
		journal.Event{Type: journal.RunInput, Data: runner.Input{Text: markup}},
		journal.Event{Type: journal.StepStart, Addr: step, Name: markup},
		journal.Event{Type: journal.Prompt, Addr: round, Data: agent.Prompt{Messages: []llm.Message{{Role: llm.User, Text: markup}}}},
		journal.Event{Type: journal.ModelReply, Addr: round, Name: markup, Status: fault.Success, Data: llm.Reply{Message: llm.Message{Text: markup}}},
		journal.Event{Type: journal.ToolStart, Addr: call, Name: markup, Data: agent.CallStart{Args: markup}},
		journal.Event{Type: journal.ToolEnd, Addr: call, Status: fault.Success, Data: agent.CallEnd{Result: tools.Result{Text: markup,
			Images: []tools.Image{{MIME: "image/png", Data: dot.Bytes()}, {MIME: markup}}}}},
		journal.Event{Type: journal.StepEnd, Addr: step, Status: fault.Failed, Error: markup},
		journal.Event{Type: journal.RunEnd, Status: fault.Failed, Error: markup})
	var page bytes.Buffer
	if err := Page(&page, runs, read(t, runs)); err != nil {
		t.Fatal(err)
	}
	var leaks atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/leak" {
			leaks.Add(1)
		}
		_, _ = w.Write(page.Bytes())
	}))
	defer server.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	ctx, stop := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program),
		chromedp.WindowSize(1200, 800), chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	defer stop()
	ctx, closeTab := chromedp.NewContext(ctx)
	defer closeTab()
	do := func(action chromedp.Action[chromedp.Void]) {
		t.Helper()
		if err := chromedp.Do(ctx, action); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(script, want string) {
		t.Helper()
		got, err := chromedp.Run(ctx, chromedp.Evaluate[string]("String("+script+")", chromedp.EvalAwaitPromise))
		if err != nil || got != want {
			t.Errorf("%s is %q, not %q (%v)", script, got, want, err)
		}
	}
	const shown = `[...document.querySelectorAll("section pre")].filter(e => e.checkVisibility()).map(e => e.textContent).join("|")`
	do(chromedp.Navigate(server.URL))
	expect(shown, "")
	do(chromedp.Click("li.model > details > summary"))
	expect(shown, markup+"|"+markup)
	do(chromedp.Click("li.tool > details > summary"))
	expect(shown, markup+"|"+markup+"|"+markup+"|"+markup)
	expect(`[...document.images].map(e => e.naturalWidth)`, "3,0")
	expect(`[window.ran, document.scripts.length]`, ",0")

	// The style sheet passes the policy, so bars of any depth share an axis: the call took the sixth of eight seconds.
	expect(`new Set([...document.querySelectorAll("svg")].map(e => Math.round(e.getBoundingClientRect().x))).size`, "1")
	expect(`(bar => [bar.x, bar.width].map(n => Math.round(8 * n.baseVal.value / bar.ownerSVGElement.clientWidth)))(document.querySelector(".tool rect"))`, "5,1")

	// Even markup that got into the page could neither run nor fetch.
	ran, err := chromedp.Run(ctx, chromedp.Evaluate[bool](`new Promise(done => {
		document.body.insertAdjacentHTML("beforeend", '<img src=/leak onerror="window.ran = 1">')
		document.body.lastChild.addEventListener("error", () => setTimeout(() => done(!!window.ran)))
	})`, chromedp.EvalAwaitPromise))
	if err != nil || ran || leaks.Load() > 0 {
		t.Errorf("a script ran: %v; %d requests left the page (%v)", ran, leaks.Load(), err)
	}
}
