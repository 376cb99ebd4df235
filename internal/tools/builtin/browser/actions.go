package browser

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"golang.org/x/net/html"

	"praison/internal/document/webpage"
	"praison/internal/tools/builtin/web/page"
)

//go:embed page.js
var script string

// loadError is a page that the browser could not show.
type loadError struct{ url, reason string }

func (e *loadError) Error() string { return e.reason }

// snapshot is what can be seen of a page.
type snapshot struct {
	URL, Title, HTML string
	Status           int
	Loading          bool // a part of the HTML has yet to come
	dialogs          []string
}

func (s snapshot) markdown() (string, error) {
	address, err := url.Parse(s.URL)
	if err != nil {
		return "", err
	}
	doc, err := html.Parse(strings.NewReader(s.HTML))
	if err != nil {
		return "", err
	}
	text, err := webpage.Markdown(doc, address, true)
	return page.Heading(s.Title, address.Redacted()) + text, err
}

func (t *tab) frame() (*cdp.Frame, error) {
	tree, err := chromedp.Call(t.ctx, cdppage.GetFrameTree, cdp.Empty{})
	if err != nil {
		return nil, err
	}
	frame := tree.FrameTree.Frame
	if frame.UnreachableURL != "" {
		t.mu.Lock()
		defer t.mu.Unlock()
		return nil, &loadError{frame.UnreachableURL, t.loadError}
	}
	return frame, nil
}

// inPage calls a function of page.js. It runs in a world of its own, where the page's scripts cannot see its arguments.
func inPage[T any](t *tab, function string, args ...string) (T, error) {
	var none T
	frame, err := t.frame()
	if err != nil {
		return none, err
	}
	world, err := chromedp.Call(t.ctx, cdppage.CreateIsolatedWorld, cdppage.CreateIsolatedWorldParams{FrameID: frame.ID, WorldName: "praison"})
	if err != nil {
		return none, err
	}
	list, err := json.Marshal(append([]string{}, args...))
	if err != nil {
		return none, err
	}
	text, err := chromedp.Run(t.ctx, chromedp.Evaluate[string](fmt.Sprintf("(%s)(%q, %s)", script, function, list),
		func(p *runtime.EvaluateParams) { p.ContextID = world.ExecutionContextID }))
	if err != nil {
		return none, err
	}
	var reply struct {
		Value T
		Error string
	}
	err = json.Unmarshal([]byte(text), &reply)
	if reply.Error != "" {
		err = errors.New(reply.Error)
	}
	return reply.Value, err
}

func (t *tab) open(link string) error {
	// Go and Chromium read some URLs differently, and this is the spelling that the guard judged.
	address, err := url.Parse(link)
	if err != nil {
		return err
	}
	opened, err := chromedp.Call(t.ctx, cdppage.Navigate, cdppage.NavigateParams{URL: address.String()})
	switch {
	case err != nil:
		return err
	case opened.IsDownload:
		return errors.New("this is a file to download, not a page")
	case opened.ErrorText == "net::ERR_ABORTED":
		return &loadError{link, "the site sent no page"}
	}
	return nil // any other failure leaves an error page, whose address is the one after redirects
}

func (t *tab) read() (seen snapshot, err error) {
	// A page can move on by itself just as it is read.
	for range 3 {
		seen, err = inPage[snapshot](t, "read")
		if err == nil || !strings.Contains(err.Error(), "context") {
			break
		}
		t.settle()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	seen.dialogs, t.dialogs = t.dialogs, nil
	return seen, err
}

func (t *tab) click(target string) error {
	at, err := inPage[struct{ X, Y float64 }](t, "aim", target)
	if err != nil {
		return err
	}
	return t.input(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, at.X, at.Y), chromedp.MouseClickXY(at.X, at.Y))
}

func (t *tab) write(target, text string, submit bool) error {
	filled, err := inPage[bool](t, "prepare", target, text)
	if err == nil && !filled {
		_, err = chromedp.Call(t.ctx, input.InsertText, input.InsertTextParams{Text: text})
	}
	if err == nil && submit {
		err = t.input(chromedp.KeyEvent("\r"))
	}
	return err
}

// input sends mouse or key events, which may well close the tab.
func (t *tab) input(events ...chromedp.Action[chromedp.Void]) error {
	if err := chromedp.Do(t.ctx, events...); !errors.Is(err, chromedp.ErrTargetDetached) {
		return err
	}
	return nil
}

func (t *tab) screenshot(target string) ([]byte, error) {
	if target != "" {
		if _, err := inPage[any](t, "show", target); err != nil {
			return nil, err
		}
	}
	picture, err := chromedp.Call(t.ctx, cdppage.CaptureScreenshot, cdppage.CaptureScreenshotParams{})
	return picture.Data, err
}
