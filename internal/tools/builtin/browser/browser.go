// Package browser lets the model drive a local Chromium, which starts on first use and ends with the run.
// Chromium reaches the network only through a gate that asks the run's guard.
package browser

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/tools"
	"praison/internal/tools/builtin/web/page"
)

// Tools returns browser.
func Tools() []*tools.Tool {
	tool := tools.Define("browser",
		"Use a web browser that runs JavaScript. Start with open. Each action but screenshot returns the page as Markdown, "+
			"in which links, buttons and fields have numbers like [3]. Give such a number as the target to click or type.",
		tools.Network|tools.Changes, call)
	tool.Available = func(env *guard.Env) error {
		_, err := Find(env)
		return err
	}
	return []*tools.Tool{tool}
}

type arguments struct {
	Action string `json:"action" enum:"open,read,click,type,screenshot" jsonschema:"What to do"`
	URL    string `json:"url,omitempty" jsonschema:"For open: the page's URL"`
	Target string `json:"target,omitempty" jsonschema:"For click and type: an element's number, or a CSS selector. For screenshot: what to scroll to"`
	Text   string `json:"text,omitempty" jsonschema:"For type: the field's new text, or the option to choose in a list"`
	Submit bool   `json:"submit,omitempty" jsonschema:"For type: press Enter afterwards"`
}

type sessionKey struct{}

// session is a run's use of the browser. Its calls take turns.
type session struct {
	guard *guard.Guard

	mu       sync.Mutex
	chromium *chromium // nil until the first open, and after it has ended
	// mayEcho is set once a page may have been given private data, which any later page could repeat inside a link.
	mayEcho bool
}

func call(ctx context.Context, run *tools.Run, args arguments) (tools.Result, error) {
	s, _ := tools.State(run, sessionKey{}, func() (*session, error) { return &session{guard: run.Guard}, nil })
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.check(&args); err != nil {
		return tools.Result{}, err
	}
	if s.chromium == nil {
		var err error
		if s.chromium, err = launch(ctx, s.guard); err != nil {
			return tools.Result{}, err
		}
	}
	// A page that hangs answers no command, so a call that is cut short takes the browser with it.
	keepAlive := context.AfterFunc(ctx, s.chromium.kill)
	result, err := s.perform(journal.Where(ctx).Step, args)
	if !keepAlive() || s.chromium.lost() {
		return tools.Result{}, errors.Join(
			fault.New(fault.Failed, "the browser or its page has ended").WithHint("open a page to start it again"), s.end())
	}
	return result, err
}

// check refuses what can be refused without the browser.
func (s *session) check(args *arguments) error {
	switch {
	case args.Action == "open" && args.URL == "":
		return fmt.Errorf("%w: open needs a url", tools.ErrArguments)
	case args.Action == "open":
		args.URL = page.Address(args.URL)
		if err := s.guard.CheckURL(args.URL); err != nil {
			return err
		}
		s.mayEcho = s.mayEcho || s.guard.MayCarry(args.URL)
	case s.chromium == nil:
		return noPage()
	case args.Target == "" && (args.Action == "click" || args.Action == "type"):
		return fmt.Errorf("%w: %s needs a target, an element's number or a CSS selector", tools.ErrArguments, args.Action)
	}
	return nil
}

func (s *session) perform(step string, args arguments) (tools.Result, error) {
	c := s.chromium
	tab, err := c.tabFor(step, args.Action == "open")
	if err != nil {
		return tools.Result{}, err
	}
	switch args.Action {
	case "screenshot":
		picture, err := tab.screenshot(args.Target)
		return tools.Result{Note: "A screenshot of the window.", Incomplete: "a screenshot is an image, which only a model can take",
			Images: []tools.Image{{MIME: "image/png", Data: picture}}}, err
	case "open":
		c.gate.forget()
		err = tab.open(args.URL)
	case "click":
		err = tab.click(args.Target)
	case "type":
		err = s.write(tab, args)
	}
	if err == nil {
		tab.settle()
		tab, err = c.tabFor(tab.step, false)
	}
	var seen snapshot
	if err == nil {
		seen, err = tab.read()
	}
	if failure, ok := errors.AsType[*loadError](err); ok {
		err = c.gate.explain(failure)
	}
	if err != nil {
		return tools.Result{}, err
	}
	return s.show(seen, args.Action == "open")
}

func (s *session) write(tab *tab, args arguments) error {
	frame, err := tab.frame()
	if err != nil {
		return err
	}
	address, err := url.Parse(frame.URL)
	if err != nil {
		return err
	}
	if err := s.guard.CheckSend(address); err != nil {
		return err
	}
	s.mayEcho = s.mayEcho || s.guard.Private()
	return tab.write(args.Target, args.Text, args.Submit)
}

// show puts a page into words. An error status fails only an open, since after a click the page says what went wrong.
func (s *session) show(seen snapshot, opened bool) (tools.Result, error) {
	var missing []string
	if err := page.CheckStatus(seen.Status); err != nil {
		if opened {
			return tools.Result{}, err
		}
		missing = append(missing, err.Error())
	}
	if seen.Loading {
		missing = append(missing, "the page has not finished loading")
	}
	for _, refusal := range s.chromium.gate.refusals() {
		s.guard.TellRefusal(refusal)
		missing = append(missing, "a part of the page was not loaded: "+refusal.Err.Error())
	}
	missing = slices.Compact(missing)
	text, err := seen.markdown()
	if err != nil {
		return tools.Result{}, err
	}
	result := tools.Result{Text: text, Incomplete: strings.Join(missing, "; "), NoteFirst: true}
	if !s.mayEcho {
		result.Links = page.Links(text)
	}
	if notes := slices.Compact(slices.Concat(seen.dialogs, missing)); len(notes) > 0 {
		result.Note = "Note: " + strings.Join(notes, "\nNote: ")
	}
	return result, nil
}

// Close ends the browser, if it runs.
func (s *session) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.end()
}

func (s *session) end() error {
	c := s.chromium
	s.chromium = nil
	if c == nil {
		return nil
	}
	return c.close()
}
