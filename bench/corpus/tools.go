package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"praison/internal/llm/llmtest"
)

// caller is a model that calls each of a recipe's own tools once, with sample arguments, and notes those that are dead.
type caller struct {
	*model

	mu      sync.Mutex
	waiting map[string]bool // the tools that are still to be called
	called  int
	dead    map[string]bool
}

// newCaller takes the tools from the JSON of `recipe info`. A tool's code runs outside the sandbox,
// so one whose name says that it destroys or installs something is left alone.
func newCaller(info []byte) *caller {
	c := &caller{waiting: map[string]bool{}, dead: map[string]bool{}}
	unsafe := regexp.MustCompile(`(?i)delete|remove|clean|kill|install|deploy|shell|exec|command`)
	for _, name := range gjson.GetBytes(info, `tools.#(source=="recipe")#.name`).Array() {
		if !unsafe.MatchString(name.Str) {
			c.waiting[name.Str] = true
		}
	}
	return c
}

func (c *caller) reply(request *llmtest.Request) llmtest.Reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	lacksPackage := regexp.MustCompile(`(?i)pip install|No module named|not installed|ImportError`)
	names := map[string]string{}
	for _, message := range request.Messages {
		for _, call := range message.Calls {
			names[call.ID] = call.Name
		}
		if message.Role == "tool" && lacksPackage.MatchString(message.Text) {
			c.dead[names[message.CallID]] = true
		}
	}
	var calls []llmtest.Call
	for _, name := range request.Tools {
		if c.waiting[name] && (request.Forced == "" || request.Forced == name || request.Get("tool_choice").Str == "required") {
			delete(c.waiting, name)
			calls = append(calls, c.call(request, name))
		}
	}
	if c.called += len(calls); calls != nil {
		return llmtest.Reply{Calls: calls}
	}
	return c.model.reply(request)
}

const deadTools = "dead tools: "

// String says how the calls went.
func (c *caller) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	text := fmt.Sprintf(", %d of its tools called", c.called)
	if len(c.waiting) > 0 {
		text += "; not reached: " + strings.Join(slices.Sorted(maps.Keys(c.waiting)), ", ")
	}
	if len(c.dead) > 0 {
		text += "; " + deadTools + strings.Join(slices.Sorted(maps.Keys(c.dead)), ", ")
	}
	return text
}
