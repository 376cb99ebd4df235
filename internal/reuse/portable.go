package reuse

import (
	"path/filepath"
	"slices"
	"strings"

	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/recording"
)

const markPrefix = "<praison:"

// local is a value that differs from run to run and means the same in each, and what stands for it in the cache.
type local struct {
	value, mark string
	parts       []string // what a model could take from the value, which no mark could follow
}

// locals are those that a request holds.
type locals []local

// portable returns a request with marks in place of this run's folders and its uuid.
func (c *Cache) portable(request string) (string, locals) {
	if strings.Contains(request, markPrefix) {
		return request + "\nverbatim", nil
	}
	all := locals{{c.UUID, markPrefix + "uuid>", strings.Split(c.UUID, "-")}}
	for _, folder := range [][2]string{{c.Machine.Workspace, "workspace"}, {c.Machine.Recipe, "recipe"}, {c.Machine.Home, "home"}} {
		// A root is in every path. A name that JSON escapes is spelt differently in a text and in a call's arguments.
		if dir := folder[0]; dir != "" && filepath.Dir(dir) != dir && string(journal.JSON(dir)) == `"`+dir+`"` {
			all = append(all, local{dir, markPrefix + folder[1] + ">", strings.Split(dir, "/")[1:]})
		}
	}
	slices.SortStableFunc(all, func(a, b local) int { return len(b.value) - len(a.value) })
	var found locals
	for _, l := range all {
		if l.value == "" {
			continue
		}
		if hidden := recording.HideFolder(request, l.value, l.mark); hidden != request {
			request, found = hidden, append(found, l)
		}
	}
	return request, found
}

// hide puts marks in an entry's reply. One that has a part of a value, which it can have only from that value, is tied to this run's.
func (all locals) hide(e *entry, request string) {
	if all == nil {
		return
	}
	tied := false
	hidden := reworded(e.Message, func(text string) string {
		tied = tied || strings.Contains(text, markPrefix)
		for _, l := range all {
			text = recording.HideFolder(text, l.value, l.mark)
		}
		for _, l := range all {
			tied = tied || slices.ContainsFunc(l.parts, func(part string) bool { return strings.Contains(text, part) && !strings.Contains(request, part) })
		}
		return text
	})
	if tied {
		e.Only = all.digest()
	} else {
		e.Message = hidden
	}
}

// restore puts this run's values in an entry's reply, and reports whether the reply holds for them.
func (all locals) restore(e *entry) bool {
	if e.Only != "" {
		return e.Only == all.digest()
	}
	for _, l := range all {
		e.Message = reworded(e.Message, func(text string) string { return strings.ReplaceAll(text, l.mark, l.value) })
	}
	return true
}

func (all locals) digest() string {
	var values []string
	for _, l := range all {
		values = append(values, l.mark, l.value)
	}
	return digest(values...)
}

// reworded leaves the provider's own fields alone, since they may be signed.
func reworded(message llm.Message, edit func(string) string) llm.Message {
	message.Text, message.Calls = edit(message.Text), slices.Clone(message.Calls)
	for i, call := range message.Calls {
		message.Calls[i].Args = edit(call.Args)
	}
	return message
}
