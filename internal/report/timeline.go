package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"praison/internal/agent"
	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/plaintext"
	"praison/internal/runner"
	"praison/internal/template"
	"praison/internal/tools"
)

// What a page holds at most, so that a browser can open it.
const (
	firstRows = 20        // of a batch, besides the failures that its summary names
	maxText   = 256 << 10 // bytes of one prompt or result
	maxLines  = 20000     // of the timeline
	maxBytes  = 100 << 20 // of all texts and images
)

// span is one line of the timeline: an attempt, a row, a step, a call or a note.
type span struct {
	Kind          string // its class on the page
	Title, Detail string
	Status        fault.Status // empty until it has ended
	Parts         []part
	Within        []*span

	from, to time.Time
	axis     *span // the attempt or the row whose time the line is drawn across
}

// part is something that a click on a line shows.
type part struct {
	Label, Text string
	Images      []tools.Image
}

// timeline turns events into spans.
type timeline struct {
	Attempts []*span
	Answer   string // of the latest attempt
	Omitted  int    // events, because the page is full

	rows         map[int]*lane     // of the latest attempt; 0 is the attempt itself
	unanswered   map[request]*span // a resume asks again, and does not note the prompt again
	lines, bytes int
}

// request is a model call, in whichever attempt.
type request struct {
	row string // its key, since rows may move
	journal.Addr
}

// lane is an attempt, or a row in one.
type lane struct {
	*span
	key   string
	steps map[string]*span
	calls map[journal.Addr]*span // those that have not ended
}

func readTimeline(path string, r *Summary) (*timeline, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	t := &timeline{unanswered: map[request]*span{}}
	shown := func(row int) bool {
		return row <= firstRows || r.Rows != nil && slices.ContainsFunc(r.Rows.Failures, func(f Failure) bool { return f.Row == row })
	}
	lines := journal.ScanRows(file, path, shown)
	if r.Row > 0 {
		lines = events(file, path, r.Row)
	}
	for line, err := range lines {
		if err != nil {
			return nil, err
		}
		if shown(line.Row) {
			t.take(line.Event)
		} else if len(t.Attempts) > 0 {
			t.rows[0].to = line.Time
		}
	}
	for i, attempt := range t.Attempts {
		status := Killed
		if i == len(t.Attempts)-1 && r.Status == Running {
			status = Running
		}
		attempt.close(cmp.Or(attempt.Status, status), attempt.to)
		attempt.fold()
	}
	return t, nil
}

// close ends what had no end of its own, and orders a batch's rows.
func (s *span) close(status fault.Status, at time.Time) {
	if s.Status == "" {
		s.Status, s.to = status, at
	}
	if len(s.Within) > 0 && s.Within[0].Kind == "row" {
		slices.SortStableFunc(s.Within, func(a, b *span) int { return cmp.Or(len(a.Title)-len(b.Title), strings.Compare(a.Title, b.Title)) })
	}
	for _, inner := range s.Within {
		inner.close(s.Status, s.to)
	}
}

func (t *timeline) take(e journal.Event) {
	if e.Type == journal.RunStart {
		attempt := &span{Kind: "attempt", Title: "Attempt " + strconv.Itoa(len(t.Attempts)+1), from: e.Time}
		t.Attempts, t.rows, t.Answer = append(t.Attempts, attempt), map[int]*lane{0: newLane(attempt)}, ""
	}
	if t.rows == nil {
		return
	}
	t.rows[0].to = e.Time
	if t.rows[e.Row] == nil {
		t.rows[e.Row] = newLane(t.add(t.rows[0].span, "row", "row "+strconv.Itoa(e.Row), e))
	}
	l := t.rows[e.Row]
	open := l.calls[e.Addr]
	if e.Type == journal.StepEnd {
		open = l.steps[e.Step]
	}
	// On a full page, what is already there still gets its end.
	if (t.lines >= maxLines || t.bytes >= maxBytes) && open == nil && e.Type != journal.RunEnd {
		t.Omitted++
		return
	}
	switch e.Type {
	case journal.RunInput:
		l.key = e.Hash
		in := payload[runner.Input](e)
		t.show(l.span, "input", in.Text, nil)
		for _, name := range slices.Sorted(maps.Keys(in.Vars)) {
			t.show(l.span, "variable "+name, in.Vars[name].Text, nil)
		}
	case journal.RunEnd:
		if t.end(l.span, e); e.Row == 0 { // a row's event has its output in its data, also when it is shown as a run
			output := payload[struct{ Output *template.Value }](e).Output
			t.Answer = indented(tools.Clip(cmp.Or(output, &template.Value{Text: e.Text}).Text, maxText))
		}
	case journal.StepStart:
		t.step(l, e.Step, e).Detail = e.Name
	case journal.StepEnd:
		step := t.step(l, e.Step, e)
		t.end(step, e)
		if e.Text == flow.Reused {
			step.Kind = "step reused"
			step.Detail = strings.TrimPrefix(step.Detail+", reused", ", ")
		}
		t.show(step, "output", payload[flow.StepResult](e).Output.Text, nil)
	case journal.Prompt, journal.ModelReply:
		t.model(l, e)
	case journal.ToolStart, journal.ToolEnd:
		t.tool(l, e)
	case journal.Notice, journal.Compact, journal.GiveUp:
		t.note(l, e, guard.MaskTokens(cmp.Or(e.Text, e.Error)))
	case journal.Embedded:
		t.note(l, e, "embeddings: "+tokens(payload[llm.Reply](e).Usage))
	case journal.ModelWaste:
		t.note(l, e, "a reply could not be used: "+tokens(payload[llm.Reply](e).Usage))
	}
}

func newLane(s *span) *lane {
	s.axis = cmp.Or(s.axis, s)
	return &lane{s, "", map[string]*span{}, map[journal.Addr]*span{}}
}

func (t *timeline) add(parent *span, kind, title string, e journal.Event) *span {
	s := &span{Kind: kind, Title: title, from: e.Time.Add(-duration(e.Seconds)), axis: parent.axis}
	if parent.Kind == "row" {
		s.axis = parent
	}
	parent.Within = append(parent.Within, s)
	t.lines++
	return s
}

func (t *timeline) end(s *span, e journal.Event) {
	s.Status, s.to = e.Status, e.Time
	t.show(s, "error", guard.MaskTokens(e.Error), nil)
}

func (t *timeline) show(s *span, label, text string, images []tools.Image) {
	if text == "" && len(images) == 0 {
		return
	}
	if len(text) > maxText {
		text = fmt.Sprintf("%s\n[The journal has all %d bytes.]", strings.Clone(tools.Clip(text, maxText)), len(text))
	}
	for _, image := range images {
		t.bytes += len(image.Data)
	}
	s.Parts, t.bytes = append(s.Parts, part{label, text, images}), t.bytes+len(text)
}

// step returns the span of a path, under the nearest one that holds it. A delegated task's is the call that made it.
func (t *timeline) step(l *lane, at string, e journal.Event) *span {
	if l.steps[at] == nil {
		parent, title := l.around(at)
		l.steps[at] = t.add(parent, "step", title, e)
	}
	return l.steps[at]
}

// around returns the innermost span at or above a path, and the rest of the path.
func (l *lane) around(at string) (*span, string) {
	for outer := range journal.Enclosing(at) {
		if s := l.steps[outer]; s != nil {
			return s, strings.TrimPrefix(at[len(outer):], "/")
		}
	}
	return l.span, at
}

func (t *timeline) note(l *lane, e journal.Event, text string) {
	parent, rest := l.around(e.Step)
	note := t.add(parent, "note", cmp.Or(rest, "note"), e)
	note.Detail, note.Status, note.to = brief(text), fault.Success, e.Time
	t.show(note, "note", text, nil)
}

// model shows a reply together with the messages of ours that asked for it.
func (t *timeline) model(l *lane, e journal.Event) {
	s, asked := l.calls[e.Addr], request{l.key, e.Addr}
	if s == nil {
		parent, _ := l.around(e.Step)
		s = t.add(parent, "model", "model call "+strconv.Itoa(e.Round), e)
		if earlier := t.unanswered[asked]; earlier != nil && e.Type == journal.ModelReply {
			s.Parts = slices.Clone(earlier.Parts)
		}
	}
	if e.Type == journal.Prompt {
		l.calls[e.Addr], t.unanswered[asked] = s, s
		prompt := payload[agent.Prompt](e)
		for _, message := range prompt.Messages {
			t.show(s, string(message.Role), message.Text, message.Images)
		}
		var offered []string
		for _, tool := range prompt.Tools {
			offered = append(offered, tool.Name+": "+brief(tool.Description))
		}
		t.show(s, "tools offered", strings.Join(offered, "\n"), nil)
		return
	}
	delete(l.calls, e.Addr)
	delete(t.unanswered, asked)
	reply := payload[llm.Reply](e)
	s.Detail = strings.TrimPrefix(e.Name+", "+tokens(reply.Usage), ", ")
	if reply.Reused != nil {
		s.Detail = e.Name + ", from the reply cache"
	}
	t.end(s, e)
	t.show(s, "reply", reply.Message.Text, nil)
	for _, call := range reply.Message.Calls {
		t.show(s, "calls "+call.Name, indented(call.Args), nil)
	}
}

func (t *timeline) tool(l *lane, e journal.Event) {
	s := l.calls[e.Addr]
	if s == nil {
		parent, _ := l.around(e.Step)
		s = t.add(parent, "tool", e.Name, e)
	}
	if e.Type == journal.ToolStart {
		args := payload[agent.CallStart](e).Args
		l.calls[e.Addr], l.steps[e.Delegated()], s.Detail = s, s, brief(args)
		t.show(s, "arguments", indented(args), nil)
		return
	}
	delete(l.calls, e.Addr)
	called := payload[agent.CallEnd](e)
	t.end(s, e)
	if called.Failed {
		s.Status = fault.Failed
	}
	if called.JSON {
		called.Text = indented(called.Text)
	}
	t.show(s, "result", cmp.Or(called.Text, "(empty)"), called.Images)
}

func tokens(usage llm.Usage) string {
	text := plaintext.Number(usage.Input) + " in, " + plaintext.Number(usage.Output) + " out"
	if usage.Cost > 0 {
		text += ", " + Cost(usage)
	}
	return text
}

func brief(text string) string { return strings.Clone(tools.Clip(text, 160)) }

// indented lays out text that is JSON, and leaves any other as it is.
func indented(text string) string {
	var out bytes.Buffer
	if len(text) > maxText || json.Indent(&out, []byte(text), "", "  ") != nil {
		return text
	}
	return out.String()
}
