//go:build unix

package llm

import (
	"slices"
	"strings"
	"testing"
	"time"

	"praison/internal/fault"
	"praison/internal/llm/llmtest"
)

// withKeyCommand returns a rig whose provider lab gets its key from a command.
func withKeyCommand(t *testing.T, command string, replies ...llmtest.Reply) *rig {
	t.Setenv("HOME", t.TempDir())
	r := replying(t, replies...)
	r.pool = NewPool(Config{Providers: map[string]Provider{"lab": {BaseURL: r.server.URL, APIKeyCommand: command}}}, Limits{})
	t.Cleanup(r.pool.Close)
	return r
}

func TestAKeyFromACommandIsRenewed(t *testing.T) {
	ok, expired := llmtest.Reply{Text: "ok"}, llmtest.Reply{Status: 401, Text: "token-4 has expired"}
	r := withKeyCommand(t, `echo >> runs; echo token-$(grep -c '' "$HOME/runs")`, ok, ok, expired, ok, ok, expired, expired)
	r.answer("lab/m")
	r.answer("lab/m")
	r.answer("lab/m")
	r.pool.commands["lab"].last.Load().at = time.Now().Add(-keyLife)
	r.answer("lab/m")
	_, err := r.ask("lab/m")
	wantError(t, err, fault.MissingDeps, "refused the key", "[REDACTED] has expired")
	var got []string
	for _, request := range r.requests {
		got = append(got, strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer token-"))
	}
	if !slices.Equal(got, strings.Fields("1 1 1 2 3 3 4")) {
		t.Errorf("the keys were %q", got)
	}
}

func TestAKeyCommandThatGivesNoKey(t *testing.T) {
	for command, want := range (vars{"echo log in first >&2; exit 4": "exit status 4): log in first", "true": "printed nothing", "echo a; echo b": "more than a key"}) {
		_, err := withKeyCommand(t, command).ask("lab/m")
		wantError(t, err, fault.MissingDeps, "api_key_command", want)
	}
}
