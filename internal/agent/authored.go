package agent

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/tools"
)

// Authored is a prompt reduced to what the recipe's author and the world control. Resumes and replays compare it
// in place of what was sent, so our own prompt text and the built-ins' descriptions can change without voiding either.
// It is also the data of a journal.Authored event.
type Authored struct {
	Messages []AuthoredMessage `json:"messages"`
	Tools    []AuthoredTool    `json:"tools,omitempty"`
	Schema   json.RawMessage   `json:"schema,omitempty"`
}

// AuthoredMessage is a prompt or a tool's data. An image stands as its digest.
type AuthoredMessage struct {
	Role llm.Role `json:"role"`
	Tool string   `json:"tool,omitempty"`
	Text string   `json:"text,omitempty"`
	Ours bool     `json:"ours,omitempty"` // we wrote the text, so only whether it is an error counts
}

// IsError reports whether the message tells of a call's error.
func (m AuthoredMessage) IsError() bool { return strings.HasPrefix(m.Text, storedError) }

// AuthoredTool is a tool that the recipe lists. A built-in has neither its description nor a schema.
type AuthoredTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"schema,omitempty"`
}

// Words of format 1, which never change.
const (
	storedCoworkers = "Coworkers: " // in the description of delegate_task
	storedError     = "Error: "
)

// stored joins parts as format 1 of journals and recordings has them. Saved files are compared with it,
// so these words never change: those for a model are in Text.
func stored(parts []Part) string {
	var text strings.Builder
	for _, part := range parts {
		before, after := "\n\n"+string(part.Kind)+" "+part.Name+":\n", ""
		switch part.Kind {
		case Role:
			before, after, part.Text = "You are ", ".", strings.TrimSuffix(part.Text, ".")
		case Instructions:
			before = "\n"
		case Goal:
			before = "\nYour goal: "
		case Action:
			before = ""
		case Expected:
			before = "\n\nExpected output: "
		case AnswerSchema:
			before = "\n\nAnswer with only JSON that fits this schema: "
		case Input:
			before = "\n\nInput:\n"
		case Output:
			before = "\n\nOutput of " + part.Name + ":\n"
		case Item:
			before = "\n\nThe " + part.Name + " to work on:\n"
		case Rejected:
			before, after = "That answer was rejected: ", "\nGive a corrected answer."
		}
		text.WriteString(before)
		text.WriteString(part.Text)
		text.WriteString(after)
	}
	return text.String()
}

// authored reduces the conversation's first request.
func (c *conversation) authored() Authored {
	system, prompt := c.agent.System, c.task.Prompt
	if c.task.Parts != nil {
		prompt = stored(c.task.Parts)
	}
	if c.agent.Persona != nil {
		system = strings.TrimPrefix(stored(c.agent.Persona), "\n")
	}
	redact := c.Tools.Guard.Env.Redact
	a := Authored{Schema: c.task.Schema}
	if system != "" {
		a.Messages = []AuthoredMessage{{Role: llm.System, Text: redact(system)}}
	}
	a.Messages = append(a.Messages, AuthoredMessage{Role: llm.User, Text: redact(prompt) + imageDigests(c.task.Images)})
	for _, tool := range c.agent.Tools {
		listed := AuthoredTool{Name: tool.Name}
		if tool.Source != tools.FromBuiltin {
			listed.Description, listed.Schema = tool.Description, tool.Schema()
		} else if isDelegate(tool) && len(c.agent.Coworkers) > 0 {
			listed.Description = storedCoworkers + roster(c.agent.Coworkers) + "."
		}
		a.Tools = append(a.Tools, listed)
	}
	return a
}

// emitResults gives a recording or a replay the data of a round's calls.
func (c *conversation) emitResults(used []*tools.Tool, results []CallEnd) {
	if c.Tools.Tape == nil {
		return
	}
	var a Authored
	for i, result := range results {
		tool := used[i]
		message, builtin := AuthoredMessage{Role: llm.Tool, Tool: tool.Name, Text: result.Text, Ours: true}, tool.Source == tools.FromBuiltin
		receipt := builtin && tool.Has(tools.Changes) && !tool.Has(tools.Reads|tools.Network|tools.Command)
		switch {
		case result.Status != Answered:
			message.Text = storedError + result.Cause()
			message.Ours = builtin || result.Status != ToolError
		case result.Data != nil && !receipt:
			message.Text, message.Ours = *result.Data+imageDigests(result.Images), false
		}
		a.Messages = append(a.Messages, message)
	}
	c.emitAuthored(a)
}

// emitAuthored gives a recording or a replay a part of the next request.
func (c *conversation) emitAuthored(a Authored) {
	if c.Tools.Tape == nil {
		return
	}
	for i := range a.Messages {
		a.Messages[i].Text = c.Tools.Guard.Env.Conceal(a.Messages[i].Text)
	}
	for i := range a.Tools {
		a.Tools[i].Description = c.Tools.Guard.Env.Conceal(a.Tools[i].Description)
	}
	c.Journal.Emit(journal.Event{Type: journal.Authored, Addr: journal.Addr{Step: c.task.Step, Round: c.addr.Round + 1}, Data: a})
}

func imageDigests(images []tools.Image) (text string) {
	for _, image := range images {
		text += "\n[image " + journal.Hash(struct {
			MIME string `json:"mime"`
			Data []byte `json:"data"`
		}{image.MIME, image.Data}) + "]"
	}
	return text
}

var requiredFields = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`,?"required":\[[^\]]*\]`) })

// WithoutRequired returns an answer's schema without its lists of required fields, which grow with what later steps read.
// A saved answer is checked against today's schema, so it is asked for again only if it lacks such a field.
func WithoutRequired(schema json.RawMessage) string {
	if schema == nil {
		return ""
	}
	return requiredFields().ReplaceAllString(gjson.GetBytes(schema, "@ugly").Raw, "")
}

func (a Authored) hash() string {
	values := []any{WithoutRequired(a.Schema)}
	for _, message := range a.Messages {
		values = append(values, message.Role, strings.Replace(message.Text, gjson.GetBytes(a.Schema, "@ugly").Raw, "", 1))
	}
	for _, tool := range a.Tools {
		values = append(values, tool.Name, tool.Description, tool.Schema)
	}
	return journal.Hash(values...)
}

// matches reports whether a journaled prompt asked the same. It is for format 1, whose hash is of the whole request.
func (a Authored) matches(event journal.Event) bool {
	sent, err := journal.Payload[Prompt](event)
	then := Authored{Schema: sent.Schema}
	for _, message := range sent.Messages {
		then.Messages = append(then.Messages, AuthoredMessage{Role: message.Role, Text: message.Text + imageDigests(message.Images)})
	}
	for _, tool := range sent.Tools {
		then.Tools = append(then.Tools, AuthoredTool{tool.Name, tool.Description, tool.Schema})
	}
	return err == nil && a.DifferenceFrom(then) == nil
}

// Difference is a part of a prompt that has changed.
type Difference struct{ What, Then, Now string }

// DifferenceFrom returns the first difference from an earlier prompt, or nil. That prompt may describe its built-ins.
func (a Authored) DifferenceFrom(then Authored) *Difference {
	for i := range max(len(then.Messages), len(a.Messages)) {
		before, now := at(then.Messages, i), at(a.Messages, i)
		if before.Text == now.Text {
			continue
		}
		if before.Role == llm.System || now.Role == llm.System {
			return &Difference{"the agent's instructions", before.Text, now.Text}
		}
		return &Difference{"the prompt", before.Text, now.Text}
	}
	for i := range max(len(then.Tools), len(a.Tools)) {
		before, now := at(then.Tools, i), at(a.Tools, i)
		if now.Schema == nil {
			_, coworkers, delegates := strings.Cut(before.Description, storedCoworkers)
			before = (AuthoredTool{Name: before.Name})
			if delegates {
				before.Description = storedCoworkers + coworkers
			}
		}
		if before.String() != now.String() {
			return &Difference{"the tools", before.String(), now.String()}
		}
	}
	if before, now := compactJSON(then.Schema), compactJSON(a.Schema); before != now {
		return &Difference{"the answer's schema", before, now}
	}
	return nil
}

func (t AuthoredTool) String() string {
	return strings.Join(slices.Concat([]string{t.Name}, strings.Fields(t.Description), []string{compactJSON(t.Schema)}), " ")
}

// compactJSON spells JSON so that neither its spacing nor its escapes of <, > and & count.
func compactJSON(raw json.RawMessage) string {
	var compact, escaped bytes.Buffer
	if json.Compact(&compact, raw) != nil {
		return string(raw)
	}
	json.HTMLEscape(&escaped, compact.Bytes())
	return escaped.String()
}

func at[T any](list []T, i int) (item T) {
	if i < len(list) {
		return list[i]
	}
	return item
}
