package llm

import (
	"bytes"
	"context"
	"errors"
	"os"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"golang.org/x/sync/semaphore"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/guard/proc"
)

const (
	keyLife           = 5 * time.Minute // less than any provider's tokens last
	keyCommandTimeout = time.Minute
)

// keyCommand is a provider's api_key_command. All requests of a process share the key that it printed last.
type keyCommand struct {
	line    string
	running *semaphore.Weighted
	last    atomic.Pointer[printedKey]
}

type printedKey struct {
	key, before string // requests under way may still have the one before
	at          time.Time
}

func (c Config) keyCommands() map[string]*keyCommand {
	commands := map[string]*keyCommand{}
	for name, provider := range c.Providers {
		if provider.APIKeyCommand != "" {
			commands[name] = &keyCommand{line: provider.APIKeyCommand, running: semaphore.NewWeighted(1)}
			commands[name].last.Store(&printedKey{})
		}
	}
	return commands
}

// currentKey returns the key to send. The command runs if its last key is old, or is the one that a server has refused.
func (e *endpoint) currentKey(ctx context.Context, refused string) (string, error) {
	if e.command == nil {
		return e.key, nil
	}
	if err := e.command.running.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer e.command.running.Release(1)
	last := e.command.last.Load()
	if last.key != refused && time.Since(last.at) < keyLife {
		return last.key, nil
	}
	key, err := e.command.run(ctx)
	if err != nil {
		failed := e.final(ErrFatal, "has no key, because its api_key_command %s", e.quote(err.Error())).
			WithHint("check providers.%s.api_key_command in config.yaml", e.name)
		failed.Status = fault.MissingDeps
		return "", failed
	}
	e.command.last.Store(&printedKey{key, last.key, time.Now()})
	return key, nil
}

// run starts the command in the user's home, because the current folder may be a stranger's checkout.
func (k *keyCommand) run(ctx context.Context) (key string, err error) {
	ctx, cancel := context.WithTimeout(ctx, keyCommandTimeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := proc.Command(proc.Shell(k.line))
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	if cmd.Dir, err = os.UserHomeDir(); err != nil {
		return "", errors.New("has no folder to run in: " + err.Error())
	}
	tree, err := proc.Start(cmd)
	if err == nil {
		stop := context.AfterFunc(ctx, tree.Kill)
		err = cmd.Wait()
		stop()
		tree.Kill()
	}
	key = strings.TrimSpace(stdout.String())
	switch {
	case ctx.Err() != nil:
		return "", errors.New("did not end within a minute")
	case err != nil:
		return "", errors.New("failed (" + err.Error() + "): " + guard.MaskTokens(stderr.String()))
	case key == "":
		return "", errors.New("printed nothing")
	case strings.ContainsFunc(key, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }):
		return "", errors.New("printed more than a key")
	}
	return key, nil
}

// sentKeys returns the keys that a server's words may hold.
func (e *endpoint) sentKeys() []string {
	if e.command == nil {
		return []string{e.key}
	}
	last := e.command.last.Load()
	return []string{last.key, last.before}
}
