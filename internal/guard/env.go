package guard

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"praison/internal/fault"
)

// Mask stands where a secret's value was.
const Mask = "[REDACTED]"

// minSecret is the length below which a value is too likely to occur in ordinary text to be masked.
const minSecret = 12

// Env is a fixed set of environment variables: the process's, over a recipe's .env.
// It stands in for os.Getenv, because recipes with different variables share a process.
type Env struct {
	vars    map[string]string
	secrets func() []string // in each spelling, longest first
	masked  atomic.Bool
}

// NewEnv builds an environment from vars. The values in secrets are masked whatever they are named.
func NewEnv(vars map[string]string, secrets ...string) *Env {
	return &Env{vars: vars, secrets: sync.OnceValue(func() []string { return spellings(vars, secrets) })}
}

// JoinSecrets returns an Env without variables that masks the secrets of both.
func JoinSecrets(a, b *Env) *Env {
	secrets := longestFirst(slices.Concat(a.secrets(), b.secrets()))
	return &Env{secrets: func() []string { return secrets }}
}

// Get returns a variable's value, or "".
func (e *Env) Get(name string) string { return e.vars[name] }

// Lookup returns a variable's value and whether it is set.
func (e *Env) Lookup(name string) (string, bool) {
	value, ok := e.vars[name]
	return value, ok
}

// Vars returns every variable. The caller does not change the map.
func (e *Env) Vars() map[string]string { return e.vars }

// Environ lists every variable as NAME=value, secrets included. It is for the recipe author's own processes.
func (e *Env) Environ() []string {
	list := make([]string, 0, len(e.vars))
	for _, name := range slices.Sorted(maps.Keys(e.vars)) {
		list = append(list, name+"="+e.vars[name])
	}
	return list
}

// Redact replaces each secret in text with Mask.
func (e *Env) Redact(text string) string {
	redacted := text
	for _, secret := range e.secrets() {
		redacted = strings.ReplaceAll(redacted, secret, Mask)
	}
	return e.noteIfMasked(text, redacted)
}

// Conceal masks both secrets and what has the shape of one. It is for what a model or a person is to read.
func (e *Env) Conceal(text string) string { return e.noteIfMasked(text, MaskTokens(e.Redact(text))) }

func (e *Env) noteIfMasked(text, masked string) string {
	if masked != text {
		e.masked.Store(true)
	}
	return masked
}

// NoteMasks takes in a text from an earlier process, whose masks may stand for secrets.
func (e *Env) NoteMasks(text string) {
	if strings.Contains(text, Mask) {
		e.masked.Store(true)
	}
}

// HoldsMask reports whether text has a Mask that may stand for a secret. Until something has been masked, it is only a word.
func (e *Env) HoldsMask(text string) bool { return e.masked.Load() && strings.Contains(text, Mask) }

// RedactError returns err with its text concealed.
func (e *Env) RedactError(err error) error { return fault.Reword(err, e.Conceal) }

// SafeEnviron is Environ without the secrets. It is for a server or a browser, which a model steers.
func (e *Env) SafeEnviron() []string {
	return slices.DeleteFunc(e.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return e.withholds(name)
	})
}

// withholds reports whether a variable is kept from what a model steers: it is named like a secret, or holds one.
func (e *Env) withholds(name string) bool {
	// Git refuses to start if only part of its GIT_CONFIG_KEY_n and GIT_CONFIG_VALUE_n is there, and CI puts tokens in them.
	git := name == "GIT_CONFIG_COUNT" || strings.HasPrefix(name, "GIT_CONFIG_VALUE_")
	return git || SecretName(name) || slices.ContainsFunc(e.secrets(), func(secret string) bool { return strings.Contains(e.vars[name], secret) })
}

// SecretName reports whether a variable is named like a key, token or password.
func SecretName(name string) bool {
	name = strings.ToUpper(name)
	for _, word := range [...]string{"KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIALS"} {
		if strings.HasSuffix(name, word) || strings.Contains(name, word+"_") {
			return true
		}
	}
	// These are the ends of ordinary words too: COMPAT, BYPASS, OLDPWD.
	last := name[strings.LastIndexByte(name, '_')+1:]
	return last == "PAT" || last == "PASS" || last == "PWD" && name != last
}

// spellings lists the texts to mask.
func spellings(vars map[string]string, extra []string) []string {
	secrets := slices.Clone(extra)
	for name, value := range vars {
		if SecretName(name) {
			secrets = append(secrets, strings.TrimSpace(value))
		}
	}
	secrets = slices.DeleteFunc(secrets, func(s string) bool { return len(s) < minSecret })
	for _, secret := range secrets {
		// A tool that answers in JSON writes a secret with escapes.
		quoted, _ := json.Marshal(secret)
		secrets = append(secrets, strings.Trim(string(quoted), `"`), strings.Trim(strconv.Quote(secret), `"`))
	}
	return longestFirst(secrets)
}

// longestFirst orders secrets so that one which holds another is masked whole.
func longestFirst(secrets []string) []string {
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return slices.Compact(secrets)
}
