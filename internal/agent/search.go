package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"praison/internal/llm"
	"praison/internal/tools"
)

const (
	maxDefinitions = 20_000 // tokens
	maxTools       = 127    // OpenAI and others take 128, and read_result may join them
	maxNames       = 8000   // bytes of tools' names in the description of the search
	maxFound       = 5
)

// ownTools are the loop's own. They can be called whether or not they are offered, so that a replay or a resume
// in which the conversation is shown otherwise still follows the same replies.
type ownTools struct{ read, search, call *tools.Tool }

func (o ownTools) has(tool *tools.Tool) bool {
	return tool == o.read || tool == o.search || tool == o.call
}

func (c *conversation) ownTools() ownTools {
	own := func(tool *tools.Tool) *tools.Tool {
		for slices.ContainsFunc(c.offered, func(other *tools.Tool) bool { return other.Name == tool.Name }) {
			tool.Name += "_"
		}
		tool.Source = tools.FromBuiltin
		return tool
	}
	call := own(tools.Define("call_tool", "Call a tool whose definition you have found.", 0,
		func(context.Context, *tools.Run, callArgs) (tools.Result, error) { // unwrap takes each call that names a tool
			return tools.Result{}, fmt.Errorf("%w: name must be a tool's", tools.ErrArguments)
		}))
	return ownTools{call: call,
		read:   own(tools.Define("read_result", "Get back a result that was cleared or cut. Its tool does not run again.", 0, c.readResult)),
		search: own(tools.Define("search_tools", "Get the definitions of more tools, to use with "+call.Name+".", 0, c.searchTools))}
}

// Definitions returns the tools of an agent's requests, when its task has that tool_choice.
func (a *Agent) Definitions(choice string) []llm.ToolSpec {
	c := &conversation{agent: a, offered: offered(a), task: Task{ToolChoice: choice}}
	c.own = c.ownTools()
	return c.definitions()
}

// definitions returns the tools that a request defines. If they are too many, a search stands in for MCP servers' tools,
// or for all. What it finds comes as a result and is called through call_tool, so the definitions never change
// and the provider's cache of them holds.
func (c *conversation) definitions() []llm.ToolSpec {
	tooMany := func(specs []llm.ToolSpec) bool {
		return len(specs) > maxTools || (&llm.Request{Tools: specs}).Tokens() > maxDefinitions
	}
	specs, forced := specsOf(c.offered), c.agent.ToolSearch
	if forced == nil && !tooMany(specs) || forced != nil && !*forced {
		return specs
	}
	for _, all := range []bool{false, true} {
		var shown []*tools.Tool
		var hidden []string
		for _, tool := range c.offered {
			if (all || tool.Source == tools.FromMCP) && tool.Name != c.task.ToolChoice {
				hidden = append(hidden, tool.Name)
			} else {
				shown = append(shown, tool)
			}
		}
		if len(hidden) == 0 {
			continue
		}
		search := spec(c.own.search)
		search.Description += fmt.Sprintf(" There are %d: %s", len(hidden), tools.Clip(strings.Join(hidden, " "), maxNames))
		if specs = append(specsOf(shown), search, spec(c.own.call)); !tooMany(specs) {
			break
		}
	}
	return specs
}

type callArgs struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments" jsonschema:"A JSON object that fits the tool's schema"`
}

// unwrap returns calls with each one of call_tool as a call of the tool that it names,
// which is what approvals, the journal and tests then see.
func (c *conversation) unwrap(calls []llm.Call) []llm.Call {
	calls = slices.Clone(calls)
	for i, call := range calls {
		if call.Name != c.own.call.Name || !gjson.Valid(call.Args) {
			continue
		}
		if name := gjson.Get(call.Args, "name").Str; name != "" {
			calls[i].Name, calls[i].Args = name, cmp.Or(gjson.Get(call.Args, "arguments").String(), "{}")
		}
	}
	return calls
}

type searchArgs struct {
	Query string `json:"query" jsonschema:"Tools' names, or words for what the tool does"`
}

// searchTools gives the tools that the query names, or else those that best match its words.
func (c *conversation) searchTools(_ context.Context, _ *tools.Run, args searchArgs) (tools.Result, error) {
	names := strings.FieldsFunc(args.Query, func(r rune) bool { return unicode.IsSpace(r) || r == ',' })
	found := slices.DeleteFunc(slices.Clone(c.offered), func(tool *tools.Tool) bool { return !slices.Contains(names, tool.Name) })
	if len(found) < len(names) {
		for _, tool := range bestMatches(c.offered, args.Query) {
			if !slices.Contains(found, tool) {
				found = append(found, tool)
			}
		}
	}
	var lines []string
	for _, tool := range found {
		line, err := json.Marshal(spec(tool))
		if err != nil {
			return tools.Result{}, err
		}
		lines = append(lines, string(line))
	}
	// A note, since a replay has compared the definitions with the first request.
	return tools.Result{Note: cmp.Or(strings.Join(lines, "\n"), "No tool matches. Try other words.")}, nil
}

// bestMatches ranks tools by the query's words. A rare word counts for more, and one in the name for twice as much.
func bestMatches(list []*tools.Tool, query string) []*tools.Tool {
	scores := map[*tools.Tool]float64{}
	for word := range strings.FieldsFuncSeq(strings.ToLower(query), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		word = cmp.Or(strings.TrimSuffix(word, "s"), word)
		hits := map[*tools.Tool]float64{}
		for _, tool := range list {
			if strings.Contains(strings.ToLower(tool.Name), word) {
				hits[tool] = 2
			} else if strings.Contains(strings.ToLower(tool.Description), word) {
				hits[tool] = 1
			}
		}
		for tool, hit := range hits {
			scores[tool] += hit * math.Log(float64(len(list)+1)/float64(len(hits)))
		}
	}
	best := slices.DeleteFunc(slices.Clone(list), func(tool *tools.Tool) bool { return scores[tool] == 0 })
	slices.SortStableFunc(best, func(a, b *tools.Tool) int { return cmp.Compare(scores[b], scores[a]) })
	return best[:min(len(best), maxFound)]
}
