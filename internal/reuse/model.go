package reuse

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/recording"
)

// Options are a caller's choices for the cache.
type Options struct {
	Default    recipe.Reuse // for the steps whose recipe does not say
	Off        bool         // whatever the recipe says
	Always     bool         // whatever the recipe says
	Fresh      bool         // ask again, and store the new replies
	KeepFailed bool         // keep the replies of a step that failed too
	Salt       string       // requests with different salts share no reply
}

// Cache is the reply cache as one run, or one row, uses it.
type Cache struct {
	Options
	Store   *Store
	Numbers *Numbers
	Row     string // its key, in a batch
	Machine recording.Machine
	UUID    string // the built-in variable
	User    guard.User

	mu    sync.Mutex
	steps map[string][]string // the entries that each step has used
}

// entry is a stored reply. It has nothing of the request.
type entry struct {
	llm.Reply
	Seconds float64   `json:"seconds"`
	Time    time.Time `json:"time"`
	Asker   asker     `json:"asker"`
	Only    string    `json:"only,omitempty"` // if set, the digest of the local values that the reply is tied to
}

func name(key string, number int) string { return key + "-" + strconv.Itoa(number) }

// Wrap puts the cache in front of a model whose requests identity describes.
func (c *Cache) Wrap(inner llm.Model, identity func(*llm.Request) string, age recipe.Reuse) llm.Model {
	return &model{c, inner, identity, time.Duration(age)}
}

type model struct {
	*Cache
	inner    llm.Model
	identity func(*llm.Request) string
	age      time.Duration
}

func (m *model) Complete(ctx context.Context, request *llm.Request) (*llm.Reply, error) {
	at := journal.Where(ctx)
	who := asker{m.Row, at.Step, at.Round}
	asked, local := m.portable(m.identity(request))
	key := digest(version, m.Salt, asked)
	number, again := m.Numbers.take(m.Store, key, who)
	file := name(key, number)
	blank := &llm.Request{Messages: []llm.Message{{Role: llm.User, Text: "."}}}
	place := &llm.CacheEntry{Key: key, Number: number, Row: m.Row, Model: digest(m.identity(blank))[:12]}

	var e entry
	if (!m.Fresh || again) && m.Store.read(file, &e) && time.Since(e.Time) <= m.age && local.restore(&e) {
		m.Store.touch(file)
		m.uses(at.Step, file)
		if request.OnText != nil {
			request.OnText(e.Message.Text)
		}
		e.Reused = &llm.Original{Usage: e.Usage, Seconds: e.Seconds}
		e.Usage = llm.Usage{}
		e.Cache = place
		return &e.Reply, nil
	}
	began := time.Now()
	reply, err := m.inner.Complete(ctx, request)
	if err != nil {
		if m.Fresh && (m.KeepFailed || errors.Is(err, llm.ErrDeferred)) { // the old reply must not take the place of this outcome
			m.report(m.Store.remove(file))
		}
		return nil, err
	}
	if reply.Fallback || m.holdsSecret(reply.Message) {
		err = m.Store.remove(file) // --fresh has replaced it, or it was too old
	} else {
		e = entry{Reply: *reply, Seconds: journal.SecondsSince(began), Time: time.Now().UTC(), Asker: who}
		if reply.Reused != nil { // a batch service's answer, taken a second time
			e.Usage, e.Reused = reply.Reused.Usage, nil
		}
		local.hide(&e, asked)
		err = m.Store.write(file, e)
	}
	m.report(err)
	m.uses(at.Step, file)
	reply.Cache = place
	return reply, nil
}

// holdsSecret reports whether a reply has a secret, or what has the shape of one. Masked, it would be another reply.
func (c *Cache) holdsSecret(message llm.Message) bool {
	whole := string(journal.Marshal(message))
	shaped := func(text string) bool { return guard.MaskTokens(text) != text }
	return c.Machine.Env.Redact(whole) != whole || shaped(message.Text) || shaped(string(message.Extra)) ||
		slices.ContainsFunc(message.Calls, func(call llm.Call) bool { return shaped(call.Args) })
}

// report warns of a cache that cannot be changed. The reply is paid for, so the run goes on.
func (c *Cache) report(err error) {
	if err == nil {
		return
	}
	for errors.Unwrap(err) != nil { // without the entry's name, so that it is said once
		err = errors.Unwrap(err)
	}
	c.User.Notify("the reply cache " + c.Store.dir + " cannot be written, so the next run pays again: " + err.Error())
}

// uses notes a step's entry. A delegated task's count as those of the step that handed it down.
func (c *Cache) uses(step, file string) {
	step = journal.Delegator(step)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.steps == nil {
		c.steps = map[string][]string{}
	}
	c.steps[step] = append(c.steps[step], file)
}

// Resume takes in the replies of a run's earlier attempts, which are dropped too if their step now fails.
func (c *Cache) Resume(past []journal.Event) {
	for _, e := range past {
		if entry := entryOf(e); entry != nil {
			c.uses(e.Step, name(entry.Key, entry.Number))
		}
	}
}

// Watch drops the replies of a step that fails, which would otherwise fail in the same way for ever.
// One that was only stopped keeps them. A repeat that gives up has failed with all its rounds.
func (c *Cache) Watch(e journal.Event) {
	failed := e.Type == journal.StepEnd && slices.Contains([]fault.Status{fault.Failed, fault.Invalid, fault.Denied, fault.MissingDeps}, e.Status)
	if c.KeepFailed || !failed && e.Type != journal.GiveUp {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for step, files := range c.steps {
		if failed && step == e.Step || !failed && strings.HasPrefix(step, e.Step+"[") {
			for _, file := range files {
				c.report(c.Store.remove(file))
			}
		}
	}
}
