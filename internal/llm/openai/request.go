// Package openai holds what the Chat Completions and Responses formats have in common: keys, the form of tools,
// usage, and the errors of all the servers that speak them.
package openai

import (
	"net/http"
	"strconv"
	"strings"

	"praison/internal/llm/wire"
)

// Dialect is how one provider's requests differ from the plain ones.
type Dialect struct {
	KeyHeader  string // if not Authorization
	ShortIDs   bool   // a call's id is nine letters and digits
	PlainIDs   bool   // a call's id is at most 40 letters, digits, _ and -
	Alternates bool   // a user's message cannot follow a tool's
	// What stands in for the fields that it demands back, in what another model wrote.
	ForeignMessage, ForeignCall string
}

// Authorize adds the key.
func (d Dialect) Authorize(header http.Header, key string) {
	switch {
	case key == "":
	case d.KeyHeader != "":
		header.Set(d.KeyHeader, key)
	default:
		header.Set("Authorization", "Bearer "+key)
	}
}

// CallID returns an id that the provider takes, in place of one that another made.
func (d Dialect) CallID(id string) string {
	switch {
	case d.ShortIDs && (len(id) != 9 || strings.ContainsAny(id, "_-")):
		return wire.ShortID(id)
	case d.ShortIDs || d.PlainIDs:
		return wire.PlainID(id)
	}
	return id
}

// Function writes the members that describe a tool.
func Function(b *wire.Body, tool wire.ToolSpec) *wire.Body {
	b.Raw(`"name":`).Str(tool.Name)
	if tool.Description != "" {
		b.Raw(`,"description":`).Str(tool.Description)
	}
	return b.Raw(`,"parameters":`).Parameters(tool)
}

// Call writes the members of a call that the model made.
func Call(b *wire.Body, call wire.Call) *wire.Body {
	name, args := call.Valid()
	return b.Raw(`"name":`).Str(name).Raw(`,"arguments":`).Str(args)
}

// ToolChoice writes the choice, with a tool's name between before and after.
func ToolChoice(b *wire.Body, choice, before, after string) {
	switch choice {
	case "", "auto":
	case "none", "required":
		b.Raw(`,"tool_choice":`).Str(choice)
	default:
		b.Raw(`,"tool_choice":{"type":"function",`).Raw(before).Str(choice).Raw(after).Raw("}")
	}
}

// OutputMembers returns the members that describe a structured answer.
func OutputMembers(output *wire.Output) string {
	return `"name":"answer","strict":` + strconv.FormatBool(output.Strict) + `,"schema":` + output.Schema
}
