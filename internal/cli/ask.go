package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"praison/internal/guard"
)

// typedLines reads stdin from now on. A read cannot be stopped, so its goroutine ends with the process.
func typedLines() <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(os.Stdin); scanner.Scan(); {
			lines <- strings.TrimSpace(scanner.Text())
		}
	}()
	return lines
}

// Present implements guard.User.
func (t *terminal) Present() bool { return t.interactive }

// Ask implements guard.User.
func (t *terminal) Ask(ctx context.Context, question string, choices []string) (string, error) {
	question = indent(question, "  ")
	for i, choice := range choices {
		question += fmt.Sprintf("\n  %d. %s", i+1, oneLine(choice, 200))
	}
	answer, err := t.prompt(ctx, question, "> ")
	if n, notNumber := strconv.Atoi(answer); notNumber == nil && n >= 1 && n <= len(choices) && !slices.Contains(choices, answer) {
		return choices[n-1], nil
	}
	return answer, err
}

// Approve implements guard.User.
func (t *terminal) Approve(ctx context.Context, action string) (bool, error) {
	answer, err := t.prompt(ctx, indent(action, "  "), "Allow it? [y/N] ")
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes"), err
}

func (t *terminal) prompt(ctx context.Context, text, cue string) (string, error) {
	if !t.interactive {
		return "", guard.ErrNobody
	}
	t.asking.Lock()
	defer t.asking.Unlock()
	t.pauseLive(true)
	defer t.pauseLive(false)
	t.show(t.line(yellow, "? ", text)) // unmasked, since a command could hide in what passes for a password
	fmt.Fprint(os.Stderr, cue)
	select {
	case line, ok := <-t.typed():
		if !ok {
			return "", guard.ErrNobody
		}
		return line, nil
	case <-ctx.Done():
		fmt.Fprintln(os.Stderr)
		return "", context.Cause(ctx)
	}
}
