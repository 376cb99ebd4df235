package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"praison/internal/agent"
	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/plaintext"
	"praison/internal/report"
	"praison/internal/runner"
)

// progress shows a run's events on stderr.
type progress struct {
	*terminal
	began time.Time

	state    sync.Mutex
	running  []string // the steps at work, oldest first
	speaker  string   // the step whose text is streaming
	streamed string   // the end of that text
}

func (c *cli) newProgress() *progress {
	p := &progress{terminal: c.terminal, began: time.Now()}
	c.startLive(p.status)
	return p
}

func (p *progress) watch(e journal.Event) {
	switch e.Type {
	case journal.StepStart:
		if e.Name != "" {
			p.track(e.Step, true)
			p.note("", "> "+e.Step, " ("+e.Name+")")
		}
	case journal.StepEnd:
		p.track(e.Step, false)
		if e.Name != "" && e.Status == fault.Success {
			p.note(green, "ok ", e.Step+" ("+cmp.Or(e.Text, report.Seconds(e.Seconds))+")")
		}
	case journal.ToolStart:
		if !p.quiet {
			start, _ := journal.Payload[agent.CallStart](e) // just emitted, so it needs no decoding
			p.saySoon(dim, "  call: ", e.Name+" "+oneLine(start.Args, 120))
		}
	case journal.ToolEnd:
		called, _ := journal.Payload[agent.CallEnd](e)
		if called.Status != agent.Answered && called.Status != agent.Refused {
			p.note(yellow, "  "+e.Name+": ", oneLine(called.Cause(), 300))
		} else {
			p.detail("result", called.Text)
		}
	case journal.Prompt:
		prompt, _ := journal.Payload[agent.Prompt](e)
		for _, message := range prompt.Messages {
			if e.Round > 1 && !p.verbose {
				p.note(yellow, "  retry: ", oneLine(message.Text, 300))
			}
			p.detail(string(message.Role), message.Text)
		}
	case journal.ModelReply:
		reply, _ := journal.Payload[llm.Reply](e)
		p.stream("", "")
		p.detail(e.Name, reply.Message.Text)
	case journal.Notice, journal.Compact:
		p.stream("", "")
		// A model's waits and fallbacks explain a slow or a different answer, so -q keeps them.
		show := p.note
		if e.Round > 0 && e.Type == journal.Notice {
			show = p.say
		}
		show(yellow, "note: ", strings.TrimPrefix(e.Step+": ", ": ")+indent(e.Text, "  "))
	}
}

func (p *progress) detail(label, text string) {
	if p.verbose && text != "" {
		p.say(dim, "  "+label+": ", indent(text, "  | "))
	}
}

func (p *progress) track(step string, running bool) {
	if !p.animated {
		return
	}
	p.state.Lock()
	defer p.state.Unlock()
	p.running = slices.DeleteFunc(p.running, func(other string) bool { return other == step })
	if running {
		p.running = append(p.running, step)
	}
}

// stream takes in a step's text as it arrives. With no step it forgets the text so far.
func (p *progress) stream(step, delta string) {
	const kept = 1 << 10
	p.state.Lock()
	if p.speaker == "" || step == "" {
		p.speaker, p.streamed = step, ""
	}
	first := p.streamed == "" && delta != ""
	if step == p.speaker {
		p.streamed += delta
		p.streamed = p.streamed[max(0, len(p.streamed)-kept):]
	}
	p.state.Unlock()
	if first {
		p.redraw()
	}
}

// status is the live line: the time so far, the step, and the end of what its model is writing.
func (p *progress) status(width int) string {
	p.state.Lock()
	defer p.state.Unlock()
	line := fmt.Sprintf("[%.1fs] ", time.Since(p.began).Seconds())
	if len(p.running) > 0 {
		line += cmp.Or(p.speaker, p.running[len(p.running)-1])
	}
	if len(p.running) > 1 {
		line += fmt.Sprintf(" and %d more", len(p.running)-1)
	}
	text := []rune(plaintext.OneLine(strings.ToValidUTF8(p.streamed, "")))
	if room := width - len(line) - 3; len(text) > 0 && room > 0 {
		line += ": " + string(text[max(0, len(text)-room):])
	}
	return line
}

// consumed sums up what a run used.
func consumed(m runner.Metrics) string {
	text := report.Seconds(m.Seconds) + ", " + plaintext.Count(m.ModelCalls, "model call") + ", " + plaintext.Count(m.ToolCalls, "tool call")
	if m.ToolErrors > 0 {
		text += fmt.Sprintf(" (%d failed)", m.ToolErrors)
	}
	if m.ReusedReplies > 0 {
		text += fmt.Sprintf(", %d %s reused", m.ReusedReplies, map[bool]string{true: "reply", false: "replies"}[m.ReusedReplies == 1])
	}
	if m.ReuseSaved > 0 {
		text += " (" + plaintext.Dollars(m.ReuseSaved) + " saved)"
	}
	if m.Input+m.Output > 0 {
		text += fmt.Sprintf(", %s tokens in%s, %s out", plaintext.Number(m.Input), cacheShare(m.Usage), plaintext.Number(m.Output))
	}
	if m.Cost > 0 {
		text += ", " + plaintext.Dollars(m.Cost)
		if m.Unpriced {
			text += " without the models that have no price"
		}
	}
	return text
}
