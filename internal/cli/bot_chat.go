package cli

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"praison/internal/bot"
	"praison/internal/fault"
	"praison/internal/journal"
)

// maxChatLine is the size of one message to bot chat.
const maxChatLine = 4 << 20

// terminalChat is the bot.Platform of stdin and stdout.
type terminalChat struct {
	*terminal
	config string // the bot's file: each has a conversation of its own

	state sync.Mutex
	open  []bot.Post // whose buttons can be pressed, the latest last
}

func (t *terminalChat) Identify(context.Context) (bot.Account, error) {
	return bot.Account{ID: journal.Hash(t.config)}, nil
}

// Listen lets a person type at any time. From a pipe it takes a line when the one before has its answer.
func (t *terminalChat) Listen(ctx context.Context, to bot.Receiver) error {
	scanner := bufio.NewScanner(transform.NewReader(os.Stdin, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	scanner.Buffer(nil, maxChatLine)
	lines := make(chan string)
	go func() { // a read cannot be stopped, so this ends with the process
		defer close(lines)
		for scanner.Scan() {
			lines <- strings.TrimSpace(scanner.Text())
		}
	}()
	if t.interactive {
		t.note(dim, "Write a message. /help lists the commands, and Ctrl-D leaves.", "")
		t.prompt()
	}
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case line, more := <-lines:
			if !more {
				return t.finish(ctx, to, scanner.Err())
			}
			if line == "" {
				continue
			}
			if err := to.Receive(t.message(line)); err != nil {
				return err
			}
			if !t.interactive {
				to.Idle(ctx)
			}
		}
	}
}

func (t *terminalChat) finish(ctx context.Context, to bot.Receiver, err error) error {
	if errors.Is(err, bufio.ErrTooLong) {
		return fault.New(fault.Invalid, "a line is over the limit of %d MB", maxChatLine>>20)
	} else if err != nil {
		return fault.New(fault.Failed, "stdin cannot be read: %w", err)
	}
	if !t.interactive {
		to.Idle(ctx)
	}
	return nil
}

// message takes a button's number or label for a press, and y or n for one under an approval.
func (t *terminalChat) message(line string) bot.Message {
	m := bot.Message{ID: rand.Text(), Location: bot.Location{Kind: bot.Direct, Chat: bot.TerminalUser}, From: bot.Sender{ID: bot.TerminalUser}, Text: line}
	t.state.Lock()
	defer t.state.Unlock()
	if len(t.open) == 0 {
		return m
	}
	post := t.open[len(t.open)-1]
	if post.AsksApproval() {
		line = cmp.Or(map[string]string{"y": "1", "yes": "1", "n": "2", "no": "2"}[strings.ToLower(line)], line)
	}
	// A label wins over a position, since choices can be numbers themselves.
	for _, names := range []func(int) string{func(i int) string { return post.Buttons[i].Label }, func(i int) string { return strconv.Itoa(i + 1) }} {
		for i, button := range post.Buttons {
			if m.Press == "" && strings.EqualFold(line, names(i)) {
				m.Press = button.Data
			}
		}
	}
	if m.Press != "" || !post.AsksApproval() {
		t.open = t.open[:len(t.open)-1]
	}
	return m
}

func (t *terminalChat) Render(markdown string) []string { return []string{markdown} }

func (t *terminalChat) Send(_ context.Context, post bot.Post) error {
	if post.AsksApproval() && !t.interactive {
		return fault.New(fault.Denied, "nobody is at a terminal")
	}
	t.state.Lock()
	if len(post.Buttons) > 0 {
		t.open = append(t.open, post)
	}
	t.state.Unlock()
	text := post.Text
	for i, button := range post.Buttons {
		text += fmt.Sprintf("\n  [%d] %s", i+1, button.Label)
	}
	defer t.prompt()
	return t.print(text)
}

func (t *terminalChat) prompt() {
	if t.interactive {
		fmt.Fprint(os.Stderr, "> ")
	}
}

func (t *terminalChat) WasSent(context.Context, bot.Post, time.Time) (bool, error)  { return false, nil }
func (t *terminalChat) Typing(context.Context, bot.Location) (time.Duration, error) { return 0, nil }
func (t *terminalChat) RemoveButtons(context.Context, bot.Message) error            { return nil }
