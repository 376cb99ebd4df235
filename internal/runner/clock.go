package runner

import (
	"maps"
	"strconv"
	"sync"
	"time"

	"github.com/google/uuid"

	"praison/internal/template"
	"praison/internal/toolbox"
)

// Clock gives a run its built-in variables, the same each time that it is resumed, and notes which of them it used.
type Clock struct {
	seed  string
	start time.Time

	mu     sync.Mutex
	values map[string]string
}

// NewClock returns the clock of a run that began at start. Its uuid follows from the seed.
func NewClock(seed string, start time.Time) *Clock { return &Clock{seed: seed, start: start} }

// Fix sets variables to the values that they had in a recording.
func (c *Clock) Fix(values map[string]string) { c.values = maps.Clone(values) }

// Used returns the variables that were asked for.
func (c *Clock) Used() map[string]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.values)
}

// Lookup is a template.Lookup.
func (c *Clock) Lookup(name string) (template.Value, bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	value, ok := c.values[name]
	if !ok {
		if value, ok = c.value(name); ok {
			c.values = toolbox.Beneath(c.values, map[string]string{name: value})
		}
	}
	return template.Value{Text: value}, ok, nil
}

func (c *Clock) value(name string) (string, bool) {
	switch name {
	case "today":
		return c.start.Format("January 02, 2006"), true
	case "date":
		return c.start.Format(time.DateOnly), true
	case "now":
		return c.start.Format("2006-01-02T15:04:05"), true
	case "timestamp":
		return strconv.FormatInt(c.start.Unix(), 10), true
	case "year":
		return c.start.Format("2006"), true
	case "month":
		return c.start.Format("January"), true
	case "uuid":
		return uuid.NewSHA1(uuid.NameSpaceOID, []byte(c.seed)).String(), true
	}
	return "", false
}
